package optim

import (
	"cmp"
	"errors"
	"math"

	"github.com/gradfit/gradfit/internal/simd"
)

// Adam (Kingma and Ba 2015) suits minibatches and large networks. With a Rate
// its steps are PyTorch's. It keeps three floats of state per parameter.
type Adam struct {
	// Rate is the step size, in the parameters' own units. Zero means steps in
	// proportion to each parameter's scale, which shrink as the fit settles.
	Rate float64
	// Beta1 and Beta2 are the decay of the mean gradient and of the mean square. Zero means 0.9 and 0.999.
	Beta1, Beta2 float64
	// Epsilon is added to the root mean square. Zero means 1e-8.
	Epsilon float64
	// WeightDecay times a parameter is added to its gradient or, if Decoupled, to its step. That is AdamW.
	WeightDecay float64
	Decoupled   bool
	// AMSGrad divides by the largest mean square so far.
	AMSGrad  bool
	Schedule Schedule // Nil means none.
	Clip     float64  // A longer gradient is cut to this Euclidean length. Zero means no limit.
}

func (m Adam) String() string {
	switch {
	case m.Decoupled:
		return "adamw"
	case m.AMSGrad:
		return "amsgrad"
	}
	return "adam"
}

// Start implements [Method].
func (m Adam) Start(o *Objective, _ *Point) (Stepper, error) {
	if err := errors.Join(fraction("Adam.Beta1", m.Beta1), fraction("Adam.Beta2", m.Beta2), notNegative("Adam.Epsilon", m.Epsilon)); err != nil {
		return nil, err
	}
	d := &descent{rate: m.Rate, decay: m.WeightDecay, decoupled: m.Decoupled, clip: m.Clip, schedule: m.Schedule}
	m.Beta1, m.Beta2, m.Epsilon = cmp.Or(m.Beta1, 0.9), cmp.Or(m.Beta2, 0.999), cmp.Or(m.Epsilon, 1e-8)
	m.Schedule = nil
	return d.start(o, m)
}

func (m Adam) steer(s *moments, gradient []float64) {
	meanShare := 1 - math.Pow(m.Beta1, float64(s.Count))
	rootShare := math.Sqrt(1 - math.Pow(m.Beta2, float64(s.Count)))
	number := func(v float64) []float64 { return []float64{v} }
	simd.Mul(s.Mean, s.Mean, number(m.Beta1))
	simd.MulAdd(s.Mean, gradient, number(1-m.Beta1), s.Mean)
	simd.Mul(gradient, gradient, gradient)
	simd.Mul(s.Square, s.Square, number(m.Beta2))
	simd.MulAdd(s.Square, gradient, number(1-m.Beta2), s.Square)
	square := s.Square
	if m.AMSGrad {
		simd.Max(s.Largest, s.Largest, square)
		square = s.Largest
	}
	simd.Sqrt(gradient, square)
	simd.MulAdd(gradient, gradient, number(meanShare/rootShare), number(meanShare*m.Epsilon))
	simd.Div(gradient, s.Mean, gradient)
}

// firstRate moves each parameter by a twentieth of its scale.
func (Adam) firstRate(float64) float64 { return 0.05 }
