// Package mmd carries out a config of type mmd.
package mmd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// Type is model.type mmd.
var Type = task.Type{Needs: mmdNeeds, New: newMMDModel, Starter: mmdStarter, TestsDrift: func(c *config.Config) bool { return c.Model.MMD.Task == "test" || c.Model.MMD.Task == "learn" }}

type mmdModel struct {
	*task.Setup
	keys      *config.MMD
	model     mmd.Model
	named     []graph.Expr // The kernel's parameters that the config names.
	simulated graph.Expr   // For task fit, over the first dataset.
}

func mmdNeeds(c *config.Config) input.Needs {
	return input.Needs{Versus: c.Model.MMD.Simulator, TextX: c.Model.MMD.Compares(), DefaultX: defaultX, Keys: []string{"exclude"}}
}

func newMMDModel(s *task.Setup) (_ task.Model, err error) {
	keys, reader := s.Model.MMD, task.NewKernelReader(s)
	m := &mmdModel{Setup: s, keys: keys, model: mmd.Model{
		Aggregated: keys.Kernel.Text == "aggregated", Permutations: keys.Permutations, Level: keys.Level,
		ExactRows: keys.ExactRows, Hidden: keys.Hidden, Seed: s.Seed,
	}}
	if keys.Standardize != nil {
		m.model.Scaling = map[bool]mmd.Scaling{true: mmd.Standardized, false: mmd.Raw}[*keys.Standardize]
	}
	for j, c := range s.First.X {
		if c.Kind == table.Text {
			m.model.Categories = append(m.model.Categories, j)
		}
	}
	if !keys.Kernel.IsZero() && !keys.NamesTest() {
		m.model.Kernel, err = reader.Read(keys.Kernel)
	}
	m.named, m.model.Search = reader.Parameters(), reader.Unstarted
	for _, name := range s.Params.Names() {
		if s.Has("params." + name + ".prior") {
			err = errors.Join(err, s.Errorf("params."+name+".prior", "type mmd has no likelihood, so it takes no prior"))
		}
	}
	return m, errors.Join(err, m.buildSimulator())
}

func (m *mmdModel) buildSimulator() (faults error) {
	if m.keys.Task != "fit" {
		return nil
	}
	if len(m.keys.Simulator) != len(m.First.X) {
		return m.Errorf("model.simulator", "model.simulator has %s for the %s %q", suggest.Count(len(m.keys.Simulator), "formula"), suggest.Count(len(m.First.X), "column"), frame.Names(m.First.X))
	}
	noise := &mmd.Noise{Rows: m.keys.Draws, Seed: m.Seed}
	if m.First.Versus != nil {
		noise.Rows = m.First.Versus.Rows
	}
	scope := m.VersusScope()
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
		return m.Errorf("model.simulator", "the simulator gives one point; it needs a draw, such as normal(), or a column of data.Versus")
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

// sample gives the rows of a dataset as numbers. Text takes its place in the column's labels, which it extends.
func sample(d *input.Dataset, labels [][]string) graph.Expr {
	numeric := *d
	numeric.X = slices.Clone(d.X)
	for j, c := range d.X {
		if c.Kind != table.Text {
			continue
		}
		places := map[string]int{}
		for i, label := range labels[j] {
			places[label] = i
		}
		numeric.X[j].Values = make([]float64, len(c.Codes))
		for i, code := range c.Codes {
			if _, known := places[c.Labels[code]]; !known {
				places[c.Labels[code]], labels[j] = len(labels[j]), append(labels[j], c.Labels[code])
			}
			numeric.X[j].Values[i] = float64(places[c.Labels[code]])
		}
	}
	return numeric.Matrix().Named(d.Name)
}

func (m *mmdModel) Loss(d *input.Dataset) (graph.Expr, error) {
	labels := make([][]string, len(d.X))
	x := sample(d, labels)
	switch m.keys.Task {
	case "fit":
		return m.model.Objective(x, graph.Substitute(m.simulated, d.With...)), nil
	case "compress":
		return graph.Expr{}, nil
	}
	return graph.Expr{}, checkSamples(d)
}

func checkSamples(d *input.Dataset) error {
	for _, s := range []*input.Dataset{d, d.Versus} {
		if s.Rows < 2 {
			return fmt.Errorf("%s has one row; the unbiased estimate needs two rows in each sample", s.Name)
		}
	}
	return nil
}

func (m *mmdModel) Fit(ctx context.Context, d *input.Dataset, opts optim.Options) (*task.Outcome, error) {
	f := &mmdFit{mmdModel: m, data: d, labels: make([][]string, len(d.X))}
	f.x = sample(d, f.labels)
	run := f.compare
	if !m.keys.Compares() {
		run = f.match
	}
	if err := run(ctx, opts); err != nil {
		return nil, err
	}
	return f.outcome()
}

func mmdStarter(g task.Guess) (string, error) {
	measured, _ := measuredColumns(g.Table.Columns)
	for _, c := range slices.Backward(g.Table.Columns) {
		others := slices.DeleteFunc(slices.Clone(measured), func(name string) bool { return name == c.Name })
		if hasTwoValues(c) && len(others) > 0 {
			return fmt.Sprintf(`  x: %s
  split_by: %s  # Its two values mark the samples. For a second file, use versus: FILE.
model:
  type: mmd
  task: test  # or estimate, learn
  permutations: 999
  level: 0.05
`, task.YAMLList(others), task.YAMLText(c.Name)), nil
		}
	}
	if len(measured) == 0 {
		return "", errors.New("a starter for type mmd needs a numeric column")
	}
	return fmt.Sprintf(`  x: %s
  # To test this table against another, add versus: FILE here, and change the model to task: test.
model:
  type: mmd
  task: compress
  points: %d  # These few points are to stand for the rows.
`, task.YAMLList(measured), int(math.Ceil(min(math.Sqrt(float64(g.Table.Rows))/2, 10)))), nil
}

// hasTwoValues reports whether a column splits the rows into two samples of two rows or more.
func hasTwoValues(c table.Column) bool {
	counts := map[float64]int{}
	for i := 0; i < c.Len() && len(counts) <= 2; i++ {
		if c.Missing(i) {
			continue
		}
		if c.Kind == table.Text {
			counts[float64(c.Codes[i])]++
		} else {
			counts[c.Values[i]]++
		}
	}
	return len(counts) == 2 && slices.Min(slices.Collect(maps.Values(counts))) >= 2
}
