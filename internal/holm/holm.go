// Package holm adjusts the p-values of many tests by Holm's step-down method, which holds however they depend on each other.
package holm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Adjust gives the p-values at which the chance of any false alarm is the level.
func Adjust(pValues []float64) []float64 {
	sorted, order := slices.Clone(pValues), make([]int, len(pValues))
	floats.Argsort(sorted, order)
	adjusted, highest := make([]float64, len(pValues)), 0.0
	for rank, i := range order {
		highest = max(highest, min(1, float64(len(order)-rank)*sorted[rank]))
		adjusted[i] = highest
	}
	return adjusted
}

// Permutations is how many relabellings each of some tests needs, for an adjusted p-value to reach a quarter of the level.
func Permutations(tests int, level float64) int { return int(math.Ceil(4*float64(tests)/level)) - 1 }
