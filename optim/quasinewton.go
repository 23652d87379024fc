package optim

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

// quasiNewton takes gonum's L-BFGS steps in scaled coordinates, holding still
// those that a bound stops. gonum's state is private, so the points that made
// it are kept: replaying them resumes a run to the bit, and carries what was
// learnt over to another set of free coordinates.
type quasiNewton struct {
	Memory int
	Scale  []float64
	Trail  []Point // the latest points, oldest first
	Steps  int     // since the curvature was last measured

	held      []bool
	gonum     *optimize.LBFGS
	location  optimize.Location
	direction []float64
}

// step reports false when it finds no lower point, or expects to gain less than enough.
func (q *quasiNewton) step(o *Objective, at *Point, enough float64) (moved bool, err error) {
	q.Steps++
	length := q.aim(o, at)
	if len(q.Trail) > 1 {
		gain := -floats.Dot(at.Gradient, q.direction) / 2
		if gain >= 0 && gain <= enough || o.within(at.X, q.direction, epsilon) {
			return false, nil
		}
	}
	if moved, err = o.search(at, q.direction, length); moved || err != nil || len(q.Trail) == 1 {
		return moved, err
	}
	q.forget() // the memory may be what misleads
	return q.step(o, at, enough)
}

func (q *quasiNewton) forget() { q.Trail = q.Trail[:0] }

// aim sets q.direction and returns the first length to try along it.
func (q *quasiNewton) aim(o *Objective, at *Point) (length float64) {
	n := len(at.X)
	fresh := q.gonum == nil
	if fresh {
		q.gonum = &optimize.LBFGS{Store: q.Memory}
		q.location = optimize.Location{X: make([]float64, n), Gradient: make([]float64, n)}
		q.direction, q.held = make([]float64, n), make([]bool, n)
	}
	for i, g := range at.Gradient {
		if held := o.blocked(at.X, i, -g); held != q.held[i] {
			q.held[i], fresh = held, true
		}
	}
	q.remember(at)
	if last := len(q.Trail) - 1; !fresh && last > 0 && q.curvesUp(last) {
		length = q.gonum.NextDirection(q.locate(at), q.direction)
	} else {
		length = q.replay(o)
	}
	floats.Mul(q.direction, q.Scale)
	return length
}

func (q *quasiNewton) remember(at *Point) {
	var spare Point
	if len(q.Trail) > q.Memory {
		spare = q.Trail[0]
		q.Trail = slices.Delete(q.Trail, 0, 1)
	}
	spare.set(at)
	q.Trail = append(q.Trail, spare)
}

// curvesUp reports whether the step to Trail[k] saw the positive curvature that L-BFGS needs.
func (q *quasiNewton) curvesUp(k int) bool {
	from, to, sum := &q.Trail[k-1], &q.Trail[k], 0.0
	for i, held := range q.held {
		if !held {
			sum += (to.X[i] - from.X[i]) * (to.Gradient[i] - from.Gradient[i])
		}
	}
	return sum > 0
}

func (q *quasiNewton) replay(o *Objective) (length float64) {
	first := len(q.Trail) - 1
	for first > 0 && q.curvesUp(first) {
		first--
	}
	q.Trail = slices.Delete(q.Trail, 0, first)
	if len(q.Trail) == 1 {
		// Nothing is remembered, so scales are free to catch up with parameters that have outgrown them.
		for i, x := range q.Trail[0].X {
			if e := o.entries[i]; !e.param.Positive && math.Abs(x) > 10*o.Scale[i] {
				q.Scale[i] = max(q.Scale[i], math.Abs(x-e.start)/10)
			}
		}
	}
	length = q.gonum.InitDirection(q.locate(&q.Trail[0]), q.direction)
	for k := 1; k < len(q.Trail); k++ {
		length = q.gonum.NextDirection(q.locate(&q.Trail[k]), q.direction)
	}
	return length
}

// locate gives a point as gonum is to see it.
func (q *quasiNewton) locate(at *Point) *optimize.Location {
	floats.DivTo(q.location.X, at.X, q.Scale)
	floats.MulTo(q.location.Gradient, at.Gradient, q.Scale)
	for i, held := range q.held {
		if held {
			q.location.X[i], q.location.Gradient[i] = 0, 0
		}
	}
	return &q.location
}

// crawling reports whether so many steps have passed that measuring the curvature costs little beside them.
func (q *quasiNewton) crawling() bool { return q.Steps >= 50+10*min(len(q.Scale), mostSurveyed) }

// examine has the point examined, and gives all coordinates the same curvature so far as it was measured.
func (q *quasiNewton) examine(o *Objective, at *Point) (outcome, error) {
	s, end, err := o.examine(at)
	if err != nil {
		return end, err
	}
	q.forget()
	q.Steps = 0
	_, gain := s.newton(at)
	for i, unit := range s.units {
		if scale := unit * math.Sqrt(gain+s.noise); scale > 0 {
			q.Scale[i] = min(scale, o.magnitude(at.X, i))
		}
	}
	return end, nil
}
