// Package pwlr fits piecewise linear regressions: straight segments joined at knots.
//
// With fixed knots ([Model.Gap] or [Model.Knots]) the heights at the knots are the
// parameters. The loss is
//
//	Σ w·(y - f(x))² + Penalty · Σ max(0, slope against the Direction)
//
// which is convex, and the default method reaches its exact minimum. With
// [Model.Segments] or [Model.MaxSegments] the breaks between the segments are learned
// too. That loss has many local minima, so a deterministic search chooses where to start.
//
// A fitted [Curve] looks up y from x and x from y, and [Distances] measures how far one
// curve lies to the right of another.
package pwlr

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/optim"
)

// The limits on a model's size.
const (
	KnotLimit    = 1_000_000 // For fixed knots.
	SegmentLimit = 100       // For learned breaks.
)

// defaultMaxSegments is how many segments the zero Model may choose.
const defaultMaxSegments = 8

// Direction is the way that a curve is expected to run.
type Direction string

// The directions.
const (
	Decreasing Direction = "decreasing"
	Increasing Direction = "increasing"
	Either     Direction = "none"
)

// A Loss sums a function of each row's residual, as loss.Huber and loss.Quantile do.
// The weights may be the zero Expr.
type Loss func(predicted, observed, weights graph.Expr) graph.Expr

// Model describes a fit. At most one of Gap, Knots, Segments and MaxSegments may be
// set; with none, BIC chooses up to 8 segments.
type Model struct {
	Gap         float64   // Put knots this far apart, from the least x.
	Knots       []float64 // Put knots at these rising x.
	Segments    int       // Learn the breaks of this many segments.
	MaxSegments int       // Learn the breaks, and their number by BIC.

	// MinWidth is the least width of a learned segment. Zero means half the least
	// step in x, which rules out no fit to the data.
	MinWidth float64

	// Direction says which slopes are penalised, and masked in lookups. Zero means
	// Decreasing if Penalty or Monotone is set, and otherwise Either.
	Direction Direction
	Penalty   float64 // The cost of a unit of slope against the direction, in each segment.
	Monotone  bool    // Forbid such slopes instead.
	FlatSlope float64 // Lookups also mask slopes no steeper than this.

	Weights graph.Expr // Multiply each row's loss. Zero means 1.
	Loss    Loss       // Nil means squared error.
}

// Fit fits the curve to y at x, which may be in any order and may repeat.
// The options apply to the fit of the heights, which comes after any search for breaks.
func (m Model) Fit(ctx context.Context, x, y graph.Expr, opts optim.Options) (*Curve, error) {
	m, data, err := m.prepare(x, y)
	if err != nil {
		return nil, err
	}
	if m.learns() {
		return m.learn(ctx, data, opts)
	}
	knots, err := m.startingKnots(data)
	if err != nil {
		return nil, err
	}
	return m.fitHeights(ctx, data, knots, opts)
}

// Objective is what Fit lowers, as a function of the heights less their mean. Breaks that
// would be learned are spaced evenly.
func (m Model) Objective(x, y graph.Expr) graph.Expr {
	m, data, err := m.prepare(x, y)
	if err != nil {
		return graph.Invalid(err)
	}
	knots, err := m.startingKnots(data)
	if err != nil {
		return graph.Invalid(err)
	}
	p, err := m.pose(data, knots)
	if err != nil {
		return graph.Invalid(err)
	}
	return p.loss
}

// prepare checks the model and the data, and fills in the model's defaults.
func (m Model) prepare(x, y graph.Expr) (Model, *sample, error) {
	if m.Direction == "" {
		m.Direction = Either
		if m.Penalty > 0 || m.Monotone {
			m.Direction = Decreasing
		}
	}
	if m.learns() && m.Segments == 0 && m.MaxSegments == 0 {
		m.MaxSegments = defaultMaxSegments
	}
	if err := m.check(); err != nil {
		return m, nil, err
	}
	data, err := newSample(x, y, m.Weights)
	return m, data, err
}

func (m Model) check() error {
	for _, field := range []struct {
		name  string
		value float64
	}{
		{"Gap", m.Gap}, {"Segments", float64(m.Segments)}, {"MaxSegments", float64(m.MaxSegments)},
		{"MinWidth", m.MinWidth}, {"Penalty", m.Penalty}, {"FlatSlope", m.FlatSlope},
	} {
		if !finite(field.value) || field.value < 0 {
			return fmt.Errorf("pwlr: %s is %g; it must be finite and not negative", field.name, field.value)
		}
	}
	switch {
	case m.Gap > 0 && m.Knots != nil, m.Segments > 0 && m.MaxSegments > 0, !m.learns() && m.Segments+m.MaxSegments > 0:
		return errors.New("pwlr: set only one of Gap, Knots, Segments and MaxSegments")
	case m.Segments+m.MaxSegments > SegmentLimit:
		return fmt.Errorf("pwlr: %d segments are above the limit of %d for learned breaks; fixed knots allow more", m.Segments+m.MaxSegments, SegmentLimit)
	case m.Direction != Decreasing && m.Direction != Increasing && m.Direction != Either:
		return fmt.Errorf("pwlr: Direction is %q; it must be Decreasing, Increasing or Either", m.Direction)
	case m.Monotone && m.Direction == Either:
		return errors.New("pwlr: a monotone curve needs a direction")
	}
	return nil
}

func (m Model) learns() bool { return m.Gap == 0 && m.Knots == nil }

// price is what a unit of slope costs on each side of 0.
func (m Model) price() polyline.Price {
	cost := m.Penalty
	if m.Monotone {
		cost = math.Inf(1)
	}
	switch m.Direction {
	case Decreasing:
		return polyline.Price{Above: cost}
	case Increasing:
		return polyline.Price{Below: -cost}
	}
	return polyline.Price{}
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
