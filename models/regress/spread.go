package regress

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/family"
)

// spread estimates how the noise's size differs between the rows, with a mean of about 1. As in Glejser's
// test it regresses the sizes of the residuals on the Jacobian's columns, and here also on the distance
// from the data's centre. The fit is shrunk as James and Stein's is, so that even noise stays even.
func (f *fitting) spread() ([]float64, error) {
	if f.family.Kind != family.Robust {
		return nil, nil
	}
	variance := max(stat.PopVariance(f.residuals, f.counts()), tiny) // It only weighs any priors.
	u, leverages, err := f.leverages(influences{curvature: ones(len(f.y)), dispersion: variance})
	if err != nil {
		return nil, err
	}
	smooth, err := f.jacobian().Smooth(&u.Normal, len(f.y))
	if err != nil {
		return nil, err
	}
	used, counts := floats.Sum(leverages), f.counts()
	project := func(v []float64) (fitted []float64) {
		if fitted, err = smooth(floats.MulTo(make([]float64, len(v)), v, counts)); err != nil {
			return v
		}
		return floats.ScaleTo(fitted, 1/variance, fitted)
	}
	sizes, distances, informative := make([]float64, len(f.y)), make([]float64, len(f.y)), f.informative(math.Round(used))
	for i, r := range f.residuals {
		sizes[i], distances[i] = math.Abs(r)*f.precision(i), math.Sqrt(leverages[i]/max(counts[i], 1))
	}
	mean := stat.Mean(sizes, informative)
	if !(mean > 0) {
		return nil, nil
	}
	// Outliers would decide the regression, so sizes are cut at a multiple of their last fit.
	const rounds, cut, floor = 3, 3, 0.2
	floats.AddConst(-stat.Mean(distances, counts), distances)
	reach := stat.Moment(2, distances, counts)
	floats.Sub(distances, project(distances))
	spread, kept := ones(len(f.y)), make([]float64, len(f.y))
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
			spread[i] = max(1+max(1-chance/max(explained, tiny*tiny), 0)*fitted[i]/mean, floor)
		}
	}
	return spread, err
}
