// Package pwlr carries out a config of type pwlr.
package pwlr

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/cmd/train/internal/input"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// Type is model.type pwlr.
var Type = task.Type{Needs: func(*config.Config) input.Needs { return input.Needs{Inverse: true} }, New: newPWLRModel, Starter: pwlrStarter}

type pwlrModel struct {
	*task.Setup
	keys  *config.PWLR
	model pwlr.Model
	named namedLoss
}

func newPWLRModel(s *task.Setup) (task.Model, error) {
	keys := s.Model.PWLR
	m := &pwlrModel{Setup: s, keys: keys, model: pwlr.Model{
		Gap: keys.Gap, Knots: keys.Knots, Segments: keys.Segments, MaxSegments: keys.MaxSegments, MinWidth: keys.MinWidth,
		Direction: pwlr.Direction(keys.Direction), Penalty: keys.Penalty, Monotone: keys.Monotone, FlatSlope: keys.FlatSlope,
	}}
	if keys.Direction == "" {
		if m.model.Direction = pwlr.Either; s.Has("model.penalty") || keys.Monotone {
			m.model.Direction = pwlr.Decreasing
		}
	}
	var err error
	m.named, err = readLoss(keys.Loss, formula.Scope{}, "absolute", "cauchy", "huber", "quantile", "squared")
	return m, err
}

// curveRows is the rows of one curve.
type curveRows struct{ x, y, weight []float64 }

func (m *pwlrModel) rowsOf(d *input.Dataset, curve int) (curveRows, error) {
	r := curveRows{d.X[0].Values, d.Y[curve].Values, d.Weight}
	if !m.keys.DropTrailingZeros {
		return r, nil
	}
	end := math.Inf(-1)
	for i, y := range r.y {
		if y != 0 && r.x[i] > end {
			end = r.x[i]
		}
	}
	if math.IsInf(end, -1) {
		return r, errors.New("every value is 0, so model.drop_trailing_zeros leaves no row")
	}
	kept := frame.All(d.Rows).Filter(func(i int) bool { return r.x[i] <= end })
	if r.x, r.y = kept.Of(d.X[0]).Values, kept.Of(d.Y[curve]).Values; r.weight != nil {
		r.weight = kept.Of(table.Numbers("", r.weight)).Values
	}
	return r, nil
}

// under is the model with a loss, for some rows.
func (m *pwlrModel) under(l namedLoss, r curveRows) pwlr.Model {
	model := m.model
	if r.weight != nil {
		model.Weights = graph.Vector(r.weight)
	}
	if l.isRobust() {
		model.Loss = l.of
	}
	return model
}

func (m *pwlrModel) Loss(d *input.Dataset) (graph.Expr, error) {
	r, err := m.rowsOf(d, 0)
	if err != nil {
		return graph.Expr{}, err
	}
	l := m.named
	if l.needsScale() {
		l.scale = graph.Const(robustDeviation(r.y, r.weight))
	}
	return m.under(l, r).Objective(graph.Vector(r.x), graph.Vector(r.y)), nil
}

// fitCurve takes a scale that was left out from the residuals, and returns it.
func (m *pwlrModel) fitCurve(ctx context.Context, r curveRows, opts optim.Options) (curve *pwlr.Curve, scale float64, err error) {
	fit := func(l namedLoss) (residuals []float64, err error) {
		curve, err = m.under(l, r).Fit(ctx, graph.Vector(r.x), graph.Vector(r.y), opts)
		if err != nil || !m.named.needsScale() || curve.Fit.Status == optim.Interrupted {
			return nil, err
		}
		fitted := curve.Predict(r.x)
		return floats.SubTo(fitted, r.y, fitted), nil
	}
	if !m.named.needsScale() {
		_, err = fit(m.named)
		return curve, math.NaN(), err
	}
	residuals, err := fit(namedLoss{name: "squared"})
	if err == nil {
		scale, err = m.named.settleScale(residuals, r.weight, func(scale float64) ([]float64, error) {
			l := m.named
			l.scale = graph.Const(scale)
			return fit(l)
		})
	}
	return curve, scale, err
}

func (m *pwlrModel) Fit(ctx context.Context, d *input.Dataset, opts optim.Options) (*task.Outcome, error) {
	f := &pwlrFit{pwlrModel: m, data: d}
	for i, y := range d.Y {
		r, err := m.rowsOf(d, i)
		var curve *pwlr.Curve
		var scale float64
		if err == nil {
			curve, scale, err = m.fitCurve(ctx, r, opts)
		}
		if err != nil {
			return nil, fmt.Errorf("the curve of %s: %w", y.Name, err)
		}
		if f.curves, f.scales = append(f.curves, curve), append(f.scales, scale); i > 0 {
			f.distances = append(f.distances, pwlr.Distances(f.curves[i-1], curve, m.keys.Levels))
		}
	}
	return f.outcome(), nil
}

// together describes fits of separate losses as one fit of their sum, run in turn.
func together(curves []*pwlr.Curve) *optim.Result {
	all := *slices.MaxFunc(curves, func(a, b *pwlr.Curve) int {
		return slices.Index(bySeverity, a.Fit.Status) - slices.Index(bySeverity, b.Fit.Status)
	}).Fit
	all.Loss, all.Iterations, all.Evaluations, all.History = 0, 0, 0, nil
	waiting := 0.0 // The loss of those not yet fitted.
	for _, c := range curves[1:] {
		waiting += startingLoss(c)
	}
	for i, c := range curves {
		for _, h := range c.Fit.History[min(i, 1, len(c.Fit.History)):] {
			h.Iteration, h.Evaluations, h.Loss = h.Iteration+all.Iterations, h.Evaluations+all.Evaluations, all.Loss+h.Loss+waiting
			all.History = append(all.History, h)
		}
		all.Loss, all.Iterations, all.Evaluations = all.Loss+c.Objective, all.Iterations+c.Fit.Iterations, all.Evaluations+c.Fit.Evaluations
		if i+1 < len(curves) {
			waiting -= startingLoss(curves[i+1])
		}
	}
	return &all
}

func startingLoss(c *pwlr.Curve) float64 {
	if len(c.Fit.History) == 0 {
		return c.Objective
	}
	return c.Fit.History[0].Loss
}

func pwlrStarter(g task.Guess) (string, error) {
	if g.X.Name == "" || g.Y.Name == "" {
		return "", errors.New("a starter for type pwlr needs two numeric columns")
	}
	return fmt.Sprintf(`  x: %s
  y: %s  # or a list, for several curves and the distances between them
model:
  type: pwlr
  max_segments: 6  # or segments: 3, or fixed knots with gap: 0.1 or knots: [0, 1, 5]
  direction: none  # decreasing or increasing penalises slopes the other way
  loss: squared  # or huber, quantile(tau=0.5)
`, task.YAMLText(g.X.Name), task.YAMLText(g.Y.Name)), nil
}

var bySeverity = []optim.Status{optim.Evaluated, optim.Converged, optim.Completed, optim.Limit, optim.Stalled, optim.Interrupted}
