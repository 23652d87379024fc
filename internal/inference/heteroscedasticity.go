package inference

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/simd"
)

// WhiteTest is the p-value of White's test of even noise in its short form, which regresses the squared
// residuals on the fitted values and their squares. Each row stands for its count of observations.
func WhiteTest(fitted, squares, counts []float64) float64 {
	var n, cubes, fourths, linear, quadratic, variance float64
	centre, deviation := stat.PopMeanStdDev(fitted, counts)
	mean := stat.Mean(squares, counts)
	for i, count := range counts {
		z, excess := (fitted[i]-centre)/deviation, squares[i]/mean-1
		n, cubes, fourths = n+count, cubes+count*z*z*z, fourths+count*z*z*z*z
		linear, quadratic, variance = linear+count*z*excess, quadratic+count*z*z*excess, variance+count*excess*excess
	}
	skewness, explained := cubes/n, linear*linear
	const rounding = 1e-9 // With two fitted values their square adds nothing.
	if own := fourths/n - 1 - skewness*skewness; own > rounding {
		quadratic -= skewness * linear
		explained += quadratic * quadratic / own
	}
	if statistic := explained / variance; statistic > 0 {
		return distuv.ChiSquared{K: 2}.Survival(statistic)
	}
	return 1
}

// HarveyTest is like [WhiteTest], but is the likelihood-ratio test of a log variance that is linear in the rank of the
// fitted value. It sees the quiet rows as well as the noisy ones, and so has more power on a few dozen rows.
// The residuals have so many degrees of freedom, and heavy tails are allowed for as Box does in Bartlett's test.
func HarveyTest(fitted, squares, counts []float64, freedom float64) float64 {
	_, deflated := LogLinearVariance(standardRanks(fitted, counts), squares, counts)
	mean, variance := stat.PopMeanVariance(deflated, counts)
	if statistic := freedom * math.Log(stat.Mean(squares, counts)/mean) / max(variance/mean/mean/2, 1); statistic > 0 {
		return distuv.ChiSquared{K: 1}.Survival(statistic)
	}
	return 1
}

// LogLinearVariance fits a variance in proportion to exp(slope·score) to some squared residuals, by gamma regression. It also returns the
// squares over that factor, whose mean is the variance at a score of 0. The scores have a deviation of about 1, and counts may be nil.
func LogLinearVariance(scores, squares, counts []float64) (slope float64, deflated []float64) {
	// The profile likelihood is convex in the slope, and its derivatives are moments of the scores.
	const rounds, longestStep, settled = 60, 0.5, 1e-3
	deflated, centre := slices.Clone(squares), stat.Mean(scores, counts)
	masses := deflated
	if counts != nil {
		masses = floats.MulTo(make([]float64, len(counts)), deflated, counts)
	}
	for range rounds {
		mean, variance := stat.PopMeanVariance(scores, masses)
		if !(math.Abs(mean-centre) > settled*variance) {
			break
		}
		slope += min(max((mean-centre)/variance, -longestStep), longestStep)
		simd.Exp(deflated, floats.ScaleTo(deflated, -slope, scores))
		if floats.Mul(deflated, squares); counts != nil {
			floats.MulTo(masses, deflated, counts)
		}
	}
	return slope, deflated
}

// standardRanks have a mean of 0 and a variance of 1. Ties share their middle rank.
func standardRanks(values, counts []float64) []float64 {
	sorted, order, ranks := slices.Clone(values), make([]int, len(values)), make([]float64, len(values))
	floats.Argsort(sorted, order)
	for from, to, below := 0, 0, 0.0; from < len(order); from = to {
		tied := 0.0
		for to = from; to == from || to < len(order) && sorted[to] == sorted[from]; to++ {
			tied += counts[order[to]]
		}
		for _, row := range order[from:to] {
			ranks[row] = below + tied/2
		}
		below += tied
	}
	mean, deviation := stat.PopMeanStdDev(ranks, counts)
	floats.AddConst(-mean, ranks)
	return floats.ScaleTo(ranks, 1/deviation, ranks)
}
