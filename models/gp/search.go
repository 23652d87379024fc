package gp

import (
	"cmp"
	"slices"

	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/multistart"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
	"github.com/gradfit/gradfit/models/gp/internal/starts"
	"github.com/gradfit/gradfit/optim"
)

// The size of a search, for each term of the kernel.
const (
	screenedStarts = 32
	polishedStarts = 3
)

// search screens many starts and polishes the best, on a subset if the rows are many.
func (f *fitter) search(t task) error {
	const mostKept = 3
	if len(t.unknowns) == 0 || f.opts.MaxIterations == optim.NoSteps {
		return nil
	}
	work := &tally{callback: f.opts.Callback}
	s, optima, err := f.explore(t, searchHarmonics, work)
	if err == nil && len(optima) > 0 && s.task.isTooSharp(s.startAt(optima[0].Point)) && f.ctx.Err() == nil {
		s, optima, err = f.explore(t, 0, work)
	}
	if err != nil || len(optima) == 0 {
		return err
	}
	_, onLattice := s.task.solver.(solver.Lattice)
	if !onLattice && !s.task.isTruncated() && s.task.rows.count() == t.rows.count() {
		f.searched = &s.objective
	}
	f.starts = nil
	for _, o := range optima[:min(len(optima), mostKept)] {
		f.starts = append(f.starts, s.startAt(point{t.unknowns.LongestFirst(o.Point.guess, t.forms), o.Point.fit}))
	}
	searching := &optim.Result{Evaluations: work.evaluations}
	if f.stages = append(f.stages, searching); f.searched != nil && optima[0].Point.fit != nil { // The history goes on from its polish.
		f.stages = append(f.stages, optima[0].Point.fit)
		searching.Evaluations -= f.last().Evaluations
	}
	if onLattice && f.isQuasiNewton() { // The last descent, whose steps cost far more, then has only to confirm the minimum.
		return f.run(s.objective, f.rough(mostPolishSteps), finalGain)
	}
	return nil
}

// explore finds the optima of a cheap likeness of t.
func (f *fitter) explore(t task, harmonics int, work *tally) (*space, []optimum, error) {
	small, err := t.forSearch(harmonics, f.random)
	if err != nil {
		return nil, nil, err
	}
	s := &space{fitter: f, objective: newObjective(small)}
	if s.screener, err = newScreener(small, work); err != nil {
		return nil, nil, err
	}
	plan, groups := s.plan()
	optima, err := multistart.Run(f.ctx, s, plan, groups...)
	return s, optima, err
}

// plan sizes the search, and gives its groups of starts.
func (s *space) plan() (plan multistart.Plan, groups [][]point) {
	const mostRounds, leaders = 6, 2
	us, terms := s.task.unknowns, s.task.unknowns.ShapedTerms()
	plan = multistart.Plan{Polished: polishedStarts*terms + s.opts.Restarts, PolishedNeighbours: 1, Rounds: mostRounds, Leaders: leaders, Patience: min(terms, 2)}
	var points []point
	for _, g := range us.Hypercube(screenedStarts*plan.Polished/polishedStarts, s.random) {
		points = append(points, point{guess: g})
	}
	switch {
	case !s.isQuasiNewton(): // The caller's method does all the descent.
		plan = multistart.Plan{Polished: 1}
	case s.opts.Restarts == 0 && s.screensDensely():
		plan = multistart.Plan{Polished: 2}
	}
	length := slices.IndexFunc(us, func(u starts.Unknown) bool { return u.Argument == covariance.Lengthscale })
	if terms > 1 || length < 0 || us[length].IsVector || s.task.hasPeriodic() {
		return plan, [][]point{points}
	}
	// With one length, the optima differ in it, and the best starts tend to share one. So each stretch of it gets a polish.
	slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.guess[length][0], b.guess[length][0]) })
	groups, plan.Polished = slices.Collect(slices.Chunk(points, (len(points)+plan.Polished-1)/plan.Polished)), 1
	return plan, groups
}

// screensDensely holds if there is just a length and a share of noise to find, and so few rows that the likelihood's
// peaks are wider than the gaps between the starts.
func (s *screener) screensDensely() bool {
	const mostEntries, mostRows = 3, 50
	entries := 0
	for _, param := range s.params {
		entries += len(param.Start.Data)
	}
	return entries <= mostEntries && s.task.rows.count() <= mostRows && !s.task.hasPeriodic() && s.task.Likelihood == Gaussian
}

// A point of the search has the unknowns, and the other parameters as some polish left them.
type point struct {
	guess starts.Guess
	fit   *optim.Result
}

// space is the likelihood as a multistart.Space.
type space struct {
	*fitter
	*screener
	objective objective
	tried     *optim.Result // The last optimum whose neighbours were proposed.
}

func (s *space) startAt(p point) start {
	at := slices.Clone(s.task.noiseStart)
	if p.fit != nil && len(p.fit.Params) > len(s.task.unknowns) {
		at = p.fit.Assignments()
	}
	return append(at, s.task.unknowns.Assign(p.guess)...)
}

func (s *space) Neighbours(best optimum, _ int) (groups [][]point, _ error) {
	haveFailed := s.tried != nil && best.Loss > s.tried.Loss-distinctGain
	s.tried = best.Point.fit
	for _, guesses := range s.task.unknowns.Neighbours(best.Point.guess, haveFailed, len(s.task.forms), s.random) {
		group := make([]point, len(guesses))
		for i, g := range guesses {
			group[i] = point{g, best.Point.fit}
		}
		groups = append(groups, group)
	}
	return groups, nil
}

func (*space) Resolution(float64) float64 { return distinctGain }
