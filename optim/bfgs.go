package optim

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/optim/internal/curvature"
	"github.com/gradfit/gradfit/optim/internal/laplace"
	"github.com/gradfit/gradfit/optim/internal/linesearch"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// bfgs is the quasi-Newton method on a whole inverse Hessian, which starts as a measured one. A marginal
// likelihood has few parameters of very different curvatures, and each evaluation is a fit of its own.
type bfgs struct{}

func (bfgs) String() string { return "bfgs" }

func (bfgs) suits(o *Objective) bool {
	return laplace.Of(o.inner.Problem) != nil && len(o.Lower) <= objective.FewEntries && !o.inner.Problem.Kinked()
}

func (m bfgs) Start(o *Objective, _ *Point) (Stepper, error) {
	s := &bfgsStepper{o: o}
	o.hessian = &s.state.Final
	return s, o.needAllRows(m)
}

type bfgsStepper struct {
	o     *Objective
	state struct {
		Inverse []float64   // By rows. It is 0 in those that were held when it was measured.
		Held    []bool      // By a bound.
		Steps   int         // Since then.
		Final   [][]float64 // The Hessian at the minimum, for the standard errors.
	}
}

func (s *bfgsStepper) State() any { return &s.state }

func (s *bfgsStepper) Step(at *Point) (moved bool, err error) {
	var from objective.Point
	from.Set(at.inner())
	if s.state.Inverse == nil {
		_, err = curvature.MeasureScales(s.o.inner, &from)
	} else {
		moved, err = s.search(at.inner())
	}
	if !moved && err == nil {
		moved, err = s.examine(at.inner())
	}
	if moved && err == nil {
		floats.SubTo(from.X, at.X, from.X)
		floats.SubTo(from.Gradient, at.Gradient, from.Gradient)
		for i, held := range s.state.Held {
			if held {
				from.X[i], from.Gradient[i] = 0, 0
			}
		}
		inference.UpdateBFGS(s.state.Inverse, from.X, from.Gradient)
	}
	return moved, err
}

func (s *bfgsStepper) held(at *objective.Point) []bool {
	held := make([]bool, len(at.X))
	for i, g := range at.Gradient {
		held[i] = s.o.inner.Blocked(at.X, i, -g)
	}
	return held
}

// search reports false where the Hessian should be measured again: at the end, at a new bound, and when steps are slow.
func (s *bfgsStepper) search(at *objective.Point) (moved bool, err error) {
	const leastSteps, stepsPerEntry = 10, 2 // Measuring then adds a half at most.
	o, size := s.o.inner, len(at.X)
	if s.state.Steps++; s.state.Steps > leastSteps+stepsPerEntry*size || !slices.Equal(s.held(at), s.state.Held) {
		return false, nil
	}
	step := make([]float64, 0, size)
	for row := range slices.Chunk(s.state.Inverse, size) {
		step = append(step, -floats.Dot(row, at.Gradient))
	}
	if gain := -floats.Dot(step, at.Gradient) / 2; gain <= max(o.Tolerance, minimum.NoiseMargin/2*objective.Epsilon)*math.Abs(at.Loss) {
		return false, nil
	}
	return linesearch.Search(o, at, step, 1)
}

// examine measures the Hessian, and takes Newton's step or ends the fit.
func (s *bfgsStepper) examine(at *objective.Point) (moved bool, err error) {
	s.state.Inverse, s.state.Held, s.state.Steps = nil, s.held(at), 0
	model, end, err := minimum.Examine(s.o.inner, at)
	if end.Converged {
		s.state.Final = model.Hessian()
	}
	if s.o.conclude(end); err != nil || end.Ended() {
		return false, err
	}
	for i, held := range s.state.Held {
		unit := objective.Point{X: at.X, Gradient: make([]float64, len(at.X))}
		if !held {
			unit.Gradient[i] = -1
		}
		row, _ := model.Newton(&unit)
		s.state.Inverse = append(s.state.Inverse, row...)
	}
	return true, nil
}
