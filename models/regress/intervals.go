package regress

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/optim"
)

// A profile costs some gradients for each end of each number, and each gradient a pass over the rows.
// Beyond these limits the loss is as a rule so nearly quadratic that Wald's intervals are the same.
const (
	mostProfiled     = 50
	mostProfiledWork = 1_000_000 // Rows times numbers.
	mixedCost        = 100       // Of a gradient with random effects, in plain ones.
)

// setIntervals gives the estimates their intervals, from Regression.Uncertainty.
func (f *fitting) setIntervals(ctx context.Context) {
	entries, kind := f.entries(), f.Intervals
	work := len(entries) * f.table.Rows
	if f.isMixed() {
		if work *= mixedCost; f.ODE != nil { // Its third derivatives cost as much again.
			work *= mixedCost
		}
	}
	switch {
	case f.usesSandwich():
		kind = Sandwich
	case f.isExact(entries):
		kind = Wald
	case kind == "" && len(entries) <= mostProfiled && work <= mostProfiledWork:
		kind = Profile
	case kind == "":
		kind = Wald
	}
	if f.fit.Intervals = kind; kind == Profile {
		err := f.setProfileIntervals(ctx, entries)
		if err == nil {
			return
		}
		f.fit.Intervals = Wald
		f.warn("the intervals are Wald's, because the profiles could not be finished: %v", err)
	}
	f.setWaldIntervals(f.halfWidths(f.fit.Uncertainty, stdErrorsOf(entries)))
}

func stdErrorsOf(entries []*optim.Estimate) (stdErrors []float64) {
	for _, e := range entries {
		stdErrors = append(stdErrors, e.StdError)
	}
	return stdErrors
}

// halfWidths turns the errors of f.entries into how far their Wald intervals reach to each side.
func (f *fitting) halfWidths(u *optim.Uncertainty, stdErrors []float64) []float64 {
	halves := floats.ScaleTo(make([]float64, len(stdErrors)), u.Multiple(f.Level), stdErrors)
	for i, freedom := range f.freedoms {
		if u.Theory == optim.Sandwich && freedom < u.DegreesOfFreedom {
			halves[i] = confidence.Student(f.Level, freedom) * stdErrors[i]
		}
	}
	return halves
}

func (f *fitting) setWaldIntervals(halves []float64) {
	for _, q := range f.estimated() {
		q.setWaldIntervals(halves)
		halves = halves[len(q.Entries):]
	}
	f.setSampleIntervals()
}

// isExact reports whether all that is left of the noise is rounding, or an ODE solver's error. A profile would trace only that.
func (f *fitting) isExact(entries []*optim.Estimate) bool {
	const ofResponse, ofEstimate = 1e-7, 1e-13
	if f.residuals != nil && f.Sigma == "" && f.family.Name == "squared" {
		return floats.Norm(f.residuals, math.Inf(1)) <= ofResponse*(floats.Max(f.y)-floats.Min(f.y))
	}
	return slices.ContainsFunc(entries[:len(f.result.X)], func(e *optim.Estimate) bool { return e.StdError < ofEstimate*math.Abs(e.Value) })
}

func (f *fitting) setProfileIntervals(ctx context.Context, entries []*optim.Estimate, inflations ...float64) error {
	intervals, err := f.profile.Intervals(ctx, f.result, f.fit.Uncertainty, f.Level, inflations...)
	var better []string
	for i, interval := range intervals {
		if entries[i].Lower, entries[i].Upper = interval.Lower, interval.Upper; interval.LowerLoss {
			better = append(better, entries[i].Name)
		}
	}
	if better != nil && inflations == nil { // The plain profile came first, and has said so.
		f.warn("profiling %s met a lower loss than the fit's, so this minimum is not the best; try other starts, or restarts", listed(better))
	}
	return err
}

// setWaldIntervals keeps them within the quantity's range. A positive parameter's, and that of a
// formula such as exp(b) or sigmoid(a), is symmetric on the log or the logit scale.
func (q Quantity) setWaldIntervals(halves []float64) {
	link, bounds := family.LinkOf(q.Expr), graph.Param{Lower: math.Inf(-1), Upper: math.Inf(1)}
	if param, isParam := q.Expr.Param(); isParam {
		if bounds = param; param.Positive {
			link = family.Log
		}
	}
	for i := range q.Entries {
		e := &q.Entries[i]
		lower, upper := link.Interval(e.Value, halves[i])
		e.Lower, e.Upper = max(lower, bounds.Lower), min(upper, bounds.Upper)
	}
}

// A ProfileCurve is the least loss at each of some values of one estimate.
type ProfileCurve struct {
	Estimate optim.Estimate
	Values   []float64
	Rise     []float64 // Above the fit's loss, as a share of the rise that ends the interval.
}

// Profiles traces the profile of each of the named estimates, a little beyond its interval. It passes
// over those that have no profile interval.
func (f *Regression) Profiles(ctx context.Context, names ...string) (curves []ProfileCurve, err error) {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[name] = f.Intervals == Profile
	}
	for i, e := range f.fitting.entries() {
		if !wanted[e.Name] || !(e.Lower < e.Upper) {
			continue
		}
		curve := ProfileCurve{Estimate: *e}
		if curve.Values, curve.Rise, err = f.fitting.profile.Curve(ctx, f.Fit, f.Uncertainty, f.fitting.Level, i); err != nil {
			return nil, err
		}
		curves = append(curves, curve)
	}
	return curves, nil
}

// checkIntervals refuses a kind of interval that the loss cannot have.
func (b *builder) checkIntervals() {
	hasExtra := !b.penalty.IsZero() || !b.prior.IsZero()
	switch {
	case b.Intervals == Profile && b.family.Kind == family.Robust:
		b.faults.addf("intervals", "profile intervals need least squares or a likelihood; for the loss %s choose sandwich or bootstrap", b.family.Name)
	case b.Intervals == Sandwich && hasExtra && (!b.isResidual() || !b.penalty.IsZero()):
		b.faults.addf("intervals", "sandwich intervals do not work with this penalty or prior; choose bootstrap")
	case (b.Intervals == Sandwich || b.Intervals == Bootstrap) && b.family.Name == "" && !b.isPerRow(b.rowLoss):
		b.faults.addf("intervals", "%s intervals need a loss with one value for each row; leave out the sum or mean", b.Intervals)
	}
}
