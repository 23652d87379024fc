package optim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/optim/internal/information"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// A Profile finds the least loss with one quantity held, and from that the intervals of the
// likelihood-ratio or F test. They follow the loss's own shape, so they need not be symmetric, and never
// leave the quantity's range. It is compiled once for all fits of a problem, and may be used side by side.
type Profile struct {
	problem *objective.Problem
	all     graph.Expr    // The quantities' entries, end to end.
	ranges  []graph.Param // Of each entry.
	errors  *inference.Function

	which, target, stiffness graph.Expr // Inputs: the entry that is held, where, and how firmly.
	chosen                   graph.Expr
	ofLoss, ofSquares        profiled
}

// profiled is what a Profile compiles from a loss.
type profiled struct {
	gradients func() (*graph.Program, error) // The loss with its gradient, then the chosen entry with its own, then the constraints.
	held      func() *Problem
}

// An Interval is a confidence interval. An end that does not exist is infinite, and both are NaN
// for a quantity that the data do not determine.
type Interval struct {
	Lower, Upper float64
	LowerLoss    bool // The profile met a loss clearly below the fit's, which is then not the best minimum.
}

// Profile prepares the profiles of some parameters, or of any expressions of them.
func (p *Problem) Profile(quantities ...graph.Expr) *Profile {
	f := &Profile{problem: p.inner, which: graph.Const(0).Named("entry"), target: graph.Const(0).Named("target"), stiffness: graph.Const(0).Named("stiffness")}
	var flat []graph.Expr
	for _, q := range quantities {
		param, isParam := q.Param()
		if !isParam {
			param = graph.Param{Lower: math.Inf(-1), Upper: math.Inf(1)}
		} else if param.Positive {
			param.Lower = max(param.Lower, 0)
		}
		flat, f.ranges = append(flat, q.Flatten()), append(f.ranges, slices.Repeat([]graph.Param{param}, q.Shape().Size())...)
	}
	f.all = graph.Concat(flat...)
	f.chosen, f.errors = graph.Sum(f.all.Gather(f.which)), inference.NewFunction(f.all, p.inner.Leaves)
	f.ofLoss = f.prepare(func() graph.Expr { return p.inner.Loss })
	f.ofSquares = f.prepare(func() graph.Expr {
		sum, _ := information.SumOfSquares(p.inner) // An Uncertainty has been had from it.
		return sum
	})
	return f
}

func (f *Profile) prepare(loss func() graph.Expr) profiled {
	return profiled{
		sync.OnceValues(func() (*graph.Program, error) {
			return graph.Compile(f.problem.Leaves, slices.Concat(f.problem.WithGradient(loss()), f.problem.WithGradient(f.chosen), f.problem.ConstraintValues())...)
		}),
		sync.OnceValue(func() *Problem {
			return &Problem{inner: f.problem.Derive(loss().Add(f.stiffness.Mul(graph.Square(f.chosen.Sub(f.target)))))}
		}),
	}
}

// Profile gives the profile interval of each entry of e, at a level such as 0.95.
func (r *Result) Profile(ctx context.Context, u *Uncertainty, e graph.Expr, level float64) ([]Interval, error) {
	if r.problem == nil {
		return nil, errors.New("optim: this result did not come from a fit")
	}
	return (&Problem{inner: r.problem}).Profile(e).Intervals(ctx, r, u, level)
}

// Intervals gives that of each entry of the quantities, for a fit of the problem and its uncertainty.
// Inflations, if any, say for each entry how many times too small u makes its error. They keep the interval's skew.
func (f *Profile) Intervals(ctx context.Context, fit *Result, u *Uncertainty, level float64, inflations ...float64) ([]Interval, error) {
	w, err := f.begin(ctx, fit, u, level)
	if err != nil {
		return nil, err
	}
	if w.inflations = inflations; len(inflations) > 0 && (len(inflations) != len(f.ranges) || !(slices.Min(inflations) > 0)) {
		return nil, fmt.Errorf("optim: the profile needs a positive inflation for each of its %d entries", len(f.ranges))
	}
	intervals, progress := make([]Interval, len(f.ranges)), stage.Begin(ctx, "profiles", len(f.ranges))
	defer progress.End()
	for i := range intervals {
		if intervals[i], err = w.interval(i); err != nil {
			return nil, err
		}
		progress.Advance()
	}
	return intervals, nil
}

// Curve traces one entry's profile to a little beyond its interval. The rises in the loss are shares of the
// one that ends an interval at that level.
func (f *Profile) Curve(ctx context.Context, fit *Result, u *Uncertainty, level float64, entry int) (values, rises []float64, err error) {
	w, err := f.begin(ctx, fit, u, level)
	if err != nil {
		return nil, nil, err
	}
	points, err := w.curve(entry)
	slices.SortFunc(points, func(a, b inference.ProfilePoint) int { return cmp.Compare(a.Quantity, b.Quantity) })
	for _, p := range points {
		values, rises = append(values, p.Quantity), append(rises, p.Rise)
	}
	return values, rises, err
}
