package divergence

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// mostIdle limits the cost where many parameters have no effect, as when few levels of a factor occur.
const mostIdle = 16

// eachIdle moves each coordinate that has no effect here, by ever more. One
// that has none anywhere is merely not determined, which is no fault of the fit.
func (t *test) eachIdle() (f Finding) {
	for _, i := range t.idle[:min(len(t.idle), mostIdle)] {
		down, up := t.scan(i, -1), t.scan(i, 1)
		param := t.o.Entries[i].Param
		switch {
		case down.lower != nil || up.lower != nil:
			return Finding{Lower: cmp.Or(down.lower, up.lower)}
		case down.atOnce && up.atOnce || down.kink || up.kink:
		case down.changes && up.changes:
			f.Plateau = append(f.Plateau, i)
		case down.changes && math.IsInf(param.Upper, 1):
			f.Entries, f.Signs = append(f.Entries, i), append(f.Signs, 1)
		case up.changes && math.IsInf(param.Lower, -1) && !param.Positive:
			f.Entries, f.Signs = append(f.Entries, i), append(f.Signs, -1)
		}
	}
	return f
}

// eachRunaway is for a positive parameter that has grown until the loss is lost in rounding, as the difference of
// two log gammas is for many degrees of freedom. What lies further out cannot be seen, but that it is level within can.
func (t *test) eachRunaway(converged bool) (f Finding) {
	grown, tenfold := math.Log(1e5), math.Log(10)
	for i, e := range t.o.Entries {
		if !e.Param.Positive || t.at.X[i] < grown || !math.IsInf(e.Param.Upper, 1) {
			continue
		}
		rise := func(back float64) float64 {
			x := slices.Clone(t.at.X)
			x[i] -= back
			return (t.evaluate(x).Loss - t.at.Loss) / math.Abs(t.at.Loss)
		}
		// A tail that falls as 1/x is ten times as high a tenth of the way out, and no higher twice as far.
		within := rise(tenfold)
		level := (within <= minimum.Flat || within <= 10*minimum.Flat && rise(-math.Ln2) <= minimum.Flat) && rise(t.at.X[i]) > clearFactor*minimum.Flat
		if level || !converged && t.at.X[i] > 2*grown {
			f.Entries, f.Signs = append(f.Entries, i), append(f.Signs, 1)
		}
	}
	return f
}

// A side is what the loss does to one side of a point.
type side struct {
	changes bool
	atOnce  bool // at the first move
	kink    bool // only beyond a kink
	lower   *objective.Point
}

func (t *test) scan(i int, sign float64) (s side) {
	for k, value := range t.probes(i, sign) {
		x := slices.Clone(t.at.X)
		x[i] = objective.Clamp(value, t.o.Lower[i], t.o.Upper[i])
		p := t.evaluate(x)
		switch {
		case t.clearlyLower(p):
			return side{lower: p}
		case p.Defined() && p.Loss > t.at.Loss+t.clear:
			return side{changes: true, atOnce: k == 0, kink: t.levelBeyondKink(x)}
		case !p.Defined() || x[i] != value:
			return side{atOnce: k == 0}
		}
	}
	return side{}
}

// probes lists values of coordinate i to one side, nearest first, over many orders of magnitude.
func (t *test) probes(i int, sign float64) (values []float64) {
	x := t.at.X[i]
	if t.o.Entries[i].Param.Positive {
		for _, step := range []float64{1, 2, 4, 7, 11, 16, 25, 40, 40 + math.Abs(x)} {
			values = append(values, x+sign*step)
		}
		return values
	}
	size := t.o.Magnitude(t.at.X, i)
	if sign*x < 0 && math.Abs(x) > size/2 {
		for _, share := range []float64{0.5, 0.1, 1e-2, 1e-3, 1e-4, 1e-6, 1e-9, 1e-12} {
			values = append(values, x*share)
		}
	}
	for _, step := range []float64{0.5, 2, 10, 100, 1e4, 1e6, 1e9} {
		if len(values) == 0 || step > 1 {
			values = append(values, x+sign*step*size)
		}
	}
	return values
}

// vanished is for a fit that gave up because its probabilities round to 0 and 1, which leaves no trace of where it
// was heading. Its loss is then as nothing beside that near the origin, and the way out is straight from there.
func (t *test) vanished() Finding {
	direction := slices.Clone(t.at.X)
	lead := t.lead(direction)
	if t.resumable || lead < 0 || t.at.Loss < 0 {
		return Finding{}
	}
	const nearOrigin = 0.999
	within := t.evaluate(t.inwards(direction, lead, nearOrigin))
	if !within.Defined() || t.at.Loss >= objective.Negligible*within.Loss {
		return Finding{}
	}
	t.highest = max(t.highest, within.Loss)
	finding, _ := t.ray(direction, lead)
	return finding
}
