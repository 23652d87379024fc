package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

func init() {
	modelTypes["mmd"] = modelType{needs: mmdNeeds, setUp: newMMDModel, starter: mmdStarter}
}

type mmdModel struct {
	*setup
	keys      *config.MMD
	model     mmd.Model
	named     []graph.Expr // The kernel's parameters that the config names.
	simulated graph.Expr   // For task fit, over the first dataset.
}

func mmdNeeds(c *config.Config) needs {
	return needs{versus: c.Model.MMD.Simulator, categories: c.Model.MMD.Compares(), defaultX: measuredColumns}
}

func newMMDModel(s *setup) (_ model, err error) {
	keys, reader := s.Model.MMD, newKernelReader(s)
	m := &mmdModel{setup: s, keys: keys, model: mmd.Model{
		Aggregated: keys.Kernel.Text == "aggregated", Permutations: keys.Permutations, Level: keys.Level,
		ExactRows: keys.ExactRows, Hidden: keys.Hidden, Seed: s.Seed,
	}}
	if keys.Standardize != nil {
		m.model.Scaling = map[bool]mmd.Scaling{true: mmd.Standardized, false: mmd.Raw}[*keys.Standardize]
	}
	for j, c := range s.first.x {
		if c.Kind == table.Text {
			m.model.Categories = append(m.model.Categories, j)
		}
	}
	if !keys.Kernel.IsZero() && !keys.NamesTest() {
		m.model.Kernel, err = reader.read(keys.Kernel)
	}
	m.named, m.model.Search = reader.parameters(), reader.unstarted
	for _, name := range s.Params.Names() {
		if s.Has("params." + name + ".prior") {
			err = errors.Join(err, s.Errorf("params."+name+".prior", "type mmd has no likelihood, so it takes no prior"))
		}
	}
	return m, errors.Join(err, m.buildSimulator(), m.checkSecondColumns())
}

func (m *mmdModel) buildSimulator() (faults error) {
	if m.keys.Task != "fit" {
		return nil
	}
	if len(m.keys.Simulator) != len(m.first.x) {
		return m.Errorf("model.simulator", "model.simulator has %s for the %s %q", count(len(m.keys.Simulator), "formula"), count(len(m.first.x), "column"), namesOf(m.first.x))
	}
	noise := &mmd.Noise{Rows: m.keys.Draws, Seed: m.Seed}
	if m.first.versus != nil {
		noise.Rows = m.first.versus.rows
	}
	scope := m.scope(m.first.versus)
	scope.Functions = map[string]graph.Function{
		"normal":  distribution("normal(mean, sd)", func(mean, sd graph.Expr) graph.Expr { return mean.Add(sd.Mul(noise.Normal())) }),
		"uniform": distribution("uniform(low, high)", func(low, high graph.Expr) graph.Expr { return low.Add(high.Sub(low).Mul(noise.Uniform())) }),
	}
	columns := make([]graph.Expr, len(m.keys.Simulator))
	for j, f := range m.keys.Simulator {
		var err error
		columns[j], err = buildIn(scope, f)
		faults = errors.Join(faults, err)
	}
	if m.simulated = graph.Columns(columns...); faults == nil && m.simulated.Shape().Rows() < 2 {
		return m.Errorf("model.simulator", "the simulator gives one point; it needs a draw, such as normal(), or a column of data.versus")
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
func sample(d *dataset, labels [][]string) graph.Expr {
	numeric := *d
	numeric.x = slices.Clone(d.x)
	for j, c := range d.x {
		if c.Kind != table.Text {
			continue
		}
		places := map[string]int{}
		for i, label := range labels[j] {
			places[label] = i
		}
		numeric.x[j].Values = make([]float64, len(c.Codes))
		for i, code := range c.Codes {
			if _, known := places[c.Labels[code]]; !known {
				places[c.Labels[code]], labels[j] = len(labels[j]), append(labels[j], c.Labels[code])
			}
			numeric.x[j].Values[i] = float64(places[c.Labels[code]])
		}
	}
	return numeric.inputs().Named(d.name)
}

func (m *mmdModel) loss(d *dataset) (graph.Expr, error) {
	labels := make([][]string, len(d.x))
	x := sample(d, labels)
	switch m.keys.Task {
	case "fit":
		return m.model.Objective(x, graph.Substitute(m.simulated, d.with...)), nil
	case "compress":
		return graph.Expr{}, nil
	}
	return graph.Expr{}, checkSamples(d)
}

func checkSamples(d *dataset) error {
	for _, s := range []*dataset{d, d.versus} {
		if s.rows < 2 {
			return fmt.Errorf("%s has one row; the unbiased estimate needs two rows in each sample", s.name)
		}
	}
	return nil
}

func (m *mmdModel) fit(ctx context.Context, d *dataset, opts optim.Options) (*outcome, error) {
	f := &mmdFit{mmdModel: m, data: d, labels: make([][]string, len(d.x))}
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

func mmdStarter(g guess) (string, error) {
	measured, _ := measuredColumns(g.table.Columns)
	for _, c := range slices.Backward(g.table.Columns) {
		others := slices.DeleteFunc(slices.Clone(measured), func(name string) bool { return name == c.Name })
		if hasTwoValues(c) && len(others) > 0 {
			return fmt.Sprintf(`  x: %s
  split_by: %s  # Its two values mark the samples. For a second file, use versus: FILE.
model:
  type: mmd
  task: test  # or estimate, learn
  permutations: 999
  level: 0.05
`, yamlList(others), yamlText(c.Name)), nil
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
`, yamlList(measured), int(math.Ceil(min(math.Sqrt(float64(g.table.Rows))/2, 10)))), nil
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
