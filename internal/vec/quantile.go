package vec

import (
	"math"
	"slices"
)

// Quantile interpolates between neighbouring values. It reorders them.
func Quantile(values []float64, p float64) float64 {
	whole, fraction := math.Modf(p * float64(len(values)-1))
	k := int(whole)
	quickselect(values, k)
	if fraction == 0 {
		return values[k]
	}
	return values[k] + fraction*(slices.Min(values[k+1:])-values[k])
}

// quickselect moves the kth smallest value to index k and the larger ones after it.
func quickselect(values []float64, k int) {
	for len(values) > 1 {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		below := partition(values, pivot)
		if below == 0 { // The pivot is the least, and its ties go first.
			if below = partition(values, math.Nextafter(pivot, math.Inf(1))); k < below || below == 0 {
				return
			}
		}
		if k < below {
			values = values[:below]
		} else {
			values, k = values[below:], k-below
		}
	}
}

// partition moves the values below a pivot to the front, and counts them. It is Lomuto's scheme,
// which compiles without the branch that would be mispredicted half the time.
func partition(values []float64, pivot float64) (below int) {
	for i, v := range values {
		values[i], values[below] = values[below], v
		less := 0
		if v < pivot {
			less = 1
		}
		below += less
	}
	return below
}
