package relabel

import (
	"math"

	"github.com/gradfit/gradfit/internal/simd"
)

// A Category lists the units that have rows in it, in order, and the share of each one's rows that are.
type Category struct {
	Units  []int
	Shares []float64
}

// ChiSquare is MMD² under the dot product of the categories' features, which for single rows is
// Pearson's χ² less its diagonal. It visits only the features' non-zero entries.
func (l Labels) ChiSquare(categories []Category, singleRows bool) Statistic {
	n := int(l.marked + l.other)
	squares, sums := make([]float64, l.Count()), make([]float64, l.Count())
	// The centred kernel is the plain one, less each unit's product with the mean, plus the mean's squared norm.
	own, withNext, withMean, meanSquare := make([]float64, n), make([]float64, n-1), make([]float64, n), 0.0
	for _, c := range categories {
		norm := math.Sqrt(simd.Dot(c.Shares, c.Shares)) // Its feature is the shares, scaled to a norm of 1.
		mean := simd.Sum(c.Shares) / norm / float64(n)
		simd.Fill(sums, -l.marked*mean)
		for i, unit := range c.Units {
			value := c.Shares[i] / norm
			masks, bit := l.Of(unit)
			for j, mask := range masks {
				sums[j] += value * float64(int(mask>>bit&1))
			}
			own[unit], withMean[unit] = own[unit]+value*value, withMean[unit]+value*mean
			if i > 0 && c.Units[i-1] == unit-1 {
				withNext[unit-1] += value * c.Shares[i-1] / norm
			}
		}
		simd.MulAdd(squares, sums, sums, squares)
		meanSquare += mean * mean
	}
	for unit := range own {
		own[unit] += meanSquare - 2*withMean[unit]
	}
	var s Statistic
	l.eachSum([][]float64{own}, func(_ int, ownMarked []float64) { s = l.fromSquares(squares, own, ownMarked) })
	if l.blocks {
		for unit := range withNext {
			withNext[unit] += meanSquare - withMean[unit] - withMean[unit+1]
		}
		l.discountNeighbours([]Statistic{s}, [][]float64{own}, [][]float64{withNext})
	}
	freedom := float64(len(categories) - 1) // For single rows, each degree of freedom has an eigenvalue of 1.
	s.Weight, s.Scale, s.moments = 1, max(s.Scale, meanSquare), newMoments(own, freedom, freedom, l)
	if !singleRows {
		s.moments = moments{skewness: math.Sqrt(8 / max(1, freedom)), sampled: true}
	}
	return s
}
