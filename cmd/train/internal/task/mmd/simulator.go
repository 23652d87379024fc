package mmd

import (
	"errors"
	"fmt"

	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/models/mmd"
)

func (m *model) buildSimulator() (faults error) {
	if m.keys.Task != "fit" {
		return nil
	}
	if len(m.keys.Simulator) != len(m.setup.First.X) {
		return m.setup.Errorf("model.simulator", "model.simulator has %s for the %s %q", suggest.Count(len(m.keys.Simulator), "formula"), suggest.Count(len(m.setup.First.X), "column"), frame.Names(m.setup.First.X))
	}
	noise := &mmd.Noise{Rows: m.keys.Draws, Seed: m.setup.Seed}
	if m.setup.First.Versus != nil {
		noise.Rows = m.setup.First.Versus.Rows
	}
	scope := m.setup.VersusScope()
	scope.Functions = map[string]graph.Function{
		"normal":  distribution("normal(mean, sd)", func(mean, sd graph.Expr) graph.Expr { return mean.Add(sd.Mul(noise.Normal())) }),
		"uniform": distribution("uniform(low, high)", func(low, high graph.Expr) graph.Expr { return low.Add(high.Sub(low).Mul(noise.Uniform())) }),
	}
	columns := make([]graph.Expr, len(m.keys.Simulator))
	for j, f := range m.keys.Simulator {
		var err error
		columns[j], err = task.Build(f, scope)
		faults = errors.Join(faults, err)
	}
	if m.simulated = graph.Columns(columns...); faults == nil && m.simulated.Shape().Rows() < 2 {
		return m.setup.Errorf("model.simulator", "the simulator gives one point; it needs a draw, such as normal(), or a column of data.versus")
	}
	return faults
}

// distribution takes its two arguments, or none for 0 and 1.
func distribution(usage string, draw func(a, b graph.Expr) graph.Expr) graph.Function {
	return graph.Function{Arity: -1, Apply: func(args ...graph.Expr) graph.Expr {
		switch len(args) {
		case 0:
			return draw(graph.Const(0), graph.Const(1))
		case 2:
			return draw(args[0], args[1])
		}
		return graph.Invalid(fmt.Errorf("a draw takes no arguments, or two as in %s", usage))
	}}
}
