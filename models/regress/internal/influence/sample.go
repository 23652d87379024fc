package influence

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A sample is sorted values, each with the count of those up to it.
type sample struct{ values, counts []float64 }

func (s sample) size() float64 { return s.counts[len(s.counts)-1] }

// standardNoise is the residuals over their spreads.
func (f Fit) standardNoise(used float64, spread []float64) (s sample) {
	const enough = 2000 // For a smooth loss, which needs only a rough picture.
	counts, stride := f.informative(math.Round(used)), 1+len(f.Residuals)/enough
	if f.Loss.Kinked {
		stride = 1
	}
	for row := 0; row < len(counts); row += stride {
		if counts[row] > 0 {
			s.values, s.counts = append(s.values, f.Residuals[row]*f.Precision(row)/spread[row]), append(s.counts, counts[row])
		}
	}
	if s.values == nil {
		return sample{[]float64{0}, []float64{1}}
	}
	stat.SortWeighted(s.values, s.counts)
	floats.CumSum(s.counts, s.counts)
	return s
}

// quantile interpolates as if each value were repeated, with the kth of n at (k - 1/2)/n.
func (s sample) quantile(p float64) float64 {
	whole, part := math.Modf(max(p*s.size()-0.5, 0))
	at := func(k float64) float64 {
		i, _ := slices.BinarySearch(s.counts, k+0.5)
		return s.values[min(i, len(s.values)-1)]
	}
	return (1-part)*at(whole) + part*at(whole+1)
}
