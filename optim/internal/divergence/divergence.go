// Package divergence tests whether a point where the loss has stopped falling is on the way to
// infinity, as under separation, or on a plateau.
//
// The mark of the first is a direction of recession: going on along it costs nothing, while going back does.
// That tells it from a minimum, where both cost, and from a redundancy, where neither does.
package divergence

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	// farShare is the share of its size that a coordinate must move along a direction, to count as part of it.
	farShare = 0.05
	// A change is clear if it is this many times what counts as none.
	clearFactor = 100
	// underflowing is a loss so small that lowering it further means nothing.
	underflowing = 1e-150
)

// A Finding says why a point is no minimum. It is zero if the point may be one.
type Finding struct {
	Lower    *objective.Point // A clearly lower point that the test came upon.
	InValley bool             // That point is on the floor of a valley too narrow for a method to follow.
	Entries  []int            // On their way to infinity, each in the direction of its sign in Signs.
	Signs    []float64
	Plateau  []int // Without effect here, but not everywhere.
}

// A Refit minimises the loss from x, with coordinate pinned held there: it gives a point of the profile.
type Refit func(x []float64, pinned int) (*objective.Point, error)

type test struct {
	o           *objective.Objective
	at          *objective.Point
	idle        []int
	refit       Refit
	resumable   bool    // A fit that has not converged has no use for a lower point, only for a cause.
	same, clear float64 // changes in the loss that count as none, and as clear
	highest     float64 // the loss at the start, or a higher one that was seen
	err         error   // the first; every later evaluation is undefined
}

// Find looks along the directions in which the verdict found the loss flat, and along the way
// that the fit has come since settled, where it last gained much. With neither it evaluates nothing.
func Find(o *objective.Objective, at *objective.Point, verdict objective.Verdict, settled []float64, refit Refit) (Finding, error) {
	t := &test{o: o, at: at, idle: verdict.Idle, refit: refit, resumable: verdict.Converged, highest: o.FirstLoss}
	t.same = max(objective.Negligible*math.Abs(at.Loss), minimum.NoiseMargin*verdict.Noise)
	if t.clear = clearFactor * t.same; math.Abs(at.Loss) <= t.clear {
		t.clear *= clearFactor * clearFactor // At a perfect fit the loss is the square of the rounding.
	}
	looks := []func() Finding{func() Finding { return t.eachRunaway(verdict.Converged) }, t.vanished}
	if !verdict.Isolated {
		looks = append([]func() Finding{
			func() Finding { return t.along(verdict.Flat) },
			t.eachIdle,
			func() Finding { return t.along(floats.SubTo(make([]float64, len(settled)), at.X, settled)) },
		}, looks...)
		looks = append(looks, func() Finding { return t.eachValley(verdict.Valleys) })
	}
	for _, look := range looks {
		if f := look(); f.Entries != nil || f.Plateau != nil || f.Lower != nil || t.err != nil {
			return f, t.err
		}
	}
	return Finding{}, nil
}

// along tests a direction. The way out may bend, so where a straight step fails the other parameters are refitted.
func (t *test) along(direction []float64) Finding {
	lead := t.lead(direction)
	if lead < 0 {
		return Finding{}
	}
	floats.Scale(t.doubling(lead)/math.Abs(direction[lead]), direction)
	if finding, isLevel := t.ray(direction, lead); isLevel {
		return finding
	}
	beyond := t.profile(t.outwards(direction), lead)
	if !t.level(beyond) {
		return Finding{}
	}
	if t.clearlyLower(beyond) {
		return Finding{Lower: beyond}
	}
	floats.SubTo(direction, beyond.X, t.at.X)
	if finding, isLevel := t.ray(direction, lead); isLevel {
		return finding
	}
	for _, back := range inwardShares {
		within := t.profile(t.inwards(direction, lead, back), lead)
		if t.clearlyLower(within) {
			return Finding{Lower: within}
		}
		// A tail levels off. A fit that has only stopped short gains about as much ahead as it loses behind.
		if within.Loss > t.at.Loss+max(t.clear, 2*(t.at.Loss-beyond.Loss)) {
			if !within.Defined() || t.meetsBound(within.X) || t.levelBeyondKink(t.inwards(direction, lead, 1)) {
				break
			}
			return t.diverging(direction, lead)
		}
	}
	return Finding{}
}

// inwardShares are the shares of the way back that are tried. Rounding may have let a parameter run on far past any effect.
var inwardShares = []float64{0.5, 0.9, 0.999, 0.999999}

// ray tests a straight line, and reports whether the loss is level along it.
func (t *test) ray(direction []float64, lead int) (_ Finding, isLevel bool) {
	beyond := t.evaluate(t.moved(direction, 2)) // past the refitted point, if the direction comes from one
	if !t.level(beyond) {
		return Finding{}, false
	}
	if t.clearlyLower(beyond) {
		return Finding{Lower: beyond}, true
	}
	for _, back := range inwardShares {
		within := t.evaluate(t.inwards(direction, lead, back))
		if t.clearlyLower(within) {
			return Finding{Lower: within}, true
		}
		if within.Loss > t.at.Loss+t.clear {
			if t.meetsBound(within.X) || t.levelBeyondKink(t.inwards(direction, lead, 1)) {
				break
			}
			return t.diverging(direction, lead), true
		}
	}
	return Finding{}, true
}

// level reports whether a point further out is no higher. If the fit cannot go on from there, a point that is
// much lower only shows that it stopped short, unless the loss has all but vanished.
func (t *test) level(p *objective.Point) bool {
	const stoppedShort = 1e-3
	size := max(math.Abs(t.at.Loss), objective.Negligible*(t.highest-t.at.Loss))
	return p.Loss <= t.at.Loss+t.same && (t.resumable || p.Loss >= t.at.Loss-stoppedShort*size)
}

// clearlyLower is false for a loss that is only creeping down to its limit, which may be zero.
func (t *test) clearlyLower(p *objective.Point) bool {
	gain, size := t.at.Loss-p.Loss, math.Abs(t.at.Loss)
	return t.resumable && gain > max(t.clear, max(minimum.Flat, t.o.Tolerance)*size, underflowing)
}

// share is how far direction takes coordinate i towards infinity, relative to its size.
func (t *test) share(direction []float64, i int) float64 {
	d, param := direction[i], t.o.Entries[i].Param
	open := d > 0 && math.IsInf(param.Upper, 1) || d < 0 && math.IsInf(param.Lower, -1) && !param.Positive
	if !open || d*t.at.X[i] <= 0 {
		return 0
	}
	if param.Positive {
		return d
	}
	return math.Abs(d) / t.o.Magnitude(t.at.X, i)
}

// lead is the coordinate that direction takes furthest towards infinity, or -1 if it takes none far.
func (t *test) lead(direction []float64) int {
	lead, most := -1, farShare
	for i := range direction {
		if share := t.share(direction, i); share > most {
			lead, most = i, share
		}
	}
	return lead
}

// doubling is how far coordinate i must move to double its parameter.
func (t *test) doubling(i int) float64 {
	if t.o.Entries[i].Param.Positive {
		return math.Ln2
	}
	return math.Abs(t.at.X[i])
}

// inwards goes back along direction, until the leading coordinate has gone that share of the way to zero.
func (t *test) inwards(direction []float64, lead int, share float64) []float64 {
	return t.moved(direction, -share*t.at.X[lead]/direction[lead])
}

func (t *test) moved(direction []float64, step float64) []float64 {
	x := make([]float64, len(direction))
	t.o.Move(x, t.at.X, step, direction)
	return x
}

// outwards is a step along direction, but a parameter that shrinks does so in inverse proportion, as where a product is held.
func (t *test) outwards(direction []float64) []float64 {
	x := t.moved(direction, 1)
	for i, d := range direction {
		if from := t.at.X[i]; d*from < 0 && !t.o.Entries[i].Param.Positive {
			x[i] = objective.Clamp(from/(1-d/from), t.o.Lower[i], t.o.Upper[i])
		}
	}
	return x
}

func (t *test) evaluate(x []float64) *objective.Point {
	p := &objective.Point{X: x}
	if t.err == nil {
		t.err = t.o.Evaluate(p)
	}
	if t.err != nil {
		p.Loss = math.Inf(1)
	}
	return p
}

func (t *test) profile(x []float64, pinned int) (p *objective.Point) {
	if t.err == nil {
		p, t.err = t.refit(x, pinned)
	}
	if t.err != nil {
		return &objective.Point{X: x, Loss: math.Inf(1)}
	}
	return p
}

// diverging lists the coordinates that direction takes far, but not those that only ride along because they have no effect.
func (t *test) diverging(direction []float64, lead int) (f Finding) {
	least := farShare * t.share(direction, lead)
	for i, d := range direction {
		if t.share(direction, i) <= least {
			continue
		}
		if slices.Contains(t.idle, i) {
			x := slices.Clone(t.at.X)
			if x[i] = objective.Clamp(0, t.o.Lower[i], t.o.Upper[i]); t.evaluate(x).Loss <= t.at.Loss+t.same {
				continue
			}
		}
		f.Entries, f.Signs = append(f.Entries, i), append(f.Signs, math.Copysign(1, d))
	}
	return f
}

// meetsBound reports whether x is on a bound that the point is not on. The loss may then have risen only for that.
func (t *test) meetsBound(x []float64) bool {
	for i, v := range x {
		if v != t.at.X[i] && (v <= t.o.Lower[i] || v >= t.o.Upper[i]) {
			return true
		}
	}
	return false
}

// levelBeyondKink reports whether the loss, on the way from x to the point, reaches its minimum at a
// kink, as the hinge loss does. Near such a kink it is a low power of the distance, so it is
// spent within a few of its decay lengths, where an exponential tail is not.
func (t *test) levelBeyondKink(x []float64) bool {
	if !t.o.Problem.Kinked() && !t.o.Problem.Hinged {
		return false
	}
	const (
		bisections, band = 40, 10 // to find a point with a rise from low to band times that
		decayLengths     = 4
		leastLeft        = 1e-3 // of that rise, where an exponential leaves e⁻⁴
	)
	direction := floats.SubTo(make([]float64, len(x)), x, t.at.X)
	whole := t.evaluate(x).Loss - t.at.Loss
	low := min(max(minimum.Flat*minimum.Flat*whole, math.Abs(t.at.Loss)*minimum.Flat/leastLeft), whole/band)
	near, far := 0.0, 1.0
	for range bisections {
		step := (near + far) / 2
		p := t.evaluate(t.moved(direction, step))
		switch rise := p.Loss - t.at.Loss; {
		case rise < low:
			near = step
		case rise > band*low || !p.Defined():
			far = step
		default:
			step -= decayLengths * rise / floats.Dot(p.Gradient, direction)
			return !(t.evaluate(t.moved(direction, max(step, 0))).Loss-t.at.Loss > leastLeft*rise)
		}
	}
	return true // it jumps
}
