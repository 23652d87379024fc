package search

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/multistart"
	"github.com/gradfit/gradfit/internal/parallel"
)

// A Request says what to search for. Points hold the free parameters' own values, end to end.
type Request struct {
	With  []graph.Assignment
	Start []float64
	Keep  []bool // The entries of Start that every descent sets out from. Nil means none.
	Seed  uint64
	Extra int // More starts to polish.

	// Descend finds the minimum near x, for a loss that is not a sum of squares. It may be called concurrently.
	Descend func(ctx context.Context, x []float64) (End, error)
	// Violations, if not nil, counts the constraints that x misses. It settles which of two equal minima is returned.
	Violations func(x []float64) int
	// Report, if not nil, is told of the best point after each round.
	Report func(screened int, best []float64)
}

// End is where a descent ended.
type End struct {
	X           []float64
	Loss        float64
	Minimum     bool
	Evaluations int
}

// A Minimum is one that a search found.
type Minimum struct {
	X      []float64
	Excess float64 // Over the lowest; see [Model.Excess].
}

// Search returns the distinct minima that it finds, lowest first, and the number of evaluations that took.
// There are none if the loss was undefined wherever it looked. If ctx ends it returns what it has.
func (m *Model) Search(ctx context.Context, request Request) (minima []Minimum, evaluations int, err error) {
	s, err := m.newSpace(request, parallel.Workers())
	if err != nil {
		return nil, 0, err
	}
	search := s.anyLoss
	if s.exact && s.bySquares {
		search = s.leastSquares
	}
	found, err := search(ctx)
	if err != nil {
		return nil, 0, err
	}
	const mostSimplified = 8
	for i, f := range found {
		if i < mostSimplified {
			s.simplify(f.Point.x)
		}
		minima = append(minima, Minimum{s.admissible(s.workers[0], f.Point.x), m.excess(f.Loss, found[0].Loss, s.sample.allRows)})
	}
	return minima, s.evaluations(), nil
}

func (m *Model) newSpace(request Request, workers int) (s *space, err error) {
	const (
		mostSampled = 1 << 14
		// usualWork is the work of one evaluation beyond which the draws get fewer, down to leastEffort.
		usualWork, leastEffort = 40000, 0.2
		rounding               = 1e-26 // of the observations' sum of squares
	)
	s = &space{Model: m, Request: request, drawn: m.all()}
	for i, keep := range request.Keep {
		if keep {
			s.drawn &^= 1 << i
		}
	}
	if s.sample, err = m.sample(request.With, mostSampled); err != nil {
		return nil, err
	}
	s.effort = min(1, max(leastEffort, usualWork/s.sample.work()))
	s.workers = make([]*worker, workers)
	for i := range s.workers {
		if s.workers[i], err = s.newWorker(); err != nil {
			return nil, err
		}
	}
	observed := s.sample.observations()
	s.guideBy(observed)
	if s.bySquares = s.workers[0].projector != nil; s.bySquares && observed != nil {
		if weight, err := graph.Eval(m.weight, request.With...); err == nil && len(weight.Data) > 0 {
			s.floor = rounding * floats.Dot(observed, observed) * floats.Min(weight.Data)
		}
	}
	return s, nil
}

// run searches from fresh draws and from the given groups of starts.
func (s *space) run(ctx context.Context, plan multistart.Plan, groups ...[]point) ([]scored, error) {
	const drawsPerEntry = 80
	searched := s.searched()
	if searched == 0 {
		plan.Rounds = 0
	}
	plan.Polished = max(s.scaled(plan.Polished), 2) + s.Extra
	draws := s.proposals(s.draws(drawsPerEntry, searched)+10*s.Extra+1, s.Start, s.drawn, replace)
	return multistart.Run(ctx, s, plan, append(groups, draws)...)
}

// leastSquares searches again with more effort while the curve that it finds looks wrong. The formula may simply
// not suit the data, so it stops once two searches agree, unless there are waves, whose best minimum is narrow.
func (s *space) leastSquares(ctx context.Context) (found []scored, err error) {
	const (
		moreEffort, mostSearches = 3, 3
		mostWork                 = 3e8 // of all evaluations: a few tenths of a second
	)
	entries, usual := s.searched().size(), s.effort
	defer func() { s.effort = usual }()
	plan := multistart.Plan{Polished: min(5*entries, 30), PolishedNeighbours: min(entries, 3), Leaders: 4, Depth: 0.5, Rounds: 4 + 2*entries, Patience: min(entries, 2)}
	for range mostSearches {
		more, err := s.run(ctx, plan)
		if err != nil {
			return nil, err
		}
		agree := len(found) > 0 && len(more) > 0 && math.Abs(more[0].Loss-found[0].Loss) <= s.Resolution(found[0].Loss)
		found = multistart.Distinct(slices.Concat(found, more), s.Resolution)
		work := float64(s.evaluations()) * s.sample.work()
		if ctx.Err() != nil || entries == 0 || work > mostWork || agree && (s.sample.waves == 0 || entries < 3) {
			break
		}
		if len(found) > 0 {
			if doubt, err := s.Doubt(s.With, found[0].Point.x, s.ignored...); doubt == "" || entries == 1 {
				return found, err
			}
		}
		s.effort *= moreEffort
	}
	return found, nil
}

func (s *space) evaluations() (count int) {
	for _, w := range s.workers {
		if count += w.evaluations; w.projector != nil {
			count += w.projector.evaluations
		}
	}
	return count
}

// surrogateMinima gives the best few minima of least squares and, under a robust loss, those without any outliers too.
func (s *space) surrogateMinima(ctx context.Context) ([]scored, error) {
	const most = 3
	if !s.bySquares {
		return nil, nil
	}
	all, err := s.leastSquares(ctx)
	all = all[:min(len(all), most)]
	if err != nil || !s.robust {
		return all, err
	}
	if s.ignore(s.sample.spikes()); s.ignored == nil {
		return all, nil
	}
	s.guideBy(s.sample.observations())
	clean, err := s.leastSquares(ctx)
	return slices.Concat(clean[:min(len(clean), most)], all), err
}

// anyLoss searches by the caller's descent, beginning with the best minima of the surrogate, if there was one.
func (s *space) anyLoss(ctx context.Context) ([]scored, error) {
	const drawsOfTheRest = 30
	surrogate, err := s.surrogateMinima(ctx)
	if err != nil {
		return nil, err
	}
	s.bySquares, s.lenient = false, s.HasCurve()
	entries := s.searched().size()
	plan := multistart.Plan{Polished: min(2+3*entries, 20), PolishedNeighbours: 2, Depth: 0.5, Rounds: 2 + entries}
	var groups [][]point
	for _, f := range surrogate {
		groups = append(groups, s.proposals(drawsOfTheRest, f.Point.x, s.drawn&^s.uses[s.residuals], replace))
		plan.Polished, plan.PolishedNeighbours = 2, 1
	}
	found, err := s.run(ctx, plan, groups...)
	if len(found) == 0 && !s.lenient { // Perhaps there is no minimum.
		s.lenient, plan.Rounds, plan.Polished = true, 0, 2
		found, err = s.run(ctx, plan)
	}
	return found, err
}
