package saved

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp"
)

// GP is a fitted model of type gp.
type GP struct {
	// Posterior takes the columns of data.x, then those of Groups that are not among them, and then those of Basis.
	Posterior *gp.Posterior `json:"posterior"`
	Groups    []string      `json:"groups,omitempty"` // The columns that the kernel groups by.
	Basis     []string      `json:"basis,omitempty"`  // The formulas of model.basis, if it lists any.

	// The levels of Groups, and of the entries of Basis that are columns of text.
	GroupLevels map[string]gp.Factor `json:"group_levels,omitempty"`
	BasisLevels map[string]gp.Factor `json:"basis_levels,omitempty"`

	Noise       string                 `json:"noise,omitempty"` // Its formula, if that reads columns.
	NoiseParams map[string]graph.Array `json:"noise_params,omitempty"`

	SkipsWeekends bool `json:"skips_weekends,omitempty"` // The rows are a series of dates that has none.

	// Level is that of the intervals. Format 1 has none, which means 0.95, and no bounds for new observations.
	Level float64 `json:"level,omitempty"`
}

// Extras are answers that a model of type gp gives on request.
type Extras struct {
	Components bool   // Adds the mean and sd of each term of the kernel, as component_1, component_1_sd and component_1_shape_sd.
	Samples    int    // Adds so many draws of the noise-free function, as sample_1 and so on.
	Seed       uint64 // Fixes those draws.
}

// Check refuses extras that the model cannot give.
func (e Extras) Check(m *Model) error {
	switch {
	case (e.Components || e.Samples != 0) && m.Type != "gp":
		return fmt.Errorf("only a model of type gp has components and samples, and this one is %s", m.Type)
	case e.Samples < 0:
		return fmt.Errorf("cannot draw %d samples", e.Samples)
	}
	return nil
}

var errNoPosterior = errors.New("the model is damaged: it has no posterior")

func (g *GP) predict(r *rows) ([]Column, error) {
	if g.Posterior == nil {
		return nil, errNoPosterior
	}
	x, err := g.matrix(r)
	if err != nil {
		return nil, err
	}
	// A level that the basis has not seen has no coefficient, so its rows have no answer.
	isKnown, err := g.knownLevels(r)
	if err != nil {
		return nil, err
	}
	if known := frame.All(r.n).Filter(isKnown); known.Len() < r.n {
		answers, err := g.predict(newRows(r.model, r.table.Select(known), false))
		return scatter(nil, answers, known, r.n), err
	}
	at, err := g.Posterior.Intervals(x, g.noise(r), cmp.Or(g.Level, 0.95))
	if err != nil {
		return nil, err
	}
	trend, _, err := g.Posterior.Trend(x)
	if err != nil {
		return nil, err
	}
	answers := []Column{
		{Name: "mean", Values: at.Mean}, {Name: "sd", Values: at.SD}, {Name: "sd_observed", Values: at.SDObserved},
		{Name: "lower", Values: at.Lower}, {Name: "upper", Values: at.Upper}, {Name: "trend", Values: trend},
	}
	if g.Level != 0 {
		answers = append(answers, Column{Name: "lower_observed", Values: at.LowerObserved}, Column{Name: "upper_observed", Values: at.UpperObserved})
	}
	if g.Posterior.Likelihood != gp.Gaussian {
		answers = append(slices.DeleteFunc(answers, func(c Column) bool { return c.Values == nil }), Column{Name: "response", Values: at.Response},
			Column{Name: "response_lower", Values: at.ResponseLower}, Column{Name: "response_upper", Values: at.ResponseUpper})
	}
	extras, err := g.extras(x, r.model.Extras)
	return append(answers, extras...), err
}

// inputs names the columns that the kernel sees.
func (g *GP) inputs(m *Model) []string {
	names := slices.Clone(m.X)
	for _, name := range g.Groups {
		vec.IndexOrAdd(&names, name)
	}
	return names
}

func (g *GP) matrix(r *rows) (graph.Expr, error) {
	var columns []graph.Expr
	inputs := g.inputs(r.model)
	for j, text := range slices.Concat(inputs, g.Basis) {
		levels, isText := g.BasisLevels[text]
		if j < len(inputs) {
			levels, isText = g.GroupLevels[text]
		}
		if !isText {
			values, err := r.numbers(text)
			if err != nil {
				return graph.Expr{}, err
			}
			columns = append(columns, graph.Vector(values))
			continue
		}
		switch c, err := r.text(text, levels); {
		case err != nil:
			return graph.Expr{}, err
		case j < len(inputs):
			columns = append(columns, levels.Codes(c.Cells()))
		default:
			columns = append(columns, levels.Indicators(c.Cells())...)
		}
	}
	return graph.Columns(columns...), nil
}

// knownLevels tells the rows on which the basis knows every level. It is an error if there is none.
func (g *GP) knownLevels(r *rows) (func(row int) bool, error) {
	var example error
	isKnown := slices.Repeat([]bool{true}, r.n)
	for _, name := range slices.Sorted(maps.Keys(g.BasisLevels)) {
		c, err := r.text(name, g.BasisLevels[name])
		if err != nil {
			return nil, err
		}
		for row, label := range c.Cells() {
			if _, found := slices.BinarySearch(g.BasisLevels[name], label); !found && isKnown[row] {
				isKnown[row] = false
				example = fmt.Errorf("the basis has no coefficient for %q in column %q, as no fitted row had it", label, name)
			}
		}
	}
	if !slices.Contains(isKnown, true) {
		return nil, example
	}
	return func(row int) bool { return isKnown[row] }, nil
}

// noise is the variance of a new observation on each row. It is NaN where the rows do not give one.
func (g *GP) noise(r *rows) graph.Expr {
	noise, unknown := graph.Const(g.Posterior.Noise), graph.Const(math.NaN())
	if g.Noise != "" {
		params := map[string]graph.Expr{}
		for name, value := range g.NoiseParams {
			params[name] = value.Expr()
		}
		perRow, err := r.expr(g.Noise, params)
		if err != nil { // The rows lack its columns, which the other answers do not need.
			return unknown
		}
		noise = graph.Where(perRow.Less(graph.Const(0)), unknown, perRow)
	}
	if weight := r.weight(); weight != nil {
		w := graph.Vector(weight)
		noise = graph.Where(w.Greater(graph.Const(0)), noise.Div(w), unknown)
	}
	return noise
}

func (g *GP) extras(x graph.Expr, e Extras) (columns []Column, err error) {
	for i := 0; e.Components && i < len(g.Posterior.Terms()); i++ {
		mean, sd, err := g.Posterior.Component(i, x)
		if err != nil {
			return nil, err
		}
		simd.Sqrt(sd, sd)
		name := fmt.Sprint("component_", i+1)
		columns = append(columns, Column{Name: name, Values: mean}, Column{Name: name + "_sd", Values: sd})
		const mostShapeRows = 4096 // It takes their whole covariance.
		if len(mean) <= mostShapeRows {
			if _, sd, err = g.Posterior.Shape(i, x); err != nil {
				return nil, err
			}
			simd.Sqrt(sd, sd)
			columns = append(columns, Column{Name: name + "_shape_sd", Values: sd})
		}
	}
	if e.Samples == 0 {
		return columns, nil
	}
	samples, err := g.Posterior.Sample(x, e.Samples, e.Seed)
	for i, sample := range samples {
		columns = append(columns, Column{Name: fmt.Sprint("sample_", i+1), Values: sample})
	}
	return columns, err
}
