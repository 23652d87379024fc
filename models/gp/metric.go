package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/gp/internal/array"
)

// distanceScales gives a factor for each column, such that equal steps in the scaled columns change the process
// equally, over the distance that holds a row's neighbours. For one stationary kernel they are in inverse
// proportion to its lengthscales. Reading them off the variogram serves sums, groups and callers' kernels too.
func (t task) distanceScales(at start) ([]float64, error) {
	variograms, err := t.variograms(at)
	if err != nil {
		return nil, err
	}
	high := 0.0
	for _, v := range variograms {
		high = max(high, v.values[len(v.values)-1])
	}
	scales := make([]float64, len(variograms))
	if !(high > 0) {
		return scales, nil
	}
	// Bisect for the level whose steps make a box of the usual number of neighbours.
	const rounding, halvings = 1e-13, 20
	low := rounding * high
	for range halvings {
		level, rows := math.Sqrt(low)*math.Sqrt(high), float64(t.rows.count())
		for j, v := range variograms {
			c := t.columns[j]()
			scales[j] = 1 / v.stepTo(level)
			rows *= min(max(1/scales[j], c.gap), c.width) / c.width
		}
		if rows > defaultNeighbours {
			high = level
		} else {
			low = level
		}
	}
	return scales, nil
}

// A variogram has the mean squared change of the process over some rising steps in one column. It never falls.
type variogram struct{ steps, values []float64 }

func (t task) variograms(at start) ([]variogram, error) {
	const origins = 8
	base, width := array.TakeRows(t.rows.X, array.Evenly(t.rows.count(), origins)), t.rows.X.Shape.Cols()
	all := make([]variogram, width)
	var from, to []float64
	for j := range all {
		c := t.columns[j]()
		all[j].steps = floats.LogSpan(make([]float64, 2+int(math.Log2(c.width/c.gap))), c.gap, c.width)
		for _, step := range all[j].steps {
			from, to = append(from, base.Data...), append(to, base.Data...)
			for i := len(to) - len(base.Data) + j; i < len(to); i += width {
				to[i] += step
			}
		}
	}
	a, b := graph.Vector(from).Reshape(-1, width), graph.Vector(to).Reshape(-1, width)
	between := func(a, b graph.Expr) graph.Expr { return graph.Diagonal(t.Kernel.Matrix(a, b)) }
	changes := between(a, a).Add(between(b, b)).Sub(between(a, b).Times(2))
	values, err := graph.Eval(graph.RowSums(changes.Reshape(-1, base.Shape.Rows())), at...)
	if err != nil {
		return nil, err
	}
	for j := range all {
		highest := 0.0
		for _, v := range values.Data[:len(all[j].steps)] {
			if v > highest {
				highest = v
			}
			all[j].values = append(all[j].values, highest)
		}
		values.Data = values.Data[len(all[j].steps):]
	}
	return all, nil
}

// stepTo interpolates the step at which the variogram reaches a level. Below the first step it takes the
// process to be rough, and beyond the last smooth.
func (v variogram) stepTo(level float64) float64 {
	switch i, _ := slices.BinarySearch(v.values, level); {
	case i == len(v.values):
		return v.steps[i-1] * math.Sqrt(level/v.values[i-1])
	case i == 0 || v.values[i-1] == 0:
		return v.steps[i] * level / v.values[i]
	default:
		share := math.Log(level/v.values[i-1]) / math.Log(v.values[i]/v.values[i-1])
		return v.steps[i-1] * math.Pow(v.steps[i]/v.steps[i-1], share)
	}
}
