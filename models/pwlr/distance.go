package pwlr

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/vec"
)

// defaultLevels is how many levels Distances uses when it is given none.
const defaultLevels = 100

// A Distance says how far one curve lies to the right of another, at several heights.
type Distance struct {
	Levels       []float64
	From, To     []float64 // Each curve's YToX at the levels.
	Values       []float64 // To less From.
	Count        int       // How many values are not NaN.
	Mean, Median float64   // Of those values. NaN if there is none.

	// Rate is set by a [TimeCourse]: the distance between the two curves' fronts, over the time
	// between them. It is NaN if either has no front.
	Rate float64
}

// Distances measures from one curve to another at the given levels. Without any, it
// spreads 100 levels evenly over the heights that both curves reach.
func Distances(from, to *Curve, levels []float64) Distance { return distances(from, to, levels, 1) }

// distances measures along x if sign is 1, and against it if -1.
func distances(from, to *Curve, levels []float64, sign float64) Distance {
	if len(levels) == 0 {
		levels = sharedLevels(from.means(slices.Clone(from.Heights)), to.means(slices.Clone(to.Heights)))
	}
	d := Distance{Levels: levels, From: from.YToX(levels), To: to.YToX(levels), Mean: math.NaN(), Median: math.NaN(), Rate: math.NaN()}
	d.Values = make([]float64, len(levels))
	for i := range levels {
		d.Values[i] = sign * (d.To[i] - d.From[i])
	}
	known := slices.DeleteFunc(slices.Clone(d.Values), math.IsNaN)
	if d.Count = len(known); d.Count > 0 {
		d.Mean, d.Median = stat.Mean(known, nil), vec.Median(known)
	}
	return d
}

// sharedLevels stops half a step short of the extremes, where a curve is often flat.
func sharedLevels(a, b []float64) []float64 {
	low, high := max(slices.Min(a), slices.Min(b)), min(slices.Max(a), slices.Max(b))
	if !(low < high) {
		return nil
	}
	levels := make([]float64, defaultLevels)
	for i := range levels {
		levels[i] = low + (high-low)*(float64(i)+0.5)/defaultLevels
	}
	return levels
}
