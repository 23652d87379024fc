// Package pwlr fits piecewise linear regressions: straight segments that meet at knots.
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
// A fitted [Curve] looks up y from x and x from y, and [Curve.Estimates] lists its breaks and slopes
// with their intervals. [Curve.Uncertainty] adds a band about the curve. A [TimeCourse] fits several curves,
// and measures the rate at which their front moves.
package pwlr

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim"
)

// The limits on a model's size.
const (
	knotLimit    = 1_000_000 // For fixed knots.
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

// A Point is a place that a curve must pass through.
type Point struct{ X, Y float64 }

// A Covariate is a column that adds a multiple of itself to the curve.
type Covariate struct {
	Name   string
	Values graph.Expr
}

// Model describes a fit. At most one of Gap, Knots, Segments and MaxSegments may be
// set; with none, it chooses up to 8 segments.
type Model struct {
	Gap         float64   // Put knots this far apart, from the least x.
	Knots       []float64 // Put knots at these rising x, and at the ends of the data if those lie beyond.
	Segments    int       // Learn the breaks of this many segments.
	MaxSegments int       // Learn the breaks, and keep those that are significant at 5%.

	// MinWidth is the least width of a learned segment. Zero means half the least
	// step in x, which rules out no fit to the data.
	MinWidth float64
	Jumps    bool // The segments need not meet. A learned one then has three values of x or more.
	// FixedSlopes holds some slopes at given values, by segment. The first is 0, and the last also -1.
	FixedSlopes map[int]float64
	Through     *Point // The curve passes through this point, when the covariates and the offset are 0.

	// Direction says which slopes are penalised, and masked in lookups. Zero means that of the
	// data's trend if Monotone is set, or else Decreasing if Penalty is, and otherwise Either.
	Direction Direction
	Penalty   float64 // The cost of a unit of slope against the direction, in each segment.
	Monotone  bool    // Forbid such slopes instead.
	FlatSlope float64 // Lookups also mask slopes no steeper than this.

	// Loss is squared, absolute, quantile, huber, cauchy, poisson, negative_binomial, gamma or
	// logistic, with any arguments, as in "quantile(tau=0.9)". Empty means squared. A scale that is
	// left out is estimated. Under the last four the segments are straight in the log, or the logit,
	// of y's mean.
	Loss       string
	Covariates []Covariate
	Offset     graph.Expr // Added to the curve as it is, such as the log of a count's exposure.

	// Weights are relative precisions under squared, huber and cauchy, and otherwise multiply each row's loss.
	Weights   graph.Expr
	Sigma     graph.Expr // In place of Weights: each row's known standard deviation.
	Frequency graph.Expr // The number of rows that each stands for.

	// Independent takes the noise to be free of serial correlation. Otherwise that is tested for, and allowed for if found.
	Independent       bool
	DropTrailingZeros bool // Leave out the rows beyond the greatest x at which y is not 0.
}

// Fit fits the curve to y at x, which may be in any order and may repeat. The options apply to the
// last stage. A method named there fits the heights, and places each learned break between the two
// rows that the search chose for it.
func (m Model) Fit(ctx context.Context, x, y graph.Expr, opts optim.Options) (*Curve, error) {
	data, err := m.newSample(x, y)
	if err != nil {
		return nil, err
	}
	return m.fit(ctx, data, opts)
}

func (m Model) fit(ctx context.Context, data *sample, opts optim.Options) (*Curve, error) {
	if opts.Holdout > 0 {
		return nil, errors.New("pwlr: a holdout does not work with piecewise regression, whose knots and errors come from all the rows")
	}
	r, err := m.prepare(data)
	if err != nil {
		return nil, err
	}
	// The heights need no start, and the breaks have a search of their own. Only a link can send a height to infinity.
	opts.NoSearch, opts.AllowInfinite = true, opts.AllowInfinite || r.family.Link == family.Identity
	knots, err := r.startingKnots()
	if err != nil {
		return nil, err
	}
	var c *Curve
	if m.learns() {
		c, err = r.learn(ctx, opts)
	} else {
		c, err = r.fitKnots(ctx, knots, opts)
	}
	if err == nil {
		c.Warnings = slices.Concat(c.Fit.Warnings, c.Warnings)
	}
	return c, err
}

// Objective is what Fit lowers, as a function of the heights less their mean. Breaks that
// would be learned are spaced evenly.
func (m Model) Objective(x, y graph.Expr) graph.Expr {
	data, err := m.newSample(x, y)
	if err != nil {
		return graph.Invalid(err)
	}
	r, err := m.prepare(data)
	if err != nil {
		return graph.Invalid(err)
	}
	knots, err := r.startingKnots()
	if err != nil {
		return graph.Invalid(err)
	}
	s, start, err := r.start(context.Background(), knots)
	if err != nil {
		return graph.Invalid(err)
	}
	return s.express(start, nil).loss
}

// A regression is a model with its defaults filled in, and its data.
type regression struct {
	Model
	family family.Loss
	data   *sample
}

func (m Model) prepare(data *sample) (r regression, err error) {
	if m.learns() && m.Segments == 0 && m.MaxSegments == 0 {
		m.MaxSegments = defaultMaxSegments
	}
	if err := m.Check(); err != nil {
		return r, err
	}
	r = regression{Model: m, data: data}
	r.family, _ = m.parseLoss()
	if row, needs := r.family.Outside(data.Y, nil); row >= 0 {
		return r, fmt.Errorf("pwlr: y in row %d is %g; the loss %s needs %s", row+1, data.Y[row], r.family.Name, needs)
	}
	if m.DropTrailingZeros {
		if r.data, err = data.withoutTrailingZeros(1); err != nil {
			return r, err
		}
	}
	r.Direction = m.direction(r.data)
	for _, slope := range m.FixedSlopes {
		if r.Monotone && r.price().At(slope) != 0 {
			return r, fmt.Errorf("pwlr: a fixed slope of %g does not suit a monotone curve that is %s", slope, r.Direction)
		}
	}
	return r, nil
}

// direction fills in the default, from the trend that some curves share.
func (m Model) direction(curves ...*sample) Direction {
	switch {
	case m.Direction != "":
		return m.Direction
	case m.Monotone:
		var trend float64
		for _, data := range curves {
			trend += data.trend()
		}
		if trend > 0 {
			return Increasing
		}
		return Decreasing
	case m.Penalty > 0:
		return Decreasing
	}
	return Either
}

func (m Model) parseLoss() (family.Loss, error) {
	if m.Loss == "" || m.Loss == "squared" {
		return family.Squared(), nil
	}
	call, err := formula.Parse(m.Loss)
	if err != nil {
		return family.Loss{}, err
	}
	return family.Parse(call, formula.Scope{}, "squared", "absolute", "quantile", "huber", "cauchy", "poisson", "negative_binomial", "gamma", "logistic")
}

// Check reports a fault in the model that no data could mend. Fit calls it.
func (m Model) Check() error {
	for _, field := range []struct {
		name  string
		value float64
	}{
		{"Gap", m.Gap}, {"Segments", float64(m.Segments)}, {"MaxSegments", float64(m.MaxSegments)},
		{"MinWidth", m.MinWidth}, {"Penalty", m.Penalty}, {"FlatSlope", m.FlatSlope},
	} {
		if !vec.Finite(field.value) || field.value < 0 {
			return fmt.Errorf("pwlr: %s is %g; it must be finite and not negative", field.name, field.value)
		}
	}
	l, err := m.parseLoss()
	switch {
	case err != nil:
		return err
	case m.Gap > 0 && m.Knots != nil, m.Segments > 0 && m.MaxSegments > 0, !m.learns() && m.Segments+m.MaxSegments > 0:
		return errors.New("pwlr: set only one of Gap, Knots, Segments and MaxSegments")
	case m.Segments+m.MaxSegments > SegmentLimit:
		return fmt.Errorf("pwlr: %d segments are above the limit of %d for learned breaks; fixed knots allow more", m.Segments+m.MaxSegments, SegmentLimit)
	case m.Direction != "" && m.Direction != Decreasing && m.Direction != Increasing && m.Direction != Either:
		return fmt.Errorf("pwlr: Direction is %q; it must be Decreasing, Increasing or Either", m.Direction)
	case m.Monotone && m.Direction == Either:
		return errors.New("pwlr: a monotone curve needs a direction")
	case m.Jumps && (m.Monotone || m.Penalty > 0):
		return errors.New("pwlr: Jumps does not work with Monotone or Penalty, which govern only the slopes")
	case len(m.FixedSlopes) > 0 && m.learns() && m.Segments == 0:
		return errors.New("pwlr: FixedSlopes does not work with MaxSegments; set Segments")
	case !m.Sigma.IsZero() && !m.Weights.IsZero():
		return errors.New("pwlr: set only one of Weights and Sigma")
	case !m.Sigma.IsZero() && !l.Precision:
		return fmt.Errorf("pwlr: a known sigma does not work with the loss %s", l.Name)
	case m.Through != nil && !(vec.Finite(m.Through.X) && vec.Finite(linked(l.Link, m.Through.Y)[0])):
		return fmt.Errorf("pwlr: a curve under the loss %s cannot pass through %v", l.Name, *m.Through)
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

// penalty is the cost of some slopes. A monotone curve has none that costs anything.
func (m Model) penalty(slopes []float64) (total float64) {
	if m.Monotone {
		return 0
	}
	for _, slope := range slopes {
		total += m.price().At(slope) * slope
	}
	return total
}

// linked takes means to a link's scale.
func linked(link family.Link, means ...float64) []float64 {
	if link == family.Identity || len(means) == 0 {
		return means
	}
	values, _ := link.Linear(graph.Vector(means)).Value() // An elementwise function cannot fail.
	return values.Data
}
