package optim

import (
	"errors"
	"math"
)

// SGD is gradient descent, with or without momentum. With a Rate its steps are PyTorch's.
type SGD struct {
	// Rate multiplies the gradient. Zero means a rate for each parameter, from
	// its scale and the curvature at the start, which shrinks as the fit settles.
	Rate        float64
	Momentum    float64  // The share of the last step that is kept.
	Nesterov    bool     // Look ahead along the momentum.
	WeightDecay float64  // This times a parameter is added to its gradient.
	Schedule    Schedule `json:"-"` // As in [Options].
	Clip        float64  // As in [Options].
}

func (SGD) String() string { return "sgd" }

// Start implements [Method].
func (m SGD) Start(o *Objective, at *Point) (Stepper, error) {
	if err := errors.Join(fraction("SGD.Momentum", m.Momentum), o.plan.adopt("SGD", m.Schedule, m.Clip)); err != nil {
		return nil, err
	}
	if m.Nesterov && m.Momentum == 0 {
		return nil, errors.New("optim: SGD.Nesterov needs a Momentum above 0")
	}
	return (&descent{rule: m, rate: m.Rate, decay: m.WeightDecay}).start(o, at)
}

func (m SGD) direction(s *moments, gradient []float64) {
	for i, g := range gradient {
		s.Mean[i] = m.Momentum*s.Mean[i] + g
		gradient[i] = s.Mean[i]
		if m.Nesterov {
			gradient[i] = g + m.Momentum*s.Mean[i]
		}
	}
}

// firstRate goes half way to the minimum along the gradient, and no further than half a scale.
func (m SGD) firstRate(curvature float64) float64 {
	return math.Sqrt(1-m.Momentum) / 2 / max(math.Abs(curvature), 1)
}
