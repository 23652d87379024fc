package family

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/vec"
)

// Weights are the numbers behind the weight and frequency of [Loss.Of]. Nil means 1 on each row.
type Weights struct{ Weight, Frequency []float64 }

// At gives a row's weight and frequency.
func (w Weights) At(row int) (weight, frequency float64) {
	weight, frequency = 1, 1
	if w.Weight != nil {
		weight = w.Weight[row]
	}
	if w.Frequency != nil {
		frequency = w.Frequency[row]
	}
	return weight, frequency
}

// Observations is how many the rows stand for. One of no weight stands for none.
func (w Weights) Observations(rows int) (n float64) {
	if w.Weight == nil && w.Frequency == nil {
		return float64(rows)
	}
	for row := range rows {
		if weight, frequency := w.At(row); weight > 0 {
			n += frequency
		}
	}
	return n
}

// Deviation estimates the standard deviation of the noise at a weight of 1 by the median absolute
// deviation of the residuals from 0. If most are 0 it is their mean size, and if all are, when any
// scale will do, 1.
func (f Family) Deviation(residuals []float64, w Weights) float64 {
	sizes := make([]float64, 0, len(residuals))
	var counts []float64
	for row, r := range residuals {
		weight, frequency := w.At(row)
		if weight == 0 || frequency == 0 {
			continue
		}
		if f.Precision {
			r *= math.Sqrt(weight)
		}
		if sizes = append(sizes, math.Abs(r)); w.Frequency != nil {
			counts = append(counts, frequency)
		}
	}
	if len(sizes) == 0 {
		return 1
	}
	mean := stat.Mean(sizes, counts)
	return cmp.Or(median(sizes, counts)/distuv.UnitNormal.Quantile(0.75), mean, 1)
}

// median is that of the values, each repeated by its count, if there are counts. It sorts both.
func median(values, counts []float64) float64 {
	if counts == nil {
		return vec.Median(values)
	}
	stat.SortWeighted(values, counts)
	below := stat.Quantile(0.5, stat.Empirical, values, counts)
	const nudge = 1e-12 // Steps past a tie between the two halves.
	return (below + stat.Quantile(0.5+nudge, stat.Empirical, values, counts)) / 2
}

// SettleScale finds the scale that agrees with the residuals of its own fit. It starts from the
// residuals of least squares; refit fits at the given scale and returns the new ones, or nil to stop.
func (l Loss) SettleScale(residuals []float64, w Weights, refit func(scale float64) ([]float64, error)) (scale float64, err error) {
	// The scale is itself uncertain by more than the tolerance. It settles in about five rounds,
	// unless most rows fit exactly, when it shrinks for ever and the fit no longer moves.
	const tolerance, maxRounds = 1e-4, 30
	for round := 0; round < maxRounds && residuals != nil && err == nil; round++ {
		next := l.Tuning * l.Deviation(residuals, w)
		if math.Abs(next-scale) <= tolerance*next {
			break
		}
		scale = next
		residuals, err = refit(scale)
	}
	return scale, err
}
