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
)

// A validation predicts some rows from the others, at fixed parameters and coefficients.
type validation struct {
	kept     system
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
	z := t.solver.(nearest)
	candidates := []candidate{{solver: z, cost: usualCost}}
	if z.neighbours *= 2; t.rows.count() <= mostRowsForMore && z.neighbours < t.rows.count() {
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
		precision, information := t.trend.normalEquations(t.trend.withPrior(pilot.solver.likelihood(pilot.system()).gram))
		residuals = residuals.Sub(firstColumns(t.rows.Columns.Expr(), t.trend.size()).MatMul(graph.Solve(precision, information)))
	}
	s := t.system()
	values, err := graph.EvalAll([]graph.Expr{residuals, graph.Broadcast(s.diagonal(), residuals)}, f.starts[0]...)
	if err != nil {
		return v, err
	}
	order, count := f.random.Perm(n), max(min(mostHeld, n-int(leastShareKept*float64(n))), 1)
	held, kept := order[:count], order[count:]
	slices.Sort(kept)
	v.x, v.y, v.noise = takeRows(s.x, held), vec.Take(values[0].Data, held), vec.Take(values[1].Data, held)
	v.kept = system{
		kernel: covariance.At(t.Kernel, f.starts[0]...), x: takeRows(s.x, kept),
		columns: graph.Vector(vec.Take(values[0].Data, kept)).AsColumn(), noise: graph.Vector(vec.Take(values[1].Data, kept)),
	}
	return v, nil
}

func (v validation) score(c *candidate, s system, statistics []graph.Array) error {
	defer v.progress.Advance()
	given, err := c.solver.condition(s, statistics)
	if err != nil {
		return err
	}
	means, variances, err := given.marginals(whole(s.kernel), v.x)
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
	n, count := v.kept.x.Shape.Rows(), most
	for count > n/4 || float64(n*count*count*passes) > work || checkMemory(count, t.MemoryLimit, "") != nil && count > 0 {
		count /= 2
	}
	if count == 0 {
		return nil, nil
	}
	pool := rowRange(v.kept.x, 0, 2*count)
	g := offsetGrouping(v.kept.kernel, v.kept.x)
	k, _ := g.split(v.kept.kernel)
	pivots, missed, err := pickPoints(k, pool, count)
	if err != nil {
		return nil, err
	}
	s, some := v.kept, evenly(n, mostRows)
	if g != nil { // Every row bears on its level's offset.
		some = vec.Sequence(n)
	}
	which := indices(some)
	s.x, s.columns, s.noise = takeRows(s.x, some), s.columns.Gather(which), s.noise.Gather(which)
	s.jitter = meanVariance(s.kernel, s.x).Times(inducingJitter)
	for m := min(fewest, count); m <= count; m *= 2 {
		if missed[m-1] > rival {
			v.progress.Advance()
			continue
		}
		// The bound is within a nat of the likelihood once the trace term is below 1.
		isExact := missed[m-1]*float64(n) < stat.HarmonicMean(v.noise, nil)
		c := candidate{solver: sparse{takeRows(pool, pivots[:m]).Expr()}, cost: costOfPoint * float64(m*m), isLargeEnough: isExact || m < count}
		statistics, err := graph.EvalAll(c.solver.likelihood(s).statistics)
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
