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
	// Rate is the step size, in the parameters' own units, but for a graph.Positive one in its logarithm.
	// Zero means steps in proportion to each parameter's scale, which shrink as the fit settles.
	Rate float64
	// Beta1 and Beta2 are the decay of the mean gradient and of the mean square. Zero means 0.9 and 0.999; see [Off].
	Beta1, Beta2 float64
	// Epsilon is added to the root mean square. Zero means 1e-8.
	Epsilon float64
	// WeightDecay times a parameter is added to its gradient or, if Decoupled, to its step. That is AdamW
	// (Loshchilov and Hutter 2019), for which zero means 0.01; see [Off].
	WeightDecay float64
	Decoupled   bool
	// AMSGrad divides by the largest mean square so far.
	AMSGrad  bool
	Schedule Schedule `json:"-"` // As in [Options].
	Clip     float64  // As in [Options].
}

// Off sets to zero one of Adam's settings for which a zero means the default.
const Off = -1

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
func (m Adam) Start(o *Objective, at *Point) (Stepper, error) {
	m.Beta1, m.Beta2, m.Epsilon = setting(m.Beta1, 0.9), setting(m.Beta2, 0.999), cmp.Or(m.Epsilon, 1e-8)
	if m.Decoupled {
		m.WeightDecay = cmp.Or(m.WeightDecay, 0.01)
	}
	if err := errors.Join(fraction("Adam.Beta1", m.Beta1), fraction("Adam.Beta2", m.Beta2),
		notNegative("Adam.Epsilon", m.Epsilon), o.plan.adopt("Adam", m.Schedule, m.Clip)); err != nil {
		return nil, err
	}
	return (&descent{rule: m, rate: m.Rate, decay: setting(m.WeightDecay, 0), decoupled: m.Decoupled}).start(o, at)
}

func setting(value, byDefault float64) float64 {
	if value == Off {
		return 0
	}
	return cmp.Or(value, byDefault)
}

func (m Adam) direction(s *moments, gradient []float64) {
	meanCorrection := 1 - math.Pow(m.Beta1, float64(s.Count))
	rootCorrection := math.Sqrt(1 - math.Pow(m.Beta2, float64(s.Count)))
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
	simd.MulAdd(gradient, gradient, number(meanCorrection/rootCorrection), number(meanCorrection*m.Epsilon))
	simd.Div(gradient, s.Mean, gradient)
}

// firstRate moves each parameter by a twentieth of its scale.
func (Adam) firstRate(float64) float64 { return 0.05 }
