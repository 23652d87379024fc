package influence

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Spread estimates how the noise's size differs between the rows, with a mean of about 1. As in Glejser's
// test it regresses the sizes of the residuals on the Jacobian's columns, and here also on the distance
// from the data's centre. The fit is shrunk as James and Stein's is, so that even noise stays even.
// The projection is the least-squares fit by those columns, and the leverages are its diagonal.
func (f Fit) Spread(leverages []float64, project func([]float64) []float64) []float64 {
	used, counts := floats.Sum(leverages), f.Counts
	sizes, distances, informative := make([]float64, len(f.Residuals)), make([]float64, len(f.Residuals)), f.informative(math.Round(used))
	for i, r := range f.Residuals {
		sizes[i], distances[i] = math.Abs(r)*f.Precision(i), math.Sqrt(leverages[i]/max(counts[i], 1))
	}
	mean := stat.Mean(sizes, informative)
	if !(mean > 0) {
		return nil
	}
	// Outliers would decide the regression, so sizes are cut at a multiple of their last fit.
	const rounds, cut, floor = 3, 3, 0.2
	floats.AddConst(-stat.Mean(distances, counts), distances)
	reach := stat.Moment(2, distances, counts)
	floats.Sub(distances, project(distances))
	spread, kept := ones(len(f.Residuals)), make([]float64, len(f.Residuals))
	for range rounds {
		for i, size := range sizes {
			if kept[i] = min(size, cut*mean*spread[i]); informative[i] < counts[i] {
				kept[i] = mean * spread[i] * (1 - informative[i]/counts[i])
			}
		}
		mean = stat.Mean(kept, counts)
		floats.AddConst(-mean, kept)
		fitted := project(kept)
		if left := stat.Moment(2, distances, counts); left > 1e-6*reach { // Frisch and Waugh: add what J's columns do not span.
			floats.AddScaled(fitted, stat.Mean(floats.MulTo(make([]float64, len(kept)), distances, kept), counts)/left, distances)
		}
		n, explained := floats.Sum(counts), stat.PopVariance(fitted, counts)
		chance := used / max(n-used-1, 1) * (stat.PopVariance(kept, counts) - explained)
		for i := range spread {
			spread[i] = max(1+max(1-chance/max(explained, Tiny*Tiny), 0)*fitted[i]/mean, floor)
		}
	}
	return spread
}
