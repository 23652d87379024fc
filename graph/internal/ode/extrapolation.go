package ode

import "math"

const (
	fewestColumns = 3 // two could agree by chance
	aimedColumns  = 7 // where the work per unit of time is least at our tolerances
	mostColumns   = 9

	// An error that falls faster than this from one column to the next is a coincidence, as for y′ = -y and h = 4.
	fastestConvergence = 1e-5
	// One that falls more slowly than this comes from a kink in the rates. The difference of two
	// columns then understates it, by up to about roughness.
	slowestConvergence, roughness = 0.08, 1000
)

// extrapolation is the Gragg-Bulirsch-Stoer method: the midpoint rule with 2, 4, 6… substeps,
// extrapolated to substeps of no length.
type extrapolation struct {
	*Solver
	table               [mostColumns][]float64 // a row of the Aitken-Neville table, highest order first
	before, now, slopes []float64
}

func (e *extrapolation) init(s *Solver) {
	e.Solver = s
	allocate(len(s.Y), &e.before, &e.now, &e.slopes)
	for k := range e.table {
		allocate(len(s.Y), &e.table[k])
	}
}

// attempt adds columns until they converge, or plainly will not.
func (e *extrapolation) attempt(h float64) (result []float64, factor float64, accurate bool) {
	result = e.table[0]
	e.midpoint(result, h, 2)
	var sizes [mostColumns + 1]float64 // of the error, by the number of columns
	for columns := 2; ; columns++ {
		size, previous := e.addColumn(h, columns), sizes[columns-1]
		if e.jumped {
			return result, mostShrink, false
		}
		if columns < fewestColumns {
			sizes[columns] = size
			continue
		}
		size = max(size, previous*fastestConvergence)
		sizes[columns] = size
		rate, aimed := size/previous, min(columns, aimedColumns)
		if rate > slowestConvergence {
			size *= roughness
		}
		switch {
		case size <= 1 && columns < aimedColumns: // there is room for a higher order, and so a longer step
			return result, min(2*stepFactor(size, 2*columns-1), mostGrowth), true
		case size <= 1:
			return result, stepFactor(sizes[aimed], 2*aimed-1), true
		case columns == mostColumns || !mayConverge(sizes[columns], rate, columns):
			return result, min(max(stepFactor(sizes[aimed], 2*aimedColumns-1), mostShrink), 0.5), false
		}
	}
}

// mayConverge extends the error's fall to the last column. Its rate improves with the square of the substeps.
func mayConverge(size, rate float64, columns int) bool {
	for k := columns + 1; k <= mostColumns; k++ {
		size *= rate * float64(columns*columns) / float64(k*k)
	}
	return size <= 1
}

// addColumn returns the difference of the two best results, in tolerances.
func (e *extrapolation) addColumn(h float64, columns int) (size float64) {
	e.midpoint(e.table[columns-1], h, 2*columns)
	for j := columns - 1; j > 0; j-- {
		finer, coarser, weight := e.table[j], e.table[j-1], float64(j*j)/float64(columns*columns-j*j)
		addScaled(coarser, coarser, -1, finer)
		addScaled(coarser, finer, -weight, coarser)
	}
	for i, value := range e.table[0] {
		if ratio := e.relative(i, value-e.table[1][i], value); ratio > size {
			size = ratio
		}
	}
	return math.Min(size/e.tolerance, math.MaxFloat64)
}

// midpoint is Gragg's modified midpoint rule, with his final smoothing.
func (e *extrapolation) midpoint(dst []float64, h float64, substeps int) {
	h /= float64(substeps)
	before, now, slopes := e.before, e.now, e.slopes
	copy(before, e.Y)
	addScaled(now, e.Y, h, e.rates)
	for k := 1; k < substeps; k++ {
		e.evaluate(slopes, e.t+float64(k)*h, now)
		addScaled(before, before, 2*h, slopes)
		before, now = now, before
	}
	e.evaluate(slopes, e.t+float64(substeps)*h, now)
	addScaled(before, before, -1, now)
	addScaled(before, before, h, slopes)
	addScaled(dst, now, 0.5, before)
}
