package noise

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A Curve gives the noise's standard deviation by the fitted value, where it differs between the rows.
type Curve []Point

// A Point is the standard deviation of the rows whose fitted values are near Fit.
type Point struct {
	Fit float64 `json:"fit"`
	SD  float64 `json:"sd"`
}

// newCurve is a regressogram: the root of the rows' mean variance, in bins of about as many rows each.
func newCurve(fitted, variances, counts []float64) (curve Curve) {
	const mostBins, leastRows = 30, 7
	fitted, order := slices.Clone(fitted), make([]int, len(fitted))
	floats.Argsort(fitted, order)
	left := floats.Sum(counts)
	size := max(left/min(math.Cbrt(left), mostBins), leastRows)
	var rows, sum, squares float64
	for i, row := range order {
		count := counts[row]
		rows, sum, squares, left = rows+count, sum+count*fitted[i], squares+count*variances[row], left-count
		if i == len(order)-1 || rows >= size && left >= size/2 && fitted[i+1] > fitted[i] {
			// Dividing by two rows fewer gives the variance of a new row, that of Student's t.
			curve = append(curve, Point{sum / rows, math.Sqrt(squares / (rows - 2))})
			rows, sum, squares = 0, 0, 0
		}
	}
	return curve
}

// at joins the points by lines. Beyond an end the noise does not shrink, and grows at least as it does from end to end.
func (c Curve) at(fit float64) float64 {
	first, last := c[0], c[len(c)-1]
	if len(c) == 1 {
		return first.SD
	}
	line := func(a, b Point) float64 { return a.SD + (b.SD-a.SD)*(fit-a.Fit)/(b.Fit-a.Fit) }
	i, _ := slices.BinarySearchFunc(c[1:len(c)-1], fit, func(p Point, fit float64) int { return cmp.Compare(p.Fit, fit) })
	switch sd := line(c[i], c[i+1]); {
	case fit < first.Fit:
		return max(sd, line(first, last), first.SD)
	case fit > last.Fit:
		return max(sd, line(first, last), last.SD)
	default:
		return sd
	}
}

// Widen gives the ends of a new row's band, from the upper end of the fit's. Both reach so many deviations to each side.
func (c Curve) Widen(fit, ofFit []float64, multiple float64) (lower, upper []float64) {
	lower, upper = make([]float64, len(fit)), make([]float64, len(fit))
	for i, value := range fit {
		half := math.Hypot(ofFit[i]-value, multiple*c.at(value))
		lower[i], upper[i] = value-half, value+half
	}
	return lower, upper
}
