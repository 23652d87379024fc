package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
)

// A validation predicts some rows from the others, at fixed parameters and coefficients.
type validation struct {
	kept     solver.System
	x        graph.Array // The held-out rows.
	noise    []float64   // Of each held-out row.
	y        []float64
	progress *stage.Stage
}

// validate tries approximations of rising size. The task's rows are in max-min order, and the fit will pass over them all so many times.
func (f *fitter) validate(t, pilot task, passes int) ([]candidate, error) {
	const mostTrials = 6 // Two numbers of neighbours, and four of inducing points.
	progress := stage.Begin(f.ctx, "approximations tried on held-out rows", mostTrials)
	defer progress.End()
	v, err := f.holdOut(t, pilot)
	if v.progress = progress; err != nil {
		return nil, err
	}
	// Twice the neighbours take four times as long, which only so many rows can afford.
	const mostRowsForMore, usualCost = 300_000, 5
	z := t.solver.(solver.Vecchia)
	candidates := []candidate{{solver: z, cost: usualCost}}
	if z.Neighbours *= 2; t.rows.count() <= mostRowsForMore && z.Neighbours < t.rows.count() {
		candidates = append(candidates, candidate{solver: z, cost: 4 * usualCost})
		candidates[0].isLargeEnough = true
	}
	for i := range candidates {
		if err := v.score(&candidates[i], v.kept, nil); err != nil {
			return nil, err
		}
	}
	if t.isNoiseless() {
		return candidates, nil
	}
	more, err := v.inducing(t, candidates[0].variance, passes)
	if isNumerical(err) {
		err = nil
	}
	return append(candidates, more...), err
}

// holdOut takes the trend out of y, by the coefficients of the pilot fit, and splits the rows.
func (f *fitter) holdOut(t, pilot task) (v validation, err error) {
	const mostHeld, leastShareKept = 1500, 0.9
	n, residuals := t.rows.count(), t.rows.Columns.Expr().Col(t.trend.size())
	if t.trend.size() > 0 {
		precision, information := t.trend.normalEquations(t.trend.withPrior(pilot.solver.Likelihood(pilot.system()).Gram))
		residuals = residuals.Sub(array.FirstColumns(t.rows.Columns.Expr(), t.trend.size()).MatMul(graph.Solve(precision, information)))
	}
	s := t.system()
	values, err := graph.EvalAll([]graph.Expr{residuals, graph.Broadcast(s.Diagonal(), residuals)}, f.starts[0]...)
	if err != nil {
		return v, err
	}
	order, count := f.random.Perm(n), max(min(mostHeld, n-int(leastShareKept*float64(n))), 1)
	held, kept := order[:count], order[count:]
	slices.Sort(kept)
	v.x, v.y, v.noise = array.TakeRows(s.X, held), vec.Take(values[0].Data, held), vec.Take(values[1].Data, held)
	v.kept = solver.System{
		Kernel: covariance.At(t.Kernel, f.starts[0]...), X: array.TakeRows(s.X, kept),
		Columns: graph.Vector(vec.Take(values[0].Data, kept)).AsColumn(), Noise: graph.Vector(vec.Take(values[1].Data, kept)),
	}
	return v, nil
}

func (v validation) score(c *candidate, s solver.System, statistics []graph.Array) error {
	defer v.progress.Advance()
	given, err := c.solver.Condition(s, statistics)
	if err != nil {
		return err
	}
	means, variances, err := given.Marginals(solver.Whole(s.Kernel), v.x)
	for i := 0; i < len(v.y) && err == nil; i++ {
		variances[i] = max(variances[i], 0)
		c.logDensities = append(c.logDensities, distuv.Normal{Mu: means.Data[i], Sigma: math.Sqrt(variances[i] + v.noise[i])}.LogProb(v.y[i]))
	}
	c.variance = stat.Mean(variances, nil)
	return err
}

// inducing tries the numbers of inducing points that miss less than the variance that a rival leaves.
func (v validation) inducing(t task, rival float64, passes int) (candidates []candidate, err error) {
	const (
		fewest, most = 128, 1024 // Fewer would save little, and leave no room for the fit to shorten a lengthscale.
		work         = 3e11      // Rows × points², for the passes over all the rows.
		mostRows     = 50_000    // A trial on fewer rows than the fit will have can only understate its worth.
		costOfPoint  = 8e-5      // Times their number squared.
	)
	n, count := v.kept.X.Shape.Rows(), most
	for count > n/4 || float64(n*count*count*passes) > work || checkMemory(count, t.MemoryLimit, "") != nil && count > 0 {
		count /= 2
	}
	if count == 0 {
		return nil, nil
	}
	pool := array.RowRange(v.kept.X, 0, 2*count)
	k, hasOffsets := solver.WithoutOffsets(v.kept.Kernel, v.kept.X)
	pivots, missed, err := solver.PickPoints(k, pool, count)
	if err != nil {
		return nil, err
	}
	s, some := v.kept, array.Evenly(n, mostRows)
	if hasOffsets { // Every row bears on its level's offset.
		some = vec.Sequence(n)
	}
	which := array.Indices(some)
	s.X, s.Columns, s.Noise = array.TakeRows(s.X, some), s.Columns.Gather(which), s.Noise.Gather(which)
	s.Jitter = solver.MeanVariance(s.Kernel, s.X).Times(inducingJitter)
	for m := min(fewest, count); m <= count; m *= 2 {
		if missed[m-1] > rival {
			v.progress.Advance()
			continue
		}
		// The bound is within a nat of the likelihood once the trace term is below 1.
		isExact := missed[m-1]*float64(n) < stat.HarmonicMean(v.noise, nil)
		c := candidate{solver: solver.Sparse{Points: array.TakeRows(pool, pivots[:m]).Expr()}, cost: costOfPoint * float64(m*m), isLargeEnough: isExact || m < count}
		statistics, err := graph.EvalAll(c.solver.Likelihood(s).Statistics)
		if err == nil {
			err = v.score(&c, s, statistics)
		}
		if err != nil {
			return nil, err
		}
		if candidates = append(candidates, c); isExact {
			break
		}
	}
	return candidates, nil
}
