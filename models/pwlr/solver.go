package pwlr

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/pwlr/internal/breaks"
	"github.com/gradfit/gradfit/models/pwlr/internal/lsq"
	"github.com/gradfit/gradfit/optim"
)

// A solver fits any loss at given knots by iteratively reweighted least squares (IRLS). That is
// Newton's method for a likelihood, and majorisation for a robust loss. A search for breaks calls
// it many times, and the last stage of a fit starts from its answer.
type solver struct {
	regression            // Its data are sorted.
	through    *lsq.Point // On the link's scale.
	scale      float64    // Of the loss.
	spread     float64    // The standard deviation of y.
	rowLoss    *rowLoss
	index      breaks.Index // For learned breaks.
}

// A trial is a fit at some knots.
type trial struct {
	knots []float64
	lsq.Solution
	linear          []float64 // The prediction for each row, on the link's scale.
	loss, objective float64   // Without the penalty, and with it.
}

func (r regression) newSolver() (*solver, error) {
	r.data = r.data.sorted()
	all := r.data.Summary()
	s := &solver{regression: r, scale: 1, spread: math.Sqrt(all.Error(all.Y, all.Y) / all.Weight)}
	if !vec.Finite(s.spread) {
		return nil, notFinite("y", r.data.Y)
	}
	if r.Through != nil {
		s.through = &lsq.Point{X: r.Through.X, Y: linked(r.family.Link, r.Through.Y)[0]}
	}
	if r.family.Name == "gamma" && r.family.NeedsScale() { // The shape does not move the fit.
		s.family.Scale = graph.Const(1)
	}
	if !s.family.Scale.IsZero() {
		scale, _ := s.family.Scale.Value() // It is a plain number.
		s.scale = scale.Scalar()
	}
	if r.learns() {
		s.index = breaks.NewIndex(r.data.X, r.data.least, r.data.most, r.MinWidth)
	}
	var err error
	s.rowLoss, err = newRowLoss(s.family, r.data)
	return s, err
}

// start fits at fixed knots, and estimates the loss's scale if that was left out.
func (r regression) start(ctx context.Context, knots []float64) (*solver, trial, error) {
	s, err := r.newSolver()
	if err != nil {
		return nil, trial{}, err
	}
	t, err := s.settle(ctx, s.first(knots), func(t trial) trial { return s.fitAt(knots, t.linear) })
	return s, t, err
}

// detached says, for polyline.Lines, at which breaks the segments need not meet.
func (m Model) detached(segments int) []bool {
	if !m.Jumps {
		return nil
	}
	return slices.Repeat([]bool{true}, segments-1)
}

func (r *solver) totalWeight(weights []float64) float64 {
	if weights == nil {
		return float64(len(r.data.X))
	}
	return floats.Sum(weights)
}

func (r *solver) design(knots, weights []float64) lsq.Design {
	return lsq.Design{
		X: r.data.X, W: weights, Covariates: r.data.covariates, Knots: knots,
		Detached: r.detached(len(knots) - 1), Constraints: r.constraints(len(knots)-1, r.totalWeight(weights)),
	}
}

// newSearch prepares to look for a number of segments, in a weighted response at the rows of the solver.
func (r *solver) newSearch(y, weights []float64, segments int) *breaks.Search {
	rules := breaks.Rules{Constraints: r.constraints(segments, r.totalWeight(weights)), Price: r.price(), Detached: r.detached(segments)}
	return breaks.NewSearch(r.index, y, weights, rules)
}

// lessOffset returns a copy of a column, less the offset.
func (r *solver) lessOffset(column []float64) []float64 {
	if r.data.offset == nil {
		return slices.Clone(column)
	}
	return floats.SubTo(make([]float64, len(column)), column, r.data.offset)
}

func (r *solver) trialOf(d lsq.Design, s lsq.Solution) trial {
	t := trial{knots: d.Knots, Solution: s, linear: make([]float64, len(d.X))}
	copy(t.linear, r.data.offset)
	d.AddLines(d.AddCovariates(t.linear, 1, s.Coefficients), 1, s.Lines)
	slopes := make([]float64, len(s.Lines))
	for j, line := range s.Lines {
		slopes[j] = line.Rise() / (d.Knots[j+1] - d.Knots[j])
	}
	if t.loss = r.rowLoss.at(t.linear, r.scale).total; !vec.Finite(t.loss) {
		t.loss = math.Inf(1)
	}
	t.objective = t.loss + r.penalty(slopes)
	return t
}

// step solves one weighted least squares problem.
func (r *solver) step(knots, response, weights []float64) trial {
	d := r.design(knots, weights)
	return r.trialOf(d, d.Solve(r.lessOffset(response), r.price()))
}

// first is a fit from no earlier one: least squares, or for a link the usual start of a generalised linear model.
func (r *solver) first(knots []float64) trial {
	if r.family.Link == family.Identity {
		return r.step(knots, r.data.Y, r.data.W)
	}
	const nudge = 1e-3 // Keeps a mean off the end of its range.
	mean, means := r.data.Summary().Y, make([]float64, len(r.data.Y))
	if mean == 0 || r.family.Link == family.Logit {
		mean = min(max(mean, nudge), 1-nudge)
	}
	for i, y := range r.data.Y {
		means[i] = (y + mean) / 2
	}
	return r.fitAt(knots, linked(r.family.Link, means...))
}

// gains reports whether a trial is better than another by enough to go on.
func (r *solver) gains(next, last trial) bool {
	size := math.Abs(next.objective)
	if r.family.Kind == family.Likelihood { // Its constants say nothing of what matters.
		size = min(size, float64(len(next.linear)))
	}
	return next.objective < last.objective-breaks.LeastGain/10*size
}

// fitAt fits at some knots, from an earlier prediction.
func (r *solver) fitAt(knots, linear []float64) trial {
	const maxSteps, maxHalvings = 30, 12
	floor := r.residualFloor(linear)
	response, weights := r.working(linear, floor)
	t := r.step(knots, response, weights)
	for i := 0; i < maxSteps && r.family.Kind != family.LeastSquares; i++ {
		if math.IsInf(t.loss, 1) && i == 0 { // The step overflowed. A constant is safe.
			t = r.step(knots, slices.Repeat([]float64{floats.Max(linear)}, len(linear)), weights)
		}
		response, weights = r.working(t.linear, floor)
		next := r.step(knots, response, weights)
		for range maxHalvings {
			if !r.gains(t, next) || r.family.Kind == family.Robust {
				break
			}
			next = r.trialOf(r.design(knots, weights), halfway(t.Solution, next.Solution))
		}
		gained := r.gains(next, t)
		if t = lower(t, next); !gained {
			break
		}
	}
	return t
}

func lower(a, b trial) trial {
	if a.knots == nil || b.objective < a.objective {
		return b
	}
	return a
}

// halfway overwrites the second solution with its mean with the first.
func halfway(a, b lsq.Solution) lsq.Solution {
	for j, line := range a.Lines {
		b.Lines[j] = polyline.Line{Left: (line.Left + b.Lines[j].Left) / 2, Right: (line.Right + b.Lines[j].Right) / 2}
	}
	floats.Add(b.Coefficients, a.Coefficients)
	floats.Scale(0.5, b.Coefficients)
	return b
}

func (r *solver) residuals(linear []float64) []float64 {
	return floats.SubTo(make([]float64, len(linear)), r.data.Y, linear)
}

// residualFloor is the size below which a residual is weighted as if it had that size. Under a loss
// with a kink it smooths the kink, and under another it only keeps 0 from being divided by.
func (r *solver) residualFloor(linear []float64) float64 {
	const ofDeviation, ofSpread = 0.1, 1e-9
	if r.family.Kinked {
		return max(ofDeviation*r.family.Deviation(r.residuals(linear), r.data.weights), ofSpread*r.spread)
	}
	return max(ofSpread*r.spread, math.SmallestNonzeroFloat32)
}

// working returns the response and the weights whose squared error has the loss's gradient at a prediction.
func (r *solver) working(linear []float64, floor float64) (response, weights []float64) {
	switch weights = r.data.W; r.family.Kind {
	case family.Robust:
		residuals := r.residuals(linear)
		for i, e := range residuals {
			residuals[i] = math.Copysign(max(math.Abs(e), floor), e)
		}
		weights = slices.Clone(r.rowLoss.ofResiduals(residuals, r.scale).slopes)
		for i, e := range residuals {
			weights[i] /= -2 * e
		}
	case family.Likelihood:
		const leastWeight = 1e-10 // Of the greatest. A mean that underflows has no curvature.
		at := r.rowLoss.at(linear, r.scale)
		least := max(leastWeight*floats.Max(at.curvatures), math.SmallestNonzeroFloat32)
		response, weights = make([]float64, len(linear)), make([]float64, len(linear))
		for i, curvature := range at.curvatures {
			curvature = max(curvature, least)
			response[i], weights[i] = linear[i]-at.slopes[i]/curvature, curvature/2
		}
		return response, weights
	}
	return r.data.Y, weights
}

// settle refits a trial under the loss. If the loss's scale was left out, it alternates that with estimates of the scale.
func (r *solver) settle(ctx context.Context, t trial, refit func(trial) trial) (_ trial, err error) {
	switch {
	case !r.family.NeedsScale():
		return refit(t), nil
	case r.family.Kind == family.Robust:
		_, err = r.family.SettleScale(r.residuals(t.linear), r.data.weights, func(scale float64) ([]float64, error) {
			r.scale = scale
			if t = refit(t); ctx.Err() != nil {
				return nil, nil
			}
			return r.residuals(t.linear), nil
		})
		return t, err
	}
	// The negative binomial's theta is orthogonal to its mean, so few rounds are needed.
	// Beyond the bound the counts are Poisson's for all purposes.
	const rounds, mostTheta = 3, 1e8
	for range rounds {
		logTheta := graph.NewParam("log_theta", math.Log(r.scale), graph.Bounds(-math.Log(mostTheta), math.Log(mostTheta)), graph.Scale(1))
		total := r.family.WithScale(graph.Exp(logTheta)).Of(graph.Vector(t.linear), graph.Vector(r.data.Y), optional(r.data.weights.Weight), optional(r.data.weights.Frequency))
		fit, err := optim.Fit(ctx, total, optim.Options{Tolerance: breaks.LeastGain, NoSearch: true, AllowInfinite: true})
		if err != nil {
			return t, err
		}
		r.scale = math.Exp(fit.X[0])
		t = refit(t)
	}
	return t, nil
}

// constraints returns those on some number of segments, whose rows have the given weight in all.
func (r *solver) constraints(segments int, weight float64) lsq.Constraints {
	c := lsq.Constraints{Through: r.through, Weight: weight}
	if len(r.FixedSlopes) > 0 {
		c.Slopes = slices.Repeat([]float64{math.NaN()}, segments)
	}
	for j, slope := range r.FixedSlopes {
		c.Slopes[(j%segments+segments)%segments] = slope // A single line takes any of them.
	}
	return c
}

func (r *solver) observations() float64 {
	if r.data.weights.Frequency == nil {
		return float64(r.data.count)
	}
	return floats.Sum(r.data.weights.Frequency)
}
