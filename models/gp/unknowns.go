package gp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
	"github.com/gradfit/gradfit/models/gp/internal/starts"
	"github.com/gradfit/gradfit/models/kernel"
)

const (
	// reach is how far a parameter may go beyond its span, as a factor. That is far past any fit to data, and stops
	// one that does not matter from running away. A smooth kernel trades variance for lengthscale at a high
	// power, so variances go farther.
	reach, varianceReach = 1e6, 1e10
	// linkReach is that of a variance under a link. Classes that a curve separates would take it to infinity.
	linkReach = 1e4
	// pureSine is the lengthscale at which a periodic kernel has no harmonic to speak of. A fit to a sine would
	// otherwise raise it and the variance together, until rounding stopped it.
	pureSine = 300
	// smallestTerm is the least share of y's variance that a term of a sum starts with.
	smallestTerm = 1e-3
	// unscaledRange is how far below y's variance a kernel's starts, where it has no closed form.
	unscaledRange = 30
	// The noise starts above the first share of y's variance, and stays above the second. Far below that,
	// rounding swamps the likelihood.
	leastNoiseStart, noiseFloor = 1e-4, 1e-8
)

var (
	// alphaSpan runs from a wide mixture of lengthscales to nearly an RBF kernel.
	alphaSpan = starts.Span{Low: 0.3, High: 5}
	// cycleSpan is for a periodic kernel's lengthscale, from a cycle with a dozen harmonics to nearly a sine.
	cycleSpan = starts.Span{Low: 0.3, High: 3}
)

// complete makes a parameter of each argument that was left out, and lists the unknowns.
func (t *task) complete() error {
	t.Kernel = covariance.WithoutIdleFactors(t.Kernel)
	var termOf []int
	for term, k := range kernel.Terms(t.Kernel) {
		termOf, t.forms = append(termOf, slices.Repeat([]int{term}, len(covariance.Slots(k)))...), append(t.forms, formOf(k))
	}
	var errs []error
	t.Kernel = covariance.Fill(t.Kernel, func(slot covariance.Slot) graph.Expr {
		term := termOf[0]
		if termOf = termOf[1:]; !t.isUnknown(slot.Value) || slot.Value.IsZero() && slot.Argument == covariance.Variance && slot.LaterFactor {
			return slot.Value
		}
		spans, err := t.spansOf(slot)
		u := starts.Unknown{
			Param: slot.Value, Spans: spans, IsVector: len(spans) > 1 && (slot.Value.IsZero() || len(slot.Value.Shape()) > 0),
			Argument: slot.Argument, Family: slot.Type, Term: term,
		}
		bounds, beyond := starts.Union(spans), reach
		if errs = append(errs, err); !u.IsVector {
			u.Spans = []starts.Span{bounds}
		}
		if u.IsVariance() {
			beyond = varianceReach
		}
		upper := bounds.High * beyond
		if slot.Type == "periodic" && slot.Argument == covariance.Lengthscale && !u.IsVector && !slot.LaterFactor {
			upper = pureSine
		} else if u.IsVariance() && !t.Likelihood.hasNoise() {
			upper = bounds.High * linkReach
		}
		return t.addUnknown(slot.Name, u, graph.Bounds(bounds.Low/beyond, upper))
	})
	errs = append(errs, t.completeNoise())
	for _, param := range t.Search {
		if t.unknowns.Index(param) < 0 {
			p, _ := param.Param()
			errs = append(errs, fmt.Errorf("gp: %q needs a start: the data gives one only to a kernel's arguments, and to positive parameters that add to the noise", p.Name))
		}
	}
	return errors.Join(errs...)
}

// formOf is the same for two terms that could trade places. It is empty if the caller gave any argument.
func formOf(term kernel.Kernel) string {
	form := covariance.Titles(term)[0]
	for _, slot := range covariance.Slots(term) {
		if form += fmt.Sprint(slot.Columns); !slot.Value.IsZero() {
			return ""
		}
	}
	if strings.Contains(form, covariance.CustomTitle) {
		return ""
	}
	return form
}

// spansOf has one span for each column that a length or period applies to, and otherwise one.
func (t *task) spansOf(slot covariance.Slot) ([]starts.Span, error) {
	switch slot.Argument {
	case covariance.Variance:
		unit, err := t.unitVariance(slot)
		s := starts.Span{Low: t.level / unit, High: t.level / unit}
		if t.Likelihood != Gaussian { // The screening cannot scale a start to fit, so it must try several.
			s.Low, s.High = s.Low/unscaledRange, s.High*math.Sqrt(unscaledRange)
		}
		if len(t.forms) > 1 {
			s.Low = smallestTerm * t.level / unit
		}
		return []starts.Span{s}, err
	case covariance.Alpha:
		return []starts.Span{alphaSpan}, nil
	}
	var spans []starts.Span
	columns := slot.Reads(len(t.columns))
	for _, j := range columns {
		switch c := t.columns[j](); {
		case slot.Argument == covariance.Period:
			spans = append(spans, c.periodSpan())
		case slot.Type == "periodic":
			spans = append(spans, cycleSpan)
		default:
			spans = append(spans, c.lengthSpan(len(columns)))
		}
	}
	return spans, nil
}

func (t *task) isUnknown(e graph.Expr) bool { return e.IsZero() || slices.Contains(t.Search, e) }

// addUnknown makes the parameter if there is none. One that is used twice keeps its first span.
func (t *task) addUnknown(name string, u starts.Unknown, bounds graph.ParamOption) graph.Expr {
	if u.Param.IsZero() {
		u.Param = graph.NewArrayParam(name, u.Expr(u.Middle()), graph.Positive, bounds)
	}
	if t.unknowns.Index(u.Param) < 0 {
		t.unknowns = append(t.unknowns, u)
	}
	return u.Param
}

// level is the mean square that the kernel and the noise share.
func (r rows) level() float64 {
	// Residuals below 1e-14 of y are rounding. The trend then fits exactly, and any modest scale will do.
	const rounding, modest = 1e-28, 1e-8
	residuals, size := r.residuals(), floats.Dot(r.y, r.y)
	if squares := floats.Dot(residuals, residuals); squares > rounding*size {
		return squares / float64(r.count())
	}
	return cmp.Or(modest*size/float64(r.count()), 1)
}

// unitVariance is the mean variance that a slot's term of the kernel has, when that slot is 1.
// It is 1 unless the term holds a kernel that grows with x, or a variance that is given.
func (t *task) unitVariance(slot covariance.Slot) (float64, error) {
	with := func(variance float64) graph.Expr {
		return solver.MeanVariance(covariance.Fill(t.Kernel, func(other covariance.Slot) graph.Expr {
			switch {
			case other.Name == slot.Name:
				return graph.Const(variance)
			case other.Argument == covariance.Variance && !other.LaterFactor:
				return graph.Const(0)
			}
			return other.Value
		}), t.rows.X)
	}
	unit, err := with(1).Sub(with(0)).Value()
	if err != nil || !(unit.Scalar() > 0) {
		return 1, err
	}
	return unit.Scalar(), nil
}

// centre starts every unknown in the middle of its span.
func (t task) centre() start {
	s := slices.Clone(t.noiseStart)
	for _, u := range t.unknowns {
		s = append(s, u.Param.To(u.Expr(u.Middle())))
	}
	return s
}
