package regress

import (
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
)

// An evaluator computes some expressions for any data and parameters. It compiles them once, on first use.
type evaluator func(with []graph.Assignment) ([]graph.Array, error)

func newEvaluator(outputs ...graph.Expr) evaluator {
	compile := sync.OnceValues(func() (*graph.Program, error) { return graph.Compile(nil, outputs...) })
	return func(with []graph.Assignment) (values []graph.Array, err error) {
		if values, ok := analysis.Stored(outputs, with); ok {
			return values, nil
		}
		program, err := compile()
		if err != nil {
			return nil, err
		}
		binding, err := program.Bind(with...)
		if err == nil {
			err = binding.Run(nil)
		}
		for i := 0; i < len(outputs) && err == nil; i++ {
			values = append(values, binding.Output(i))
		}
		return values, err
	}
}
