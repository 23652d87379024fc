package mmd

import (
	"math"

	"github.com/gradfit/gradfit/internal/simd"
)

// A category is a feature that is zero on all but the listed units. It is scaled to a norm of 1.
type category struct {
	units  []int
	values []float64
	mean   float64 // Over all the units.
}

// categoryParts test the shares of all categories, however many, and whether one sample has more of the rare ones.
// The second finds categories that are new, even if none of them comes twice.
func (u units) categoryParts(column int, l labels) []statistic {
	const rareRows = 5
	categories, counts := u.categories(column)
	parts := []statistic{u.chiSquare(categories, l)}
	for _, count := range counts {
		if count <= rareRows {
			rarity := u.features(1, func(out, row []float64) { out[0] = 1 / float64(counts[row[column]]) })
			return append(parts, u.parts(l, rarity)...)
		}
	}
	return parts
}

// categories gives each unit's share of rows in each category, and each category's count of rows.
func (u units) categories(column int) (all []category, counts map[float64]int) {
	places, counts := map[float64]int{}, map[float64]int{}
	for unit, rows := range u.members {
		for _, row := range rows {
			code := u.row(row)[column]
			if counts[code]++; counts[code] == 1 {
				places[code], all = len(all), append(all, category{})
			}
			c := &all[places[code]]
			if len(c.units) == 0 || c.units[len(c.units)-1] != unit {
				c.units, c.values = append(c.units, unit), append(c.values, 0)
			}
			c.values[len(c.values)-1] += 1 / float64(len(rows))
		}
	}
	for i, c := range all {
		simd.Div(c.values, c.values, []float64{math.Sqrt(simd.Dot(c.values, c.values))})
		all[i].mean = simd.Sum(c.values) / float64(len(u.members))
	}
	return all, counts
}

// chiSquare is MMD² under the dot product of the categories' features, which for single rows is
// Pearson's χ² less its diagonal. It visits only the features' non-zero entries.
func (u units) chiSquare(categories []category, l labels) statistic {
	n := len(u.members)
	squares, sums := make([]float64, l.count()), make([]float64, l.count())
	// The centred kernel is the plain one, less each unit's product with the mean, plus the mean's squared norm.
	own, withNext, withMean, meanSquare := make([]float64, n), make([]float64, n), make([]float64, n), 0.0
	for _, c := range categories {
		simd.Fill(sums, -l.marked*c.mean)
		for i, unit := range c.units {
			value := c.values[i]
			masks, bit := l.of(unit)
			for j, mask := range masks {
				sums[j] += value * float64(int(mask>>bit&1))
			}
			own[unit], withMean[unit] = own[unit]+value*value, withMean[unit]+value*c.mean
			if i > 0 && c.units[i-1] == unit-1 {
				withNext[unit-1] += value * c.values[i-1]
			}
		}
		simd.MulAdd(squares, sums, sums, squares)
		meanSquare += c.mean * c.mean
	}
	for unit := range own {
		own[unit] += meanSquare - 2*withMean[unit]
	}
	var s statistic
	l.eachSum([][]float64{own}, func(_ int, ownMarked []float64) {
		s = u.fromSquares(squares, own, ownMarked, l, func(unit int) float64 {
			return withNext[unit] - withMean[unit] - withMean[unit+1] + meanSquare
		})
	})
	freedom := float64(len(categories) - 1) // For single rows, each degree of freedom has an eigenvalue of 1.
	s.weight, s.scale, s.moments = 1, max(s.scale, meanSquare), newMoments(own, freedom, freedom, l)
	if n < u.size() {
		s.moments = moments{skewness: math.Sqrt(8 / max(1, freedom)), sampled: true}
	}
	return s
}
