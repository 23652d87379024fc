// Package pwlr carries out a config of type pwlr.
package pwlr

import (
	"context"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
)

// Type is model.type pwlr.
var Type = task.Type{Needs: needs, New: newModel, Starter: starter, Compare: compare}

func needs(c *config.Config) input.Needs {
	given := func(formulas ...config.Formula) []config.Formula {
		return slices.DeleteFunc(slices.Clone(formulas), config.Formula.IsZero)
	}
	keys := c.Model.PWLR
	return input.Needs{
		Inputs: append(given(keys.Offset), keys.Covariates...), Levels: given(c.Data.CurveBy), Labels: given(keys.Strand),
		Keys: []string{"sigma", "frequency", "curve_by"}, TextY: strings.HasPrefix(keys.Loss.Text, "logistic"), TextInputs: true, Inverse: true,
	}
}

type model struct {
	setup  *task.Setup
	keys   *config.PWLR
	course pwlr.TimeCourse // Without what comes from the rows.
}

func newModel(s *task.Setup) (task.Model, error) {
	keys := s.Model.PWLR
	m := pwlr.Model{
		Gap: keys.Gap, Knots: keys.Knots.Values(), Segments: keys.Segments, MaxSegments: keys.MaxSegments, MinWidth: keys.MinWidth,
		Jumps: keys.Jumps, FixedSlopes: keys.Slopes(), Direction: pwlr.Direction(keys.Direction), Monotone: keys.Monotone, FlatSlope: keys.FlatSlope,
		Loss: keys.Loss.Text, Independent: keys.Correlation == "none", DropTrailingZeros: keys.DropTrailingZeros,
	}
	if s.Has("model.penalty") && keys.Direction == "" && !keys.Monotone { // Even a penalty of 0 masks the lookups.
		m.Direction = pwlr.Decreasing
	}
	if m.Direction != "" && !keys.Jumps {
		m.Penalty = keys.Penalty
	}
	if point := keys.Through.Values(); point != nil {
		m.Through = &pwlr.Point{X: point[0], Y: point[1]}
	}
	m.Sigma = optional(s.First.Sigma)
	if err := m.Check(); err != nil { // The keys have been checked, but for what depends on the loss.
		return nil, keys.Loss.Place(err)
	}
	return &model{s, keys, pwlr.TimeCourse{Model: m, Times: keys.Times, Cumulative: keys.Cumulative, Levels: keys.Levels, Level: keys.Level}}, nil
}

func optional(values []float64) graph.Expr {
	if values == nil {
		return graph.Expr{}
	}
	return graph.Vector(values)
}

func (m *model) Loss(d *input.Dataset) (graph.Expr, error) {
	f, err := m.prepare(d)
	if err != nil {
		return graph.Expr{}, err
	}
	return f.course.Objective(graph.Vector(d.X[0].Values), graph.Vector(f.data.Y[0].Values)), nil
}

func (m *model) Fit(ctx context.Context, d *input.Dataset, opts optim.Options) (*task.Outcome, error) {
	f, err := m.prepare(d)
	if err != nil {
		return nil, err
	}
	ys := make([]graph.Expr, len(d.Y))
	for i, y := range f.data.Y {
		ys[i] = graph.Vector(y.Values)
	}
	if f.CourseFit, err = f.course.Fit(ctx, graph.Vector(d.X[0].Values), ys, opts); err != nil {
		return nil, err
	}
	for _, c := range f.Curves {
		u, err := c.Uncertainty(m.keys.Level)
		if err != nil {
			return nil, err
		}
		f.errors = append(f.errors, u)
	}
	return f.outcome(), nil
}
