package minimum

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/optim/internal/qr"
)

// A hull finds the shortest weighted average of the vectors it is given, by Wolfe's (1976) method.
// It keeps only those that have weight.
type hull struct {
	vectors  [][]float64
	weights  []float64
	shortest []float64
	longest  float64 // The length of the longest vector.
}

// add returns the shortest average with v included, and whether that is shorter than before.
func (h *hull) add(v []float64) (shortest []float64, shrank bool) {
	h.vectors, h.weights, h.longest = append(h.vectors, slices.Clone(v)), append(h.weights, 0), max(h.longest, floats.Norm(v, 2))
	// Move towards the best weights of any sign, dropping each vector whose weight reaches zero on the way.
	for {
		target, share, dropped := h.affineWeights(), 1.0, -1
		for k, w := range h.weights {
			if reached := w / (w - target[k]); target[k] < 0 && reached < share {
				share, dropped = reached, k
			}
		}
		floats.Scale(1-share, h.weights)
		if floats.AddScaled(h.weights, share, target); dropped < 0 {
			break
		}
		h.vectors, h.weights = slices.Delete(h.vectors, dropped, dropped+1), slices.Delete(h.weights, dropped, dropped+1)
	}
	before := h.shortest
	h.shortest = make([]float64, len(v))
	for k, vector := range h.vectors {
		floats.AddScaled(h.shortest, h.weights[k], vector)
	}
	return h.shortest, before == nil || floats.Norm(h.shortest, 2) < floats.Norm(before, 2)
}

// affineWeights sum to 1 and give the shortest sum, but may be negative.
func (h *hull) affineWeights() []float64 {
	first, others := h.vectors[0], h.vectors[1:]
	var system, solved qr.Columns
	system.Resize(len(first)+len(h.vectors), len(h.vectors))
	for k, vector := range others {
		floats.SubTo(system[k][:len(first)], vector, first)
	}
	floats.ScaleTo(system[len(others)][:len(first)], -1, first)
	solved.Factor(system)
	weights := make([]float64, len(h.vectors))
	solved.Solve(weights[1:])
	weights[0] = 1 - floats.Sum(weights[1:])
	return weights
}
