package optim

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
)

const (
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
	Inner  Point // on the smoothed loss
	Before Point // where the unsmoothed descent stopped

	loss, slopes *graph.Binding
}

type smoothLoss struct {
	loss  graph.Expr
	kinks []graph.Kink
}

func (p *Problem) smooth() smoothLoss {
	smooth, _ := cached(p, "kinks", func() (s smoothLoss, _ error) {
		s.loss, s.kinks = graph.Smooth(p.loss)
		return s, nil
	})
	return smooth
}

func (p *Problem) kinked() bool { return len(p.smooth().kinks) > 0 }

// step returns neither a move nor an outcome if smoothing was no help. Then at is as it was found.
func (s *smoothing) step(o *Objective, at *Point, q *quasiNewton) (moved bool, end outcome, err error) {
	defer func() { o.standIn = nil }()
	if s.Stage == 0 {
		err = s.begin(o, at, q)
	} else if s.loss == nil {
		err = s.bind(o)
	}
	for err == nil && s.Stage <= mostStages && s.Inner.defined() {
		if end, err = s.descend(o, q); err != nil {
			break
		}
		at.X, at.Gradient = append(at.X[:0], s.Inner.X...), at.Gradient[:0]
		if at.Loss, err = o.loss(at.X); err != nil || !at.defined() {
			break
		}
		if end.Status == "" {
			return true, end, nil
		}
		gap, enough := math.Abs(at.Loss-s.Inner.Loss), max(exact, o.opts.Tolerance)*math.Abs(at.Loss)+epsilon*math.Abs(o.firstLoss-at.Loss)
		if gap > enough {
			err = s.nextStage(o, q, gap)
			continue
		}
		if end.Status != Converged || at.Loss > s.Before.Loss+enough+negligible*math.Abs(at.Loss) {
			break
		}
		return false, outcome{Converged, fmt.Sprintf("with its kinks smoothed, the loss has a minimum within %.2g of this one", gap)}, o.snapToZero(at)
	}
	if err != nil {
		return false, outcome{}, err
	}
	if !(at.Loss < s.Before.Loss) {
		at.set(&s.Before)
	}
	o.standIn = nil
	q.forget()
	return false, outcome{}, o.Evaluate(at)
}

// descend takes one step on the smoothed loss, or says how the stage has ended.
func (s *smoothing) descend(o *Objective, q *quasiNewton) (outcome, error) {
	o.standIn = s.loss
	if !q.crawling() {
		if moved, err := q.step(o, &s.Inner, epsilon*math.Abs(s.Inner.Loss)); moved || err != nil {
			return outcome{}, err
		}
	}
	return q.examine(o, &s.Inner)
}

// begin rounds each kink over a tenth of the usual distance to it, and over more
// if the descent stopped so close that this distance says nothing.
func (s *smoothing) begin(o *Objective, at *Point, q *quasiNewton) error {
	s.Before.set(at)
	s.Inner.set(at)
	kinks := o.problem.smooth().kinks
	offsets, err := o.bindProgram("kink offsets", ofKinks(kinks, func(k graph.Kink) graph.Expr { return k.Offset }))
	if err != nil {
		return err
	}
	s.Widths, s.Slopes = make([]float64, len(kinks)), make([]graph.Array, len(kinks))
	for _, x := range [][]float64{at.X, o.nudged(at.X, q.Scale)} {
		if _, err := o.run(offsets, x); err != nil {
			return err
		}
		for k := range kinks {
			offset := offsets.Output(k)
			s.Slopes[k] = graph.Array{Shape: slices.Clone(offset.Shape), Data: make([]float64, len(offset.Data))}
			if width := floats.Norm(offset.Data, 1) / float64(len(offset.Data)) / 10; finite(width) {
				s.Widths[k] = max(s.Widths[k], width)
			}
		}
	}
	for k := range kinks {
		s.Widths[k] = max(s.Widths[k], epsilon*epsilon)
	}
	s.Gap = math.Inf(1)
	return s.startStage(o, q)
}

// nextStage takes over the slopes, and narrows the rounding unless the gap is closing fast by itself.
func (s *smoothing) nextStage(o *Objective, q *quasiNewton, gap float64) error {
	const progress = 5
	if _, err := o.run(s.slopes, s.Inner.X); err != nil {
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

func (s *smoothing) startStage(o *Objective, q *quasiNewton) error {
	s.Stage++
	q.forget()
	q.Steps = 0
	if err := s.bind(o); err != nil {
		return err
	}
	o.standIn = s.loss
	return o.Evaluate(&s.Inner)
}

func (s *smoothing) bind(o *Objective) (err error) {
	smooth := o.problem.smooth()
	var with []graph.Assignment
	for k, kink := range smooth.kinks {
		with = append(with, kink.Width.To(graph.Const(s.Widths[k])), kink.Slope.To(s.Slopes[k].Expr()))
	}
	if s.loss != nil {
		return errors.Join(s.loss.Set(with...), s.slopes.Set(with...))
	}
	if s.loss, err = o.bindProgram("smoothed", func() []graph.Expr { return o.problem.withGradient(smooth.loss) }, with...); err != nil {
		return err
	}
	s.slopes, err = o.bindProgram("kink slopes", ofKinks(smooth.kinks, func(k graph.Kink) graph.Expr { return k.SlopeHere }), with...)
	return err
}

func ofKinks(kinks []graph.Kink, part func(graph.Kink) graph.Expr) func() []graph.Expr {
	return func() (parts []graph.Expr) {
		for _, kink := range kinks {
			parts = append(parts, part(kink))
		}
		return parts
	}
}

// snapToZero makes exact the zeros that an L1 penalty brings about, if that costs nothing.
func (o *Objective) snapToZero(at *Point) error {
	x := slices.Clone(at.X)
	for i, e := range o.entries {
		if !e.param.Positive && math.Abs(x[i]) < flat*o.Scale[i] {
			x[i] = clamp(0, o.Lower[i], o.Upper[i])
		}
	}
	return o.moveIfFree(at, x)
}

func (o *Objective) moveIfFree(at *Point, x []float64) error {
	loss, err := o.loss(x)
	if err == nil && loss <= at.Loss+exact*math.Abs(at.Loss) {
		at.X, at.Loss = x, loss
	}
	return err
}
