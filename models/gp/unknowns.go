package gp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/kernel"
)

// An unknown is a parameter whose start comes from the data.
type unknown struct {
	param    graph.Expr
	spans    []span // For each entry.
	isVector bool
	argument covariance.Argument // Empty for the noise.
	family   string              // The type of its kernel.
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

// complete makes a parameter of each argument that was left out, and lists the unknowns.
func (t *task) complete() error {
	level, noiseLevel := t.rows.variances()
	scales := make([]*columnScale, t.rows.X.Shape.Cols())
	scaleOf := func(j int) *columnScale {
		if scales[j] == nil {
			scales[j] = newColumnScale(column(t.rows.X, j))
		}
		return scales[j]
	}
	given, errs := t.Kernel, []error{}
	t.Kernel = covariance.Fill(given, func(slot covariance.Slot) graph.Expr {
		if !t.isUnknown(slot.Value) || slot.Value.IsZero() && slot.Argument == covariance.Variance && slot.LaterFactor {
			return slot.Value
		}
		var columns []*columnScale
		if slot.Argument == covariance.Lengthscale || slot.Argument == covariance.Period {
			for _, j := range slot.Reads(len(scales)) {
				columns = append(columns, scaleOf(j))
			}
		}
		u := unknown{param: slot.Value, argument: slot.Argument, family: slot.Type, isVector: len(columns) > 1 && (slot.Value.IsZero() || len(slot.Value.Shape()) > 0)}
		switch slot.Argument {
		case covariance.Variance:
			unit, err := t.unitVariance(given, slot)
			u.spans, errs = []span{{low: level / unit, high: level / unit}}, append(errs, err)
			if len(kernel.Terms(given)) > 1 {
				u.spans[0].low /= 1000
			}
		case covariance.Alpha:
			u.spans = []span{{low: 0.3, high: 5}}
		case covariance.Period:
			u.spans = periodSpans(columns, t.rows.residuals())
		default:
			u.spans = lengthSpans(columns, slot.Type)
		}
		bounds := union(u.spans)
		if !u.isVector {
			u.spans = []span{bounds}
		}
		// The reach is far beyond any fit to data. It stops a parameter that does not matter from running away.
		const reach = 1e6
		if u.isVariance() {
			bounds.low, bounds.high = bounds.low/1e4, bounds.high*1e4
		}
		return t.addUnknown(slot.Name, u, graph.Bounds(bounds.low/reach, bounds.high*reach))
	})
	if t.isUnknown(t.Noise) {
		const floor = 1e-8 // Of y's variance. Far below this, rounding swamps the likelihood.
		u := unknown{param: t.Noise, spans: []span{{low: 1e-4 * noiseLevel, high: noiseLevel}}}
		t.Noise = t.addUnknown("noise", u, graph.Bounds(floor*noiseLevel, math.Inf(1)))
	}
	for _, param := range t.Search {
		if !slices.ContainsFunc(t.unknowns, func(u unknown) bool { return u.param == param }) {
			p, _ := param.Param()
			errs = append(errs, fmt.Errorf("gp: %q needs a start: the data gives one only to the noise and to a kernel's arguments", p.Name))
		}
	}
	return errors.Join(errs...)
}

func (t *task) isUnknown(e graph.Expr) bool { return e.IsZero() || slices.Contains(t.Search, e) }

// addUnknown makes the parameter if there is none. One that is used twice keeps its first span.
func (t *task) addUnknown(name string, u unknown, bounds graph.ParamOption) graph.Expr {
	if u.param.IsZero() {
		u.param = graph.NewArrayParam(name, u.expr(u.middle()), graph.Positive, bounds)
	}
	if !slices.ContainsFunc(t.unknowns, func(other unknown) bool { return other.param == u.param }) {
		t.unknowns = append(t.unknowns, u)
	}
	return u.param
}

// variances gives the mean square that the kernel and the noise share, and the most noise that is likely.
func (r rows) variances() (level, noise float64) {
	residuals := r.residuals()
	level, rounding := floats.Dot(residuals, residuals), 1e-28*floats.Dot(r.y, r.y)
	if level <= rounding { // The trend fits exactly, so any scale will do.
		level = cmp.Or(rounding*1e20, float64(r.count()))
	}
	level /= float64(r.count())
	noise = min(level, cmp.Or(stat.PopVariance(r.y, nil), level))
	if r.Weights != nil {
		noise *= stat.GeometricMean(r.Weights, nil)
	}
	return level, noise
}

// unitVariance is the mean variance that a slot's term of k has, when that slot is 1.
// It is 1 unless the term holds a kernel that grows with x, or a variance that is given.
func (t *task) unitVariance(k kernel.Kernel, slot covariance.Slot) (float64, error) {
	const mostRows = 1000
	x := takeRows(t.rows.X, evenly(t.rows.count(), mostRows)).Expr()
	with := func(variance float64) graph.Expr {
		return graph.Mean(graph.Diagonal(covariance.Fill(k, func(other covariance.Slot) graph.Expr {
			switch {
			case other.Name == slot.Name:
				return graph.Const(variance)
			case other.Argument == covariance.Variance && !other.LaterFactor:
				return graph.Const(0)
			}
			return other.Value
		}).Matrix(x, x)))
	}
	unit, err := with(1).Sub(with(0)).Value()
	if err != nil || !(unit.Scalar() > 0) {
		return 1, err
	}
	return unit.Scalar(), nil
}

// evenly picks at most count of n indices.
func evenly(n, count int) []int {
	indices := sequence(min(n, count))
	for i := range indices {
		indices[i] = i * n / len(indices)
	}
	return indices
}

// columnScale holds the lengths of one column of x. Each is 1 if the column is constant.
type columnScale struct {
	values         []float64
	gap, sd, width float64 // gap is the median step between distinct values.
}

func newColumnScale(values []float64) *columnScale {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	if sorted = slices.Compact(sorted); len(sorted) == 1 {
		return &columnScale{values, 1, 1, 1}
	}
	const mostGaps = 10_000
	var gaps []float64
	for _, i := range evenly(len(sorted)-1, mostGaps) {
		gaps = append(gaps, sorted[i+1]-sorted[i])
	}
	slices.Sort(gaps)
	width := sorted[len(sorted)-1] - sorted[0]
	// Rows that come in near-identical pairs say nothing of how far apart the pairs are.
	gap := max(gaps[len(gaps)/2], 1e-3*width/float64(len(sorted)))
	return &columnScale{values, gap, stat.PopStdDev(values, nil), width}
}

// lengthSpans runs from about the distance between neighbouring rows to beyond the width of the data.
func lengthSpans(columns []*columnScale, kernelType string) (spans []span) {
	for _, c := range columns {
		d, n := float64(len(columns)), float64(len(c.values))
		s := span{low: c.sd * min(0.2*math.Sqrt(d), 2*math.Pow(n, -1/d)), high: 5 * c.sd * math.Sqrt(d)}
		if d == 1 {
			s = span{low: c.gap, high: 2 * c.width}
		}
		if kernelType == "periodic" {
			s = span{low: 0.3, high: 3}
		}
		spans = append(spans, s)
	}
	return spans
}
