package saved

import (
	"errors"
	"math"
	"slices"

	"github.com/gradfit/gradfit/models/gp"
)

// GP is a fitted model of type gp.
type GP struct {
	// Posterior takes the columns of data.x, and then those of Basis.
	Posterior *gp.Posterior `json:"posterior"`
	Basis     []string      `json:"basis,omitempty"` // The formulas of model.basis, if it lists any.
}

func (g *GP) predict(r *rows) ([]Column, error) {
	if g.Posterior == nil {
		return nil, errors.New("the model is damaged: it has no posterior")
	}
	x, err := r.matrix(slices.Concat(r.model.X, g.Basis), nil)
	if err != nil {
		return nil, err
	}
	mean, sd, err := g.Posterior.Predict(x)
	if err != nil {
		return nil, err
	}
	trend, _, err := g.Posterior.Trend(x)
	if err != nil {
		return nil, err
	}
	const z95 = 1.959963984540054
	weight := r.weight()
	observed, lower, upper := make([]float64, r.n), make([]float64, r.n), make([]float64, r.n)
	for i, variance := range sd {
		noise := g.Posterior.Noise
		if weight != nil {
			if noise /= weight[i]; !(weight[i] > 0) {
				noise = math.NaN()
			}
		}
		sd[i], observed[i] = math.Sqrt(variance), math.Sqrt(variance+noise)
		lower[i], upper[i] = mean[i]-z95*sd[i], mean[i]+z95*sd[i]
	}
	return []Column{
		{Name: "mean", Values: mean}, {Name: "sd", Values: sd}, {Name: "sd_observed", Values: observed},
		{Name: "lower", Values: lower}, {Name: "upper", Values: upper}, {Name: "trend", Values: trend},
	}, nil
}
