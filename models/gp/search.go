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

// Gains in the likelihood, in nats.
const (
	distinctGain = 0.05 // Tells two optima apart.
	roughGain    = 1e-3 // Ends a polish, which only has to rank its start.
	finalGain    = 1e-9 // Ends the fit to a few rows. Rounding grows with the rows, and so must this.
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
	opts.Tolerance = cmp.Or(opts.Tolerance, t.share(finalGain*math.Pow(1+float64(t.rows.count())/1000, 2), found.loss))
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
	s := searcher{small, problem, optim.NewProblem(misfit), opts}
	polished := polishedStarts*len(kernel.Terms(t.Kernel)) + opts.Restarts
	starts, err := s.screen(ctx, &f, t.hypercube(screenedStarts*polished/polishedStarts, random))
	if err != nil || len(starts) == 0 {
		return f, ignoring(ctx, err)
	}
	f.starts, f.loss = []start{starts[0].start}, starts[0].loss
	if _, isQuasiNewton := opts.Method.(optim.LBFGS); opts.Method != nil && !isQuasiNewton {
		return f, nil // The caller's method does all the descent.
	}
	return f, ignoring(ctx, s.climb(ctx, &f, starts[:min(polished, len(starts))], random))
}

// A searcher tries starts on the rows of its task.
type searcher struct {
	task
	loss, misfit *optim.Problem
	opts         optim.Options
}

// climb polishes the starts, and then those neighbours of the best optimum that promise
// most, for as long as that finds a better one.
func (s searcher) climb(ctx context.Context, f *findings, starts []screened, random *rand.Rand) error {
	const mostRounds, polishedNeighbours = 5, 2
	var optima []*optim.Result
	for round := range mostRounds {
		more, err := s.polish(ctx, f, starts)
		if len(optima)+len(more) == 0 {
			return err
		}
		before := f.loss
		optima = append(optima, more...)
		slices.SortStableFunc(optima, func(a, b *optim.Result) int { return cmp.Compare(a.Loss, b.Loss) })
		if f.keep(optima); round > 0 && f.loss > before-distinctGain || ctx.Err() != nil {
			break
		}
		best, err := s.guessAt(optima[0])
		if err == nil {
			starts, err = s.screen(ctx, f, s.neighbours(best, random))
		}
		if err != nil {
			return err
		}
		starts = starts[:min(len(starts), polishedNeighbours)]
	}
	return nil
}

// ignoring drops the error of a cancelled context, as the fit will report that with its best point.
func ignoring(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

type screened struct {
	start
	loss float64
}

// screen ranks guesses, less those where the loss is undefined. Each one's variances are first scaled
// together to fit y, which has a closed form.
func (s searcher) screen(ctx context.Context, f *findings, guesses []guess) (ranked []screened, err error) {
	starts := make([]start, len(guesses))
	for i, g := range guesses {
		starts[i] = s.startAt(g, 1)
	}
	misfits, err := s.misfit.Losses(ctx, starts)
	if err != nil {
		return nil, err
	}
	for i, misfit := range misfits {
		if misfit > 0 && !math.IsInf(misfit, 1) {
			starts[i] = s.startAt(guesses[i], misfit/float64(s.rows.count()))
		}
	}
	losses, err := s.loss.Losses(ctx, starts)
	for _, i := range ranking(losses) {
		if !math.IsInf(losses[i], 1) {
			ranked = append(ranked, screened{starts[i], losses[i]})
		}
	}
	f.evaluations += 2 * len(starts)
	return ranked, err
}

// polish descends from the starts side by side. One that fails is left out.
func (s searcher) polish(ctx context.Context, f *findings, starts []screened) ([]*optim.Result, error) {
	const mostSteps = 200
	fits, errs := make([]*optim.Result, len(starts)), make([]error, len(starts))
	parallel.Run(parallel.Workers(), len(starts), func(_, i int) {
		opts := s.opts
		opts.Starts, opts.Restarts, opts.Tolerance = nil, 0, s.share(roughGain, starts[i].loss)
		if opts.MaxIterations = min(cmp.Or(opts.MaxIterations, mostSteps), mostSteps); i > 0 {
			opts.Callback = nil // Its calls must not overlap.
		}
		fits[i], errs[i] = s.loss.Fit(ctx, opts, starts[i].start...)
	})
	fits = slices.DeleteFunc(fits, func(fit *optim.Result) bool { return fit == nil })
	for _, fit := range fits {
		f.evaluations += fit.Evaluations
	}
	return fits, cmp.Or(errs...)
}

// keep notes the best few of some ranked optima that are distinct.
func (f *findings) keep(optima []*optim.Result) {
	if f.starts, f.loss = nil, optima[0].Loss; f.problem != nil {
		f.history = optima[0].History
	}
	for i, fit := range optima {
		if len(f.starts) < polishedStarts && (i == 0 || fit.Loss-optima[i-1].Loss > distinctGain) {
			f.starts = append(f.starts, fit.Assignments())
		}
	}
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
