package optim

import (
	"context"
	"fmt"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A Function gives a loss at x and writes its gradient there, over zeros. It
// must not change or keep x. Where the loss is undefined it should return NaN;
// an error ends the fit.
type Function func(x, gradient []float64) (float64, error)

// Func makes a loss of f at the entries of x, which is usually a parameter or
// a graph.Concat of several, so that they have names and bounds. The result is
// an expression like any other, with no second derivative. Calls of f never overlap.
func Func(f Function, x graph.Expr) graph.Expr {
	var turn sync.Mutex
	// The op's output is the loss and then the gradient.
	op := &graph.Op{
		Name:  "function",
		Shape: func(in []graph.Shape) (graph.Shape, error) { return graph.Shape{1 + in[0].Size()}, nil },
		Kernel: func([]graph.Shape) graph.Kernel {
			return func(out graph.Array, in []graph.Array) (err error) {
				turn.Lock()
				defer turn.Unlock()
				clear(out.Data)
				out.Data[0], err = f(in[0].Data, out.Data[1:])
				return err
			}
		},
	}
	x = x.Flatten()
	packed := op.Apply(x)
	return graph.WithGradient(packed.At(0), []graph.Expr{x}, func(in []graph.Expr, _, adjoint graph.Expr) []graph.Expr {
		return []graph.Expr{op.Apply(in[0]).Slice(1, graph.End).Mul(adjoint)}
	})
}

// FitFunc minimises f from start, without bounds. The answer is in Result.X.
func FitFunc(ctx context.Context, f Function, start []float64, opts Options) (*Result, error) {
	if len(start) > objective.FewEntries || len(start) == 0 {
		return Fit(ctx, Func(f, graph.NewArrayParam("x", graph.Vector(start))), opts)
	}
	// A few entries may well differ in units, and separate parameters get separate scales.
	params := make([]graph.Expr, len(start))
	for i, value := range start {
		params[i] = graph.NewParam(fmt.Sprintf("x[%d]", i), value)
	}
	return Fit(ctx, Func(f, graph.Concat(params...)), opts)
}
