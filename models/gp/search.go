package gp

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/optim"
)

// The size of a search, for each term of the kernel.
const (
	screenedStarts = 32
	polishedStarts = 3
)

// Tolerances, in nats: of a start's polish, which only has to rank it, and of the fit.
const (
	roughGain = 1e-3
	finalGain = 1e-9
)

type start = []graph.Assignment

// fit searches for a start, descends from it, and conditions on the rows.
func (t task) fit(ctx context.Context, opts optim.Options) (*Posterior, error) {
	if t.rows.count() == t.trend.size() && t.trend.priorGram.Data == nil && t.Prior.IsZero() {
		opts.MaxIterations = optim.NoSteps // The trend takes up every row, so the likelihood is constant.
	}
	found, err := t.search(ctx, opts)
	if err != nil {
		return nil, err
	}
	if t.learnsInducing() {
		if t.Inducing, err = t.learnInducing(ctx, opts, &found); err != nil {
			return nil, err
		}
	}
	if len(t.unknowns) > 0 {
		opts.Restarts = 0
	}
	problem := found.problem
	if problem == nil {
		problem = optim.NewProblem(t.loss())
		if err := t.chooseAmong(ctx, problem, &found); err != nil {
			return nil, err
		}
	}
	opts.Tolerance = cmp.Or(opts.Tolerance, t.share(finalGain*(1+float64(t.rows.count())/100), found.loss))
	fit, err := problem.Fit(ctx, opts, found.starts[0]...)
	if err != nil {
		return nil, err
	}
	found.credit(fit)
	return t.posterior(fit)
}

// share turns a gain in nats into a share of a loss, whose size depends on y's units.
func (t task) share(gain, loss float64) float64 {
	return gain / max(math.Abs(loss), float64(t.rows.count()))
}

// findings are where a search ended.
type findings struct {
	starts      []start // The distinct optima, best first.
	loss        float64 // At the best.
	evaluations int

	// If the search was on all the rows, the fit goes on with its problem and its history.
	problem *optim.Problem
	history []optim.Record
}

// credit adds the search's work to a fit's.
func (f findings) credit(fit *optim.Result) {
	for i := range fit.History {
		fit.History[i].Evaluations += f.evaluations
	}
	fit.Evaluations += f.evaluations
	if earlier := len(f.history) - 1; earlier > 0 && len(fit.History) > 0 {
		fit.History, fit.Iterations = slices.Concat(f.history[:earlier], fit.History), fit.Iterations+earlier
		for i := range fit.History {
			fit.History[i].Iteration = i
		}
	}
}

// search screens many starts and polishes the best, on a subset if the rows are many.
func (t task) search(ctx context.Context, opts optim.Options) (f findings, err error) {
	if f.starts = []start{t.centre()}; len(t.unknowns) == 0 || opts.MaxIterations == optim.NoSteps {
		return f, nil
	}
	random := rand.New(rand.NewPCG(opts.Seed, 0))
	small, err := t.forSearch(random)
	if err != nil {
		return f, err
	}
	loss, misfit := small.trend.integrate(small.system().reduce())
	problem := optim.NewProblem(plus(loss, t.Prior))
	if small.rows.count() == t.rows.count() && small.Solver == t.Solver {
		f.problem = problem
	}
	polished := polishedStarts*len(kernel.Terms(t.Kernel)) + opts.Restarts
	starts, losses, err := small.screen(ctx, problem, optim.NewProblem(misfit), screenedStarts*polished/polishedStarts, random)
	if err != nil || len(starts) == 0 {
		return f, ignoring(ctx, err)
	}
	f.starts, f.loss, f.evaluations = starts[:1], losses[0], 2*len(starts)
	if _, isQuasiNewton := opts.Method.(optim.LBFGS); opts.Method != nil && !isQuasiNewton {
		return f, nil // The caller's method does all the descent.
	}
	const mostSteps = 200
	opts.Starts, opts.Restarts, opts.Tolerance = nil, 0, small.share(roughGain, losses[0])
	opts.MaxIterations = min(cmp.Or(opts.MaxIterations, mostSteps), mostSteps)
	return f, f.polish(ctx, problem, starts[:min(polished, len(starts))], opts)
}

// ignoring drops the error of a cancelled context, as the fit will report that with its best point.
func ignoring(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// screen ranks a Latin hypercube of starts, less those where the loss is undefined. Each start's
// variances are first scaled together to fit y, which has a closed form.
func (t task) screen(ctx context.Context, loss, misfit *optim.Problem, count int, random *rand.Rand) (starts []start, losses []float64, err error) {
	places := make([][]float64, count)
	for _, u := range t.unknowns {
		for i, stratum := range random.Perm(count) {
			// A vector's entries stray about one place, since one very short lengthscale would hide the others.
			const stray = 0.3
			common := (float64(stratum) + 0.5) / float64(count)
			for _, s := range u.spans {
				place := common + stray*(random.Float64()-0.5)
				if !u.isVector {
					place = common
				} else if s.choices != nil {
					place = random.Float64()
				}
				places[i] = append(places[i], place)
			}
		}
	}
	amplitudes := slices.Repeat([]float64{1}, count)
	build := func() (starts []start) {
		for i, rest := range places {
			next := func() (place float64) {
				place, rest = rest[0], rest[1:]
				return place
			}
			var s start
			for _, u := range t.unknowns {
				s = append(s, u.param.To(u.at(next, amplitudes[i])))
			}
			starts = append(starts, s)
		}
		return starts
	}
	misfits, err := misfit.Losses(ctx, build())
	if err != nil {
		return nil, nil, err
	}
	for i, m := range misfits {
		if m > 0 && !math.IsInf(m, 1) {
			amplitudes[i] = m / float64(t.rows.count())
		}
	}
	all := build()
	unranked, err := loss.Losses(ctx, all)
	for _, i := range ranking(unranked) {
		if !math.IsInf(unranked[i], 1) {
			starts, losses = append(starts, all[i]), append(losses, unranked[i])
		}
	}
	return starts, losses, err
}

// polish descends from the starts side by side, and keeps the distinct optima.
func (f *findings) polish(ctx context.Context, problem *optim.Problem, starts []start, opts optim.Options) error {
	fits, errs := make([]*optim.Result, len(starts)), make([]error, len(starts))
	parallel.Run(parallel.Workers(), len(starts), func(_, i int) {
		own := opts
		if i > 0 {
			own.Callback = nil // Its calls must not overlap.
		}
		fits[i], errs[i] = problem.Fit(ctx, own, starts[i]...)
	})
	if fits = slices.DeleteFunc(fits, func(fit *optim.Result) bool { return fit == nil }); len(fits) == 0 {
		return errs[0]
	}
	slices.SortStableFunc(fits, func(a, b *optim.Result) int { return cmp.Compare(a.Loss, b.Loss) })
	if f.starts, f.loss = nil, fits[0].Loss; f.problem != nil {
		f.history = fits[0].History
	}
	for i, fit := range fits {
		if f.evaluations += fit.Evaluations; i == 0 || fit.Loss-fits[i-1].Loss > 100*roughGain {
			f.starts = append(f.starts, fit.Assignments())
		}
	}
	return nil
}

// chooseAmong keeps the optimum of the subset that does best on all the rows. They take turns, to spare memory.
func (t task) chooseAmong(ctx context.Context, problem *optim.Problem, f *findings) error {
	if len(f.starts) == 1 {
		f.loss = 0
		return nil
	}
	losses := make([]float64, len(f.starts))
	for i := range losses {
		loss, err := problem.Losses(ctx, f.starts[i:i+1])
		if err != nil {
			return ignoring(ctx, err)
		}
		losses[i], f.evaluations = loss[0], f.evaluations+1
	}
	best := ranking(losses)[0]
	f.starts, f.loss = f.starts[best:], losses[best]
	return nil
}
