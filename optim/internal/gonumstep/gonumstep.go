// Package gonumstep drives one of gonum's methods a step at a time. It speaks the protocol of
// optimize.Method itself, so that the loss is evaluated on the caller's goroutine.
package gonumstep

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/gradfit/gradfit/optim/internal/curvature"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	// A run ends after this many evaluations without a gain, and this many more for each
	// parameter. Methods without gradients never end by themselves.
	patience, patiencePerEntry = 200, 50
	// After a run without a gain the next sees units this much smaller, down to a millionth of the scales.
	shrinkage, leastRadius = 0.01, 1e-7
	// wall is the rise, in units of the first slope, that stands for an undefined loss, since line searches interpolate.
	wall = 1e3
)

// A Stepper is a series of runs, each from the best point so far.
type Stepper struct {
	o      *objective.Objective
	method func() optimize.Method
	uses   optimize.Available
	source rand.Source
	scale  []float64
	radius float64

	run   *run // nil between runs
	trial objective.Point
}

// A run is one of gonum's, in the coordinates that no bound holds at its origin.
type run struct {
	operations, results chan optimize.Task
	done                chan error // gives a panic, and is closed when the method has returned
	panicked            error

	origin objective.Point
	free   []int
	unit   float64 // of the loss
	waited int     // evaluations since the last gain
}

// Start evaluates at, without a gradient if the loss has none.
func Start(o *objective.Objective, at *objective.Point, method func() optimize.Method, seed uint64) (_ *Stepper, err error) {
	s := &Stepper{o: o, method: method, source: rand.NewPCG(seed, 0), scale: o.Scale, radius: 1}
	if s.uses, err = method().Uses(optimize.Available{Grad: true, Hess: true}); err != nil {
		return nil, fmt.Errorf("optim: %w", err)
	}
	if !o.Differentiable() && !s.uses.Grad {
		at.Loss, err = o.Loss(at.X)
		return s, err
	}
	if err = o.Evaluate(at); err == nil && at.Defined() {
		s.scale, err = curvature.MeasureScales(o, at)
	}
	return s, err
}

// Step moves at to the method's next iterate that is lower.
func (s *Stepper) Step(at *objective.Point) (moved bool, err error) {
	for s.radius > leastRadius {
		if s.run == nil && !s.begin(at) {
			return false, nil
		}
		r := s.run
		if moved, err = s.advance(at); moved || err != nil {
			return moved, err
		}
		if s.Stop(); r.panicked != nil {
			return false, r.panicked
		}
		if !(at.Loss < r.origin.Loss-objective.Negligible*math.Abs(at.Loss)) {
			s.radius *= shrinkage
		}
	}
	return s.stepOntoBounds(at)
}

// stepOntoBounds ends a random search that has come within rounding of a bound, but has no way to hit it.
func (s *Stepper) stepOntoBounds(at *objective.Point) (moved bool, err error) {
	x := slices.Clone(at.X)
	for i := range x {
		for _, bound := range []float64{s.o.Lower[i], s.o.Upper[i]} {
			if math.Abs(x[i]-bound) < minimum.Flat*s.o.Magnitude(x, i) {
				x[i] = bound
			}
		}
	}
	loss, err := s.o.Loss(x)
	if moved = err == nil && loss < at.Loss; moved {
		*at = objective.Point{X: x, Loss: loss}
		s.radius = shrinkage
		if s.uses.Grad {
			err = s.o.Evaluate(at)
		}
	}
	return moved, err
}

// begin reports false if there is nothing to move.
func (s *Stepper) begin(at *objective.Point) bool {
	r := &run{operations: make(chan optimize.Task), results: make(chan optimize.Task, 1), done: make(chan error, 1)}
	r.origin.Set(at)
	for i := range at.X {
		if s.uses.Grad && s.o.Blocked(at.X, i, -at.Gradient[i]) || s.o.Lower[i] == s.o.Upper[i] {
			continue
		}
		if r.free = append(r.free, i); s.uses.Grad {
			r.unit = max(r.unit, math.Abs(at.Gradient[i])*s.length(r, i))
		}
	}
	if len(r.free) == 0 {
		return false
	}
	r.unit = cmp.Or(r.unit, 1)
	method := s.method()
	if cma, ok := method.(*optimize.CmaEsChol); ok && cma.Src == nil {
		cma.Src = s.source
	}
	operations := r.operations
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				r.done <- fmt.Errorf("optim: gonum's method failed: %v", cause)
			}
			close(r.done)
		}()
		method.Init(len(r.free), 1)
		method.Run(operations, r.results, []optimize.Task{{Location: &optimize.Location{X: make([]float64, len(r.free))}}})
	}()
	s.run = r
	return true
}

// length is the unit of coordinate i in a run.
func (s *Stepper) length(r *run, i int) float64 {
	return s.radius * max(cmp.Or(s.scale[i], 1), math.Abs(r.origin.X[i]-s.o.Entries[i].Origin())/2)
}

// next reports false once the method has returned.
func (r *run) next() (task optimize.Task, ok bool) {
	select {
	case task, ok = <-r.operations:
	case r.panicked = <-r.done:
	}
	return task, ok
}

// advance serves the method until it has a lower iterate. It reports false if the run ends first.
func (s *Stepper) advance(at *objective.Point) (moved bool, err error) {
	r := s.run
	for r.waited < patience+patiencePerEntry*len(r.free) {
		task, ok := r.next()
		if !ok || task.Op == optimize.MethodDone {
			return false, nil
		}
		switch task.Op {
		case optimize.NoOperation:
		case optimize.MajorIteration:
			moved, err = s.accept(at, task.Location)
		default:
			r.waited++
			err = s.evaluate(task.Op, task.Location)
		}
		if err != nil {
			return false, err
		}
		if r.results <- task; moved {
			return true, nil
		}
	}
	return false, nil
}

// accept moves at to an iterate if that is lower. One that meets a bound ends a run that uses gradients.
func (s *Stepper) accept(at *objective.Point, iterate *optimize.Location) (moved bool, err error) {
	r := s.run
	if !(iterate.F*r.unit < at.Loss+objective.Negligible*math.Abs(at.Loss)) {
		return false, nil
	}
	outside, err := s.visit(iterate.X)
	if err != nil || !(s.trial.Loss < at.Loss) {
		return false, err
	}
	at.Set(&s.trial)
	if r.waited = 0; outside > 0 && s.uses.Grad {
		r.waited = math.MaxInt
	}
	return true, nil
}

// visit makes s.trial the point at z, and gives the squared distance by which bounds held it back.
func (s *Stepper) visit(z []float64) (outside float64, err error) {
	r, x := s.run, slices.Clone(s.run.origin.X)
	for k, i := range r.free {
		wanted := x[i] + z[k]*s.length(r, i)
		x[i] = objective.Clamp(wanted, s.o.Lower[i], s.o.Upper[i])
		outside += math.Pow(s.radius*(wanted-x[i])/s.length(r, i), 2)
	}
	if slices.Equal(x, s.trial.X) {
		return outside, nil
	}
	if s.trial.X = x; s.uses.Grad {
		return outside, s.o.Evaluate(&s.trial)
	}
	s.trial.Loss, err = s.o.Loss(x)
	return outside, err
}

func (s *Stepper) evaluate(op optimize.Operation, at *optimize.Location) error {
	r := s.run
	outside, err := s.visit(at.X)
	if err != nil {
		return err
	}
	if at.F = s.trial.Loss / r.unit; !s.uses.Grad {
		at.F += outside * math.Abs(r.origin.Loss) // or else a search could lose itself on the level ground outside
		return nil
	}
	if !s.trial.Defined() {
		at.F = r.origin.Loss/r.unit + wall
	}
	at.Gradient = slices.Grow(at.Gradient[:0], len(r.free))[:len(r.free)]
	clear(at.Gradient)
	for k, i := range r.free {
		if s.trial.Defined() && !s.o.Blocked(s.trial.X, i, -s.trial.Gradient[i]) {
			at.Gradient[k] = s.trial.Gradient[i] * s.length(r, i) / r.unit
		}
	}
	if op&optimize.HessEvaluation == 0 {
		return nil
	}
	at.Hessian = mat.NewSymDense(len(r.free), nil)
	for k, i := range r.free {
		axis := make([]float64, len(s.trial.X))
		axis[i] = s.o.Magnitude(s.trial.X, i)
		b, err := curvature.Along(s.o, &s.trial, axis)
		if err != nil {
			return err
		}
		for l, j := range r.free[:k+1] {
			at.Hessian.SetSym(k, l, b.Change[j]/axis[i]*s.length(r, i)*s.length(r, j)/r.unit)
		}
	}
	return nil
}

// Stop ends the present run, and waits for its goroutine.
func (s *Stepper) Stop() {
	r := s.run
	if s.run = nil; r == nil {
		return
	}
	// The method may have sent a task that is not yet taken, or be waiting for a result.
	for posted := false; ; {
		results := r.results
		if posted {
			results = nil
		}
		select {
		case results <- optimize.Task{Op: optimize.PostIteration}:
			posted = true
			close(r.results)
		case _, ok := <-r.operations:
			if !ok {
				r.operations = nil
			}
		case err := <-r.done:
			r.panicked = cmp.Or(r.panicked, err)
			return
		}
	}
}
