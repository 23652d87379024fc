package mmd

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/parallel"
)

// tieTolerance, times the size of the kernel's values, covers the rounding of a statistic.
const tieTolerance = 1e-12

// statistics are one statistic's values under each relabelling, the observed one first.
type statistics struct {
	values []float64
	scale  float64 // The size of the kernel values that went into them.
}

// evaluate computes the statistics of several parts of a test for every relabelling,
// and lists them part by part. Values that differ only by rounding come back equal.
func (r relabellings) evaluate(parts int, compute func(part int, u labels) ([]statistics, error)) ([][]float64, error) {
	var all []statistics
	for batch := range r.batches {
		results, errs := make([][]statistics, parts), make([]error, parts)
		parallel.Run(parallel.Workers(), parts, func(_, part int) { results[part], errs[part] = compute(part, batch) })
		if err := cmp.Or(errs...); err != nil {
			return nil, err
		}
		for i, more := range slices.Concat(results...) {
			if i == len(all) {
				all = append(all, statistics{scale: more.scale})
			}
			all[i].values = append(all[i].values, more.values...)
		}
	}
	values := make([][]float64, len(all))
	for i, s := range all {
		if !isFinite(floats.Sum(s.values)) {
			return nil, errNotFinite
		}
		s.mergeTies()
		values[i] = s.values
	}
	return values, nil
}

var errNotFinite = errors.New("mmd: the kernel is not finite on these rows; check its arguments, or standardise the columns")

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func (s statistics) mergeTies() {
	order := sequence(0, len(s.values))
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(s.values[a], s.values[b]) })
	tied := math.Inf(-1)
	for _, i := range order {
		if s.values[i]-tied > tieTolerance*s.scale {
			tied = s.values[i]
		}
		s.values[i] = tied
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

// strongest is the index of the statistic whose observed value has the highest z-score.
func strongest(all [][]float64) int {
	observed := make([]float64, len(all))
	for i, values := range all {
		observed[i] = zScores(values)[0]
	}
	return floats.MaxIdx(observed)
}
