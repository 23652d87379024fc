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
	Schedule    Schedule // Nil means none.
	Clip        float64  // A longer gradient is cut to this Euclidean length. Zero means no limit.
}

func (SGD) String() string { return "sgd" }

// Start implements [Method].
func (m SGD) Start(o *Objective, _ *Point) (Stepper, error) {
	if err := fraction("SGD.Momentum", m.Momentum); err != nil {
		return nil, err
	}
	if m.Nesterov && m.Momentum == 0 {
		return nil, errors.New("optim: SGD.Nesterov needs a Momentum above 0")
	}
	d := &descent{rate: m.Rate, decay: m.WeightDecay, clip: m.Clip, schedule: m.Schedule}
	m.Schedule = nil
	return d.start(o, m)
}

func (m SGD) steer(s *moments, gradient []float64) {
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
