package lbfgs

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/gradfit/gradfit/optim/internal/linesearch"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	// The Hessian costs an evaluation for each parameter. Measuring it after ten steps for each adds
	// a tenth at most, and fifty more let any well-scaled problem end first.
	leastSteps, stepsPerEntry = 50, 10
	// outgrown is the factor by which a parameter may pass its scale before the scale follows it.
	outgrown = 10
)

// quasiNewton takes gonum's L-BFGS steps (Liu and Nocedal 1989) in scaled coordinates, holding still
// those that a bound stops. gonum's state is private, so the points that made
// it are kept: replaying them resumes a run to the bit, and carries what was
// learnt over to another set of free coordinates.
type quasiNewton struct {
	Memory  int
	Scale   []float64
	History []objective.Point // the latest points, oldest first
	Steps   int               // since the curvature was last measured

	held      []bool
	gonum     *optimize.LBFGS
	location  optimize.Location
	direction []float64
}

// step reports false when it finds no lower point, or expects to gain less than enough.
func (q *quasiNewton) step(o *objective.Objective, at *objective.Point, enough float64) (moved bool, err error) {
	q.Steps++
	length := q.chooseDirection(o, at)
	if len(q.History) > 1 {
		gain := -floats.Dot(at.Gradient, q.direction) / 2
		if gain >= 0 && gain <= enough || o.Within(at.X, q.direction, objective.Epsilon) {
			return false, nil
		}
	}
	if moved, err = linesearch.Search(o, at, q.direction, length); moved || err != nil || len(q.History) == 1 {
		return moved, err
	}
	q.forget() // the memory may be what misleads
	return q.step(o, at, enough)
}

func (q *quasiNewton) forget() { q.History = q.History[:0] }

// chooseDirection sets q.direction and returns the first length to try along it.
func (q *quasiNewton) chooseDirection(o *objective.Objective, at *objective.Point) (length float64) {
	n := len(at.X)
	fresh := q.gonum == nil
	if fresh {
		q.gonum = &optimize.LBFGS{Store: q.Memory}
		q.location = optimize.Location{X: make([]float64, n), Gradient: make([]float64, n)}
		q.direction, q.held = make([]float64, n), make([]bool, n)
	}
	for i, g := range at.Gradient {
		if held := o.Blocked(at.X, i, -g); held != q.held[i] {
			q.held[i], fresh = held, true
		}
	}
	q.remember(at)
	if last := len(q.History) - 1; !fresh && last > 0 && q.hasCurvature(last) {
		length = q.gonum.NextDirection(q.scaled(at), q.direction)
	} else {
		length = q.replay(o)
	}
	floats.Mul(q.direction, q.Scale)
	return length
}

func (q *quasiNewton) remember(at *objective.Point) {
	var spare objective.Point
	if len(q.History) > q.Memory {
		spare = q.History[0]
		q.History = slices.Delete(q.History, 0, 1)
	}
	spare.Set(at)
	q.History = append(q.History, spare)
}

// hasCurvature reports whether the step to History[k] meets the curvature condition, sᵀy > 0.
func (q *quasiNewton) hasCurvature(k int) bool {
	from, to, sum := &q.History[k-1], &q.History[k], 0.0
	for i, held := range q.held {
		if !held {
			sum += (to.X[i] - from.X[i]) * (to.Gradient[i] - from.Gradient[i])
		}
	}
	return sum > 0
}

func (q *quasiNewton) replay(o *objective.Objective) (length float64) {
	first := len(q.History) - 1
	for first > 0 && q.hasCurvature(first) {
		first--
	}
	q.History = slices.Delete(q.History, 0, first)
	if len(q.History) == 1 {
		// Nothing is remembered, so scales are free to catch up with parameters that have outgrown them.
		for i, x := range q.History[0].X {
			if e := o.Entries[i]; !e.Param.Positive && math.Abs(x) > outgrown*o.Scale[i] {
				q.Scale[i] = max(q.Scale[i], math.Abs(x-e.Start)/outgrown)
			}
		}
	}
	length = q.gonum.InitDirection(q.scaled(&q.History[0]), q.direction)
	for k := 1; k < len(q.History); k++ {
		length = q.gonum.NextDirection(q.scaled(&q.History[k]), q.direction)
	}
	return length
}

// scaled gives a point as gonum is to see it.
func (q *quasiNewton) scaled(at *objective.Point) *optimize.Location {
	floats.DivTo(q.location.X, at.X, q.Scale)
	floats.MulTo(q.location.Gradient, at.Gradient, q.Scale)
	for i, held := range q.held {
		if held {
			q.location.X[i], q.location.Gradient[i] = 0, 0
		}
	}
	return &q.location
}

// slow reports whether so many steps have passed that measuring the curvature costs little beside them.
func (q *quasiNewton) slow() bool {
	return q.Steps >= leastSteps+stepsPerEntry*min(len(q.Scale), minimum.MostDense)
}

// examine has the point examined, and takes the Hessian's diagonal as the new scales: a Jacobi preconditioner.
func (q *quasiNewton) examine(o *objective.Objective, at *objective.Point) (objective.Verdict, error) {
	model, end, err := minimum.Examine(o, at)
	if err != nil {
		return end, err
	}
	q.forget()
	q.Steps = 0
	_, gain := model.Newton(at)
	for i, unit := range model.Units {
		if scale := unit * math.Sqrt(gain+model.Noise); scale > 0 {
			q.Scale[i] = min(scale, o.Magnitude(at.X, i))
		}
	}
	return end, nil
}
