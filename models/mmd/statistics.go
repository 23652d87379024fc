package mmd

import (
	"cmp"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/vec"
)

// tieTolerance, times the size of the kernel's values, covers the rounding of a statistic.
const tieTolerance = 1e-12

// A statistic has a value under each relabelling, the observed one first.
type statistic struct {
	values []float64
	scale  float64 // The size of the kernel values that went into them.

	// These are set for the parts of the adaptive test.
	moments
	weight float64
}

// evaluate does several tasks for every relabelling, and lists the statistics of each task.
// Values that differ only by rounding come back equal.
func (r relabellings) evaluate(tasks int, compute func(task int, l labels) ([]statistic, error)) ([][]statistic, error) {
	all, errs := make([][]statistic, tasks), make([]error, tasks)
	for batch := range r.batches {
		parallel.Run(parallel.Workers(), tasks, func(_, task int) {
			var more []statistic
			more, errs[task] = compute(task, batch)
			for i, earlier := range all[task][:min(len(all[task]), len(more))] {
				more[i].values = append(earlier.values, more[i].values...)
			}
			all[task] = more
		})
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
	}
	each := slices.Concat(all...)
	if slices.ContainsFunc(each, func(s statistic) bool { return !vec.Finite(floats.Sum(s.values)) }) {
		return nil, errNotFinite
	}
	parallel.Run(parallel.Workers(), len(each), func(_, i int) { each[i].mergeTies() })
	return all, nil
}

var errNotFinite = errors.New("mmd: the kernel is not finite on these rows; check its arguments, or standardise the columns")

func (s statistic) mergeTies() {
	sorted := slices.Clone(s.values)
	slices.Sort(sorted)
	least := sorted[:1] // Of each set of ties.
	for _, v := range sorted {
		if v-least[len(least)-1] > tieTolerance*s.scale {
			least = append(least, v)
		}
	}
	for i := 0; i < len(s.values) && len(least) < len(s.values); i++ {
		if above, found := slices.BinarySearch(least, s.values[i]); !found {
			s.values[i] = least[above-1]
		}
	}
}

// shareReaching is the share of the values that are at least threshold.
func shareReaching(values []float64, threshold float64) float64 {
	return float64(floats.Count(func(v float64) bool { return v >= threshold }, values)) / float64(len(values))
}

// pValues gives each relabelling the p-value that it would have had as the observed one.
func pValues(values []float64) []float64 {
	sorted, p := slices.Sorted(slices.Values(values)), make([]float64, len(values))
	for i, v := range values {
		below, _ := slices.BinarySearch(sorted, v)
		p[i] = float64(len(values)-below) / float64(len(values))
	}
	return p
}

// zScores are all zero when the values are all equal.
func zScores(values []float64) []float64 {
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

// across folds what several statistics say of each relabelling into one number.
func across(all [][]float64, score func([]float64) []float64, fold func(a, b float64) float64) []float64 {
	folded := score(all[0])
	for _, values := range all[1:] {
		for i, v := range score(values) {
			folded[i] = fold(folded[i], v)
		}
	}
	return folded
}
