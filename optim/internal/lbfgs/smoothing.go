package lbfgs

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/minimum"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	// mostStages is ample: a stage narrows the gap or the rounding fivefold, and 23 such span all digits.
	mostStages = 60
	// exact is the share of the loss by which a smoothed minimum may differ from the true loss.
	exact = 1e-12
)

// smoothing is the method of multipliers. Each stage minimises the loss with its
// kinks rounded off, then shifts each rounding so that the slope just found lies
// at the kink itself. The stages converge without the rounding having to vanish.
// For a convex loss a smoothed minimum is a lower bound, so the gap to the true
// loss limits what is left to gain.
type smoothing struct {
	Widths []float64
	Slopes []graph.Array
	Stage  int
	Gap    float64
	Inner  objective.Point // on the smoothed loss
	Before objective.Point // where the unsmoothed descent stopped

	loss, slopes *graph.Binding
}

// step returns neither a move nor an outcome if smoothing was no help. Then at is as it was found.
func (s *smoothing) step(o *objective.Objective, at *objective.Point, q *quasiNewton) (moved bool, end objective.Verdict, err error) {
	defer func() { o.Surrogate = nil }()
	if s.Stage == 0 {
		err = s.begin(o, at, q)
	} else if s.loss == nil {
		err = s.bind(o)
	}
	for err == nil && s.Stage <= mostStages && s.Inner.Defined() {
		if end, err = s.descend(o, q); err != nil {
			break
		}
		at.X, at.Gradient = append(at.X[:0], s.Inner.X...), at.Gradient[:0]
		if at.Loss, err = o.Loss(at.X); err != nil || !at.Defined() {
			break
		}
		if !end.Ended() {
			return true, end, nil
		}
		gap, enough := math.Abs(at.Loss-s.Inner.Loss), max(exact, o.Tolerance)*math.Abs(at.Loss)+objective.Epsilon*math.Abs(o.FirstLoss-at.Loss)
		if gap > enough {
			err = s.nextStage(o, q, gap)
			continue
		}
		if !end.Converged || at.Loss > s.Before.Loss+enough+objective.Negligible*math.Abs(at.Loss) {
			break
		}
		// The flat directions go with the verdict, since the way to infinity may be among them.
		end.Certified, end.Isolated = true, false
		end.Reason = fmt.Sprintf("with its kinks smoothed, the loss has a minimum within %.2g of this one", gap)
		return false, end, snapToZero(o, at)
	}
	if err != nil {
		return false, objective.Verdict{}, err
	}
	if !(at.Loss < s.Before.Loss) {
		at.Set(&s.Before)
	}
	o.Surrogate = nil
	q.forget()
	return false, objective.Verdict{}, o.Evaluate(at)
}

// descend takes one step on the smoothed loss, or says how the stage has ended.
func (s *smoothing) descend(o *objective.Objective, q *quasiNewton) (objective.Verdict, error) {
	o.Surrogate = s.loss
	if !q.slow() {
		if moved, err := q.step(o, &s.Inner, objective.Epsilon*math.Abs(s.Inner.Loss)); moved || err != nil {
			return objective.Verdict{}, err
		}
	}
	return q.examine(o, &s.Inner)
}

// begin rounds each kink over a tenth of the usual distance to it, and over more
// if the descent stopped so close that this distance says nothing.
func (s *smoothing) begin(o *objective.Objective, at *objective.Point, q *quasiNewton) error {
	s.Before.Set(at)
	s.Inner.Set(at)
	kinks := o.Problem.Smoothed().Kinks
	offsets, err := o.BindProgram("kink offsets", ofKinks(kinks, func(k analysis.Kink) graph.Expr { return k.Offset }))
	if err != nil {
		return err
	}
	s.Widths, s.Slopes = make([]float64, len(kinks)), make([]graph.Array, len(kinks))
	for _, x := range [][]float64{at.X, o.Nudged(at.X, q.Scale)} {
		if _, err := o.Run(offsets, x); err != nil {
			return err
		}
		for k := range kinks {
			offset := offsets.Output(k)
			s.Slopes[k] = graph.Array{Shape: slices.Clone(offset.Shape), Data: make([]float64, len(offset.Data))}
			if width := floats.Norm(offset.Data, 1) / float64(len(offset.Data)) / 10; vec.Finite(width) {
				s.Widths[k] = max(s.Widths[k], width)
			}
		}
	}
	for k := range kinks {
		s.Widths[k] = max(s.Widths[k], objective.Epsilon*objective.Epsilon)
	}
	s.Gap = math.Inf(1)
	return s.startStage(o, q)
}

// nextStage takes over the slopes, and narrows the rounding unless the gap is closing fast by itself.
func (s *smoothing) nextStage(o *objective.Objective, q *quasiNewton, gap float64) error {
	const progress = 5 // near the factor of 4 that is usual for this method
	if _, err := o.Run(s.slopes, s.Inner.X); err != nil {
		return err
	}
	for k := range s.Slopes {
		s.Slopes[k].Data = slices.Clone(s.slopes.Output(k).Data)
		if gap > s.Gap/progress {
			s.Widths[k] /= progress
		}
	}
	s.Gap = gap
	return s.startStage(o, q)
}

func (s *smoothing) startStage(o *objective.Objective, q *quasiNewton) error {
	s.Stage++
	q.forget()
	q.Steps = 0
	if err := s.bind(o); err != nil {
		return err
	}
	o.Surrogate = s.loss
	return o.Evaluate(&s.Inner)
}

func (s *smoothing) bind(o *objective.Objective) (err error) {
	smooth := o.Problem.Smoothed()
	var with []graph.Assignment
	for k, kink := range smooth.Kinks {
		with = append(with, kink.Width.To(graph.Const(s.Widths[k])), kink.Slope.To(s.Slopes[k].Expr()))
	}
	if s.loss != nil {
		return errors.Join(s.loss.Set(with...), s.slopes.Set(with...))
	}
	if s.loss, err = o.BindProgram("smoothed", func() []graph.Expr { return o.Problem.WithGradient(smooth.Loss) }, with...); err != nil {
		return err
	}
	s.slopes, err = o.BindProgram("kink slopes", ofKinks(smooth.Kinks, func(k analysis.Kink) graph.Expr { return k.SlopeHere }), with...)
	return err
}

func ofKinks(kinks []analysis.Kink, part func(analysis.Kink) graph.Expr) func() []graph.Expr {
	return func() (parts []graph.Expr) {
		for _, kink := range kinks {
			parts = append(parts, part(kink))
		}
		return parts
	}
}

// snapToZero makes exact the zeros that an L1 penalty brings about, if that costs nothing.
func snapToZero(o *objective.Objective, at *objective.Point) error {
	x := slices.Clone(at.X)
	for i, e := range o.Entries {
		if !e.Param.Positive && math.Abs(x[i]) < minimum.Flat*o.Scale[i] {
			x[i] = objective.Clamp(0, o.Lower[i], o.Upper[i])
		}
	}
	return moveIfFree(o, at, x)
}

func moveIfFree(o *objective.Objective, at *objective.Point, x []float64) error {
	binding, err := o.GradientBinding() // It is compiled already, and the loss alone is not.
	if err != nil {
		return err
	}
	loss, err := o.Run(binding, x)
	if err == nil && loss <= at.Loss+exact*math.Abs(at.Loss) {
		at.X, at.Loss = x, loss
	}
	return err
}
