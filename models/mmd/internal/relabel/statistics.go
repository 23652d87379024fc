package relabel

import (
	"cmp"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

// tieTolerance, times the size of the kernel's values, covers the rounding of a statistic.
const tieTolerance = 1e-12

// A Statistic has a value under each relabelling, the observed one first.
type Statistic struct {
	Values []float64
	Scale  float64 // The size of the kernel values that went into them.

	// These are set for the parts of a pooled test.
	moments
	Weight float64
}

// Evaluate does several tasks for every relabelling, and lists the statistics of each task.
// Values that differ only by rounding come back equal.
func (r Set) Evaluate(tasks int, compute func(task int, l Labels) ([]Statistic, error)) ([][]Statistic, error) {
	all, errs := make([][]Statistic, tasks), make([]error, tasks)
	for batch := range r.batches {
		parallel.Run(parallel.Workers(), tasks, func(_, task int) {
			var more []Statistic
			more, errs[task] = compute(task, batch)
			for i, earlier := range all[task][:min(len(all[task]), len(more))] {
				more[i].Values = append(earlier.Values, more[i].Values...)
			}
			all[task] = more
		})
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
	}
	each := slices.Concat(all...)
	if slices.ContainsFunc(each, func(s Statistic) bool { return !vec.Finite(floats.Sum(s.Values)) }) {
		return nil, ErrNotFinite
	}
	for _, s := range each {
		s.mergeTies()
	}
	return all, nil
}

// ErrNotFinite is for a kernel that overflows.
var ErrNotFinite = errors.New("mmd: the kernel is not finite on these rows; check its arguments, or standardise the columns")

// mergeTies rounds the values to a grid that passes through the observed one.
func (s Statistic) mergeTies() {
	observed, step := []float64{s.Values[0]}, []float64{tieTolerance * s.Scale}
	if step[0] > 0 {
		simd.Sub(s.Values, s.Values, observed)
		simd.Div(s.Values, s.Values, step)
		simd.Round(s.Values, s.Values)
		simd.Mul(s.Values, s.Values, step)
		simd.Add(s.Values, s.Values, observed)
	}
}

// ShareReaching is the share of the values that are at least threshold.
func ShareReaching(values []float64, threshold float64) float64 {
	return float64(floats.Count(func(v float64) bool { return v >= threshold }, values)) / float64(len(values))
}

// PValues gives each relabelling the p-value that it would have had as the observed one.
func PValues(values []float64) []float64 {
	sorted, p := slices.Sorted(slices.Values(values)), make([]float64, len(values))
	for i, v := range values {
		below, _ := slices.BinarySearch(sorted, v)
		p[i] = float64(len(values)-below) / float64(len(values))
	}
	return p
}

// ZScores are all zero when the values are all equal.
func ZScores(values []float64) []float64 {
	z := make([]float64, len(values))
	if floats.Min(values) == floats.Max(values) {
		return z
	}
	mean, sd := stat.PopMeanStdDev(values, nil)
	for i, v := range values {
		z[i] = (v - mean) / sd
	}
	return z
}

// Across folds what several statistics say of each relabelling into one number.
func Across(all [][]float64, score func([]float64) []float64, fold func(a, b float64) float64) []float64 {
	folded := score(all[0])
	for _, values := range all[1:] {
		for i, v := range score(values) {
			folded[i] = fold(folded[i], v)
		}
	}
	return folded
}
