package optim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim/internal/objective"
	"github.com/gradfit/gradfit/optim/internal/rows"
	"github.com/gradfit/gradfit/optim/internal/search"
)

// A searcher is one fit's search for starts.
type searcher struct {
	problem *Problem
	opts    Options
	with    []graph.Assignment
	params  []graph.Param // with the starts that with gives them
	start   []float64
	given   *Result // the fit from the given starts, once there is one

	seen        *objective.Objective // the loss on the rows that the search may see
	model       *search.Model        // of that loss
	table       *rows.Table          // nil if the search takes all of those rows
	subsets     [len(searchedRows)][]graph.Assignment
	evaluations int
}

// fromNothing fits when some starts are missing. The search keeps to those that were given, unless that fit is in doubt.
func (s *searcher) fromNothing(ctx context.Context) (*Result, error) {
	var keep []bool
	for _, param := range s.params {
		for range param.Start.Data {
			keep = append(keep, !lacksStart(param, s.with) && s.model.Steers(len(keep)))
		}
	}
	fit, err := s.search(ctx, keep, nil)
	if !slices.Contains(keep, true) || s.opts.trains() {
		return fit, err
	}
	s.opts.Restarts = 0
	return s.reconsider(ctx, fit, err)
}

// reconsider takes the outcome of a fit from the given starts, and searches if that is in doubt or if restarts ask for it.
func (s *searcher) reconsider(ctx context.Context, given *Result, failure error) (*Result, error) {
	if failure != nil && !errors.Is(failure, objective.ErrUndefined) || ctx.Err() != nil {
		return given, failure
	}
	doubt, err := s.doubt(given)
	if err != nil {
		return nil, err
	}
	if doubt == "" && s.opts.Restarts == 0 {
		return given, nil
	}
	if s.given, s.evaluations, s.opts.Starts = given, 0, nil; given != nil {
		s.evaluations = given.Evaluations
	}
	best, err := s.search(ctx, nil, given)
	switch {
	case err != nil && given == nil:
		return nil, failure
	case err != nil: // The search was only a second opinion.
		return interruptedIf(ctx, given), nil
	case best != given:
		best.Warnings = slices.Insert(best.Warnings, 0, displaced(given, doubt))
	}
	return best, nil
}

func displaced(given *Result, doubt string) string {
	if given == nil {
		return "this result came from a search, because the loss is undefined at the given starts"
	}
	if doubt != "" {
		doubt = " and " + doubt
	}
	return fmt.Sprintf("this result came from a search, not from the given starts; the fit from those ended at a loss of %.6g%s", given.Loss, doubt)
}

// doubt says why a fit, which is nil if its start was undefined, may not be the best. It is empty if nothing suggests so.
func (s *searcher) doubt(fit *Result) (string, error) {
	switch {
	case fit == nil:
		return "was undefined", nil
	case fit.Status == Limit && s.opts.MaxIterations > 0:
		return "", nil
	case !fit.Status.OK() && (s.model.HasCurve() || !s.model.Unimodal()):
		return "was not at a minimum", nil
	case s.model.Unimodal():
		return "", nil
	case fit.Iterations > 0 && s.leftBehind(fit):
		return "never moved some parameter", nil
	case s.died(fit):
		return "lost a component at a bound", nil
	case !s.model.HasCurve():
		return "", nil
	}
	if s.seen.LongestInput() > searchedRows[1] { // Fewer are quicker to look at than to choose from.
		if err := s.splitRows(); err != nil {
			return "", err
		}
	}
	doubt, err := s.model.Doubt(s.subset(0), fit.X)
	return string(doubt), err
}

// leftBehind reports whether an entry is just where it started, though no bound holds it: it has no slope there.
func (s *searcher) leftBehind(fit *Result) bool {
	for i, entry := range s.seen.Entries {
		if x := fit.X[i]; x == s.start[i] && entry.Param.Lower < x && x < entry.Param.Upper {
			return true
		}
	}
	return false
}

// died reports whether a bound has switched off part of a loss with no curve, as a weight of 0 does in a mixture.
func (s *searcher) died(fit *Result) bool {
	return !s.model.HasCurve() && s.model.Dead(s.seen.With, fit.X)
}

// search tries to better a fit, which may be nil. Many rows are searched on a subset, and again on a larger one
// if that shows something which the first missed.
func (s *searcher) search(ctx context.Context, keep []bool, best *Result) (*Result, error) {
	if err := s.splitRows(); err != nil {
		return nil, err
	}
	for level := range searchedRows {
		with := s.subset(level)
		if level > 0 {
			if again, err := s.missed(with, best); err != nil || !again {
				return best, err
			}
		}
		minima, evaluations, err := s.model.Search(ctx, search.Request{
			With: with, Start: s.start, Keep: keep, Seed: s.opts.Seed, Extra: s.opts.Restarts, Descend: s.descender(with), Report: s.reporter(),
			Violations: s.violations(),
		})
		if err != nil {
			return nil, err
		}
		if s.evaluations += evaluations; len(minima) > 0 {
			if evaluations, err = s.model.PlaceSteps(ctx, s.seen.With, minima[0].X); err != nil {
				return nil, err
			}
			s.evaluations += evaluations
		}
		if best, err = s.finish(ctx, minima, with, best); err != nil {
			return nil, err
		}
		if best.Evaluations = s.evaluations; s.table == nil || ctx.Err() != nil {
			break
		}
	}
	return interruptedIf(ctx, best), nil
}

// missed reports whether more rows cast a doubt on a fit which the first subset could not settle.
func (s *searcher) missed(more []graph.Assignment, fit *Result) (bool, error) {
	if s.model.Unimodal() {
		return false, nil
	}
	before, err := s.model.Doubt(s.subset(0), fit.X)
	if err != nil {
		return false, err
	}
	now, err := s.model.Doubt(more, fit.X)
	return now == search.NearlyFlat || now != "" && before == "", err
}

// descender serves the search with rough fits.
func (s *searcher) descender(with []graph.Assignment) func(context.Context, []float64) (search.End, error) {
	rough := Options{MaxIterations: 200, Tolerance: 1e-9, AllowInfinite: true}
	const few = 10 // L-BFGS takes about ten steps for each of more numbers, where a measured Hessian needs one.
	if entries := len(s.start); entries > few && !s.model.HasCurve() {
		if rough.MaxIterations = rough.MaxIterations * entries / few; !s.seen.Problem.Kinked() {
			rough.Method = bfgs{}
		}
	}
	return func(ctx context.Context, x []float64) (search.End, error) {
		fit, err := (&Problem{s.seen.Problem}).fromStarts(ctx, rough, slices.Concat(with, objective.Assign(s.params, x)))
		if err != nil {
			return search.End{}, err
		}
		return search.End{X: fit.X, Loss: fit.Loss, Minimum: fit.Status.OK(), Evaluations: fit.Evaluations}, nil
	}
}

func (s *searcher) constrained() bool { return len(s.problem.inner.Constraints) > 0 }

// violations counts the inequalities that a point misses. No start meets an equality.
func (s *searcher) violations() func([]float64) int {
	if !s.constrained() {
		return nil
	}
	p := s.seen.Problem
	binding, err := s.seen.BindProgram("constraints for the search", p.ConstraintValues)
	return func(x []float64) (count int) {
		if err != nil || binding.Run(x) != nil {
			return 0 // The descent will report it.
		}
		for i, c := range p.Constraints {
			if !c.Equality && slices.ContainsFunc(binding.Output(i).Data, func(value float64) bool { return value < 0 }) {
				count++
			}
		}
		return count
	}
}

func (s *searcher) reporter() func(int, []float64) {
	if s.opts.Callback == nil {
		return nil
	}
	return func(screened int, x []float64) {
		if at, err := s.problem.Evaluate(slices.Concat(s.with, objective.Assign(s.params, x))...); err == nil {
			s.opts.Callback(Progress{Loss: at.Loss, HeldOut: math.NaN(), Screened: screened, X: x})
		}
	}
}

func interruptedIf(ctx context.Context, fit *Result) *Result {
	if ctx.Err() != nil {
		fit.Status, fit.Reason = interrupted.Status, interrupted.Reason
	}
	return fit
}
