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
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/kernel"
)

// An unknown is a positive parameter whose start comes from the data.
type unknown struct {
	param    graph.Expr
	spans    []span // For each entry.
	isVector bool
	argument covariance.Argument // Empty for the noise.
	family   string              // The type of its kernel.
	term     int                 // Which term of the sum holds that; -1 for the noise.
}

type unknowns []unknown

// index is -1 for a parameter that is no unknown.
func (us unknowns) index(param graph.Expr) int {
	return slices.IndexFunc(us, func(u unknown) bool { return u.param == param })
}

// shapedTerms counts the terms that have more to learn than a variance, which adds no optima to speak of. It is at least 1.
func (us unknowns) shapedTerms() int {
	var terms []int
	for _, u := range us {
		if !u.isVariance() {
			vec.IndexOrAdd(&terms, u.term)
		}
	}
	return max(len(terms), 1)
}

func (u unknown) isNoise() bool    { return u.argument == "" }
func (u unknown) isVariance() bool { return u.isNoise() || u.argument == covariance.Variance }

// A span is where to look for a positive number: evenly in its logarithm, or among some choices.
type span struct {
	low, high float64
	choices   []float64
}

// at maps the interval from 0 to 1 onto the span. Earlier choices get more of it, about the middle.
func (s span) at(u float64) float64 {
	if s.choices != nil {
		return s.choices[min(int((2*u-1)*(2*u-1)*float64(len(s.choices))), len(s.choices)-1)]
	}
	return s.low * math.Pow(s.high/s.low, u)
}

func union(spans []span) span {
	all := spans[0]
	for _, s := range spans[1:] {
		all = span{min(all.low, s.low), max(all.high, s.high), slices.Concat(all.choices, s.choices)}
	}
	return all
}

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
	alphaSpan = span{low: 0.3, high: 5}
	// cycleSpan is for a periodic kernel's lengthscale, from a cycle with a dozen harmonics to nearly a sine.
	cycleSpan = span{low: 0.3, high: 3}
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
		u := unknown{slot.Value, spans, len(spans) > 1 && (slot.Value.IsZero() || len(slot.Value.Shape()) > 0), slot.Argument, slot.Type, term}
		bounds, beyond := union(spans), reach
		if errs = append(errs, err); !u.isVector {
			u.spans = []span{bounds}
		}
		if u.isVariance() {
			beyond = varianceReach
		}
		upper := bounds.high * beyond
		if slot.Type == "periodic" && slot.Argument == covariance.Lengthscale && !u.isVector && !slot.LaterFactor {
			upper = pureSine
		} else if u.isVariance() && !t.Likelihood.hasNoise() {
			upper = bounds.high * linkReach
		}
		return t.addUnknown(slot.Name, u, graph.Bounds(bounds.low/beyond, upper))
	})
	errs = append(errs, t.completeNoise())
	for _, param := range t.Search {
		if t.unknowns.index(param) < 0 {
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
func (t *task) spansOf(slot covariance.Slot) ([]span, error) {
	switch slot.Argument {
	case covariance.Variance:
		unit, err := t.unitVariance(slot)
		s := span{low: t.level / unit, high: t.level / unit}
		if t.Likelihood != Gaussian { // The screening cannot scale a start to fit, so it must try several.
			s.low, s.high = s.low/unscaledRange, s.high*math.Sqrt(unscaledRange)
		}
		if len(t.forms) > 1 {
			s.low = smallestTerm * t.level / unit
		}
		return []span{s}, err
	case covariance.Alpha:
		return []span{alphaSpan}, nil
	}
	var spans []span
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
func (t *task) addUnknown(name string, u unknown, bounds graph.ParamOption) graph.Expr {
	if u.param.IsZero() {
		u.param = graph.NewArrayParam(name, u.expr(u.middle()), graph.Positive, bounds)
	}
	if t.unknowns.index(u.param) < 0 {
		t.unknowns = append(t.unknowns, u)
	}
	return u.param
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
		return meanVariance(covariance.Fill(t.Kernel, func(other covariance.Slot) graph.Expr {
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
