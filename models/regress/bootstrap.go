package regress

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/optim"
)

// bootstrap sets the intervals from refits to resampled rows. It uses Hesterberg's expanded percentiles,
// which make up for the narrowness of plain ones in small samples.
func (f *fitting) bootstrap(ctx context.Context) error {
	replicates := make([][]float64, f.Resamples)
	progress := stage.Begin(ctx, "resamples", f.Resamples)
	defer progress.End()
	parallel.Run(parallel.Workers(), f.Resamples, func(_, i int) {
		defer progress.Advance()
		if ctx.Err() == nil {
			replicates[i] = f.replicate(ctx, rand.New(rand.NewPCG(f.opts.Seed, uint64(i))))
		}
	})
	replicates = slices.DeleteFunc(replicates, func(values []float64) bool { return values == nil })
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("the bootstrap was stopped: %w", err)
	}
	n := f.observations()
	freedom := max(n-float64(len(f.result.X)), 1)
	reach := confidence.Student(f.Level, freedom) * math.Sqrt(n/freedom)
	tail, failed := distuv.UnitNormal.CDF(-reach), f.Resamples-len(replicates)
	if 2*failed >= f.Resamples {
		return fmt.Errorf("%d of the bootstrap's %d refits failed", failed, f.Resamples)
	} else if float64(failed) > (1-f.Level)/2*float64(f.Resamples) {
		f.warn("%d of the bootstrap's %d refits failed and were left out, so its intervals may be too narrow", failed, f.Resamples)
	}
	f.fit.Intervals = Bootstrap
	values := make([]float64, len(replicates))
	for j, e := range f.entries() {
		// Refits start at the estimate and stay there along a ridge, which would pass for certainty.
		if u := f.fit.Uncertainty; u != nil && math.IsNaN(e.StdError) && (j >= len(u.Units) || u.Units[j] != 0) {
			continue
		}
		for i, replicate := range replicates {
			values[i] = replicate[j]
		}
		if slices.Sort(values); math.IsNaN(values[0]) {
			continue
		}
		at := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, values, nil) }
		if e.Lower, e.Upper = at(tail), at(1-tail); f.fit.Uncertainty == nil {
			e.StdError = (at(distuv.UnitNormal.CDF(1)) - at(distuv.UnitNormal.CDF(-1))) / 2
		}
	}
	return nil
}

// replicate gives the entries after a refit to one resample, or nil if that fails. A parameter on its way
// to infinity counts where it has got to, which is in the tail.
func (f *fitting) replicate(ctx context.Context, random *rand.Rand) []float64 {
	opts := optim.Options{NoSearch: true, AllowInfinite: true, Tolerance: 1e-10}
	result, err := f.problem.Fit(ctx, opts, append(f.result.Assignments(), f.count.To(graph.Vector(f.resample(random))))...)
	if err != nil || result.Status == optim.Limit {
		return nil
	}
	derived, err := f.quantities(result.Assignments())
	if err != nil {
		return nil
	}
	values := slices.Clone(result.X)
	for _, value := range derived {
		values = append(values, value.Data...)
	}
	return values
}

// resample says how often each row is drawn, when as many observations are drawn as there are.
// Counting in place of copying keeps the rows in order, for formulas that use it.
func (f *fitting) resample(random *rand.Rand) []float64 {
	counts := make([]float64, f.table.Rows)
	if f.weights.Frequency == nil {
		for range counts {
			counts[random.IntN(len(counts))]++
		}
		return counts
	}
	frequency := f.weights.Frequency[:len(counts)]
	mass := floats.Sum(frequency)
	left := math.Ceil(mass)
	for row, own := range frequency { // A multinomial, as a chain of binomials.
		if own >= mass {
			counts[row] = left
		} else if own > 0 && left > 0 {
			counts[row] = distuv.Binomial{N: left, P: own / mass, Src: random}.Rand()
		}
		mass, left = mass-own, left-counts[row]
	}
	return counts
}
