package optim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/objective"
	"github.com/gradfit/gradfit/optim/internal/search"
)

// How much worse than the lowest a minimum may be, as a χ² statistic.
const (
	rivalExcess = 4 // To fit about as well: the 95% point for one degree of freedom.
	// slightExcess is what the best of many starts can gain by fitting noise.
	slightExcess = 10
	// polishedExcess is how near the search's rough descents come to a minimum.
	polishedExcess = 0.01
)

// finish descends from the lowest minimum with the caller's options and all the rows, and from the next few
// if they may be as good or if that fit fails. It returns the best of those fits and of an earlier one, which may be nil.
func (s *searcher) finish(ctx context.Context, minima []search.Minimum, searched []graph.Assignment, earlier *Result) (*Result, error) {
	mostFinished := 4
	if s.constrained() { // The search ranks minima as if there were no constraints.
		mostFinished *= 2
	}
	var fits []*Result
	if earlier != nil {
		fits = append(fits, earlier)
	}
	if len(minima) == 0 && earlier == nil {
		minima = []search.Minimum{{X: s.start}} // The fit from there will say what is wrong.
	}
	var failure error
	opts := s.opts
	opts.Restarts = 0
	for i, minimum := range minima[:min(len(minima), mostFinished)] {
		settled := slices.ContainsFunc(fits, func(fit *Result) bool { return fit.Status.OK() })
		worse := minimum.Excess > slightExcess || settled && minimum.Excess > rivalExcess
		if i > 0 && len(fits) > 0 && (ctx.Err() != nil || opts.trains() || worse && s.ranksHold(fits, minima[0].X, searched)) {
			break
		}
		if earlier != nil && s.covers(earlier, minimum.X, searched) {
			continue
		}
		if callback := s.opts.Callback; callback != nil {
			opts.Callback = func(p Progress) { p.Restart += len(fits); callback(p) }
		}
		fit, err := s.problem.fromStarts(ctx, opts, slices.Concat(s.with, objective.Assign(s.params, minimum.X)))
		if failure, opts.Starts = err, nil; errors.Is(err, objective.ErrUndefined) {
			continue
		} else if err != nil {
			return nil, err
		}
		fits, s.evaluations = append(fits, fit), s.evaluations+fit.Evaluations
	}
	if len(fits) == 0 {
		return nil, fmt.Errorf("%w; a search found no start where it is defined", failure)
	}
	best, err := s.choose(fits)
	if err != nil {
		return nil, err
	}
	if s.given != nil && best != s.given && s.chasesNoise(best) {
		best = s.given
	}
	if s.died(best) {
		vec.IndexOrAdd(&best.Warnings, "a parameter on its bound leaves others with no effect, as a weight of 0 does in a mixture; the data may hold fewer components")
	}
	return best, s.noteRival(best, fits)
}

// ranksHold reports whether the search's ranks may be trusted. They ignore any constraints, and so hold only
// once a fit has met those at no cost beside the lowest minimum.
func (s *searcher) ranksHold(fits []*Result, lowest []float64, with []graph.Assignment) bool {
	return !s.constrained() || slices.ContainsFunc(fits, func(fit *Result) bool {
		excess, err := s.model.Excess(with, fit.X, lowest)
		return err == nil && fit.Status.OK() && excess < polishedExcess
	})
}

// covers reports whether a fit leaves no reason to descend from x, because that is the same place or a clearly worse one.
// Starting afresh far along a valley with no end could only hide that it has none.
func (s *searcher) covers(fit *Result, x []float64, with []graph.Assignment) bool {
	gain, err := s.model.Excess(with, fit.X, x)
	return err == nil && !math.IsInf(fit.score, 1) && (fit.Status != Limit && math.Abs(gain) < polishedExcess || fit.Status.OK() && gain < -rivalExcess)
}

// choose picks the lowest loss, and the earliest fit among equals, but for the handicap of a fit that did not end well.
func (s *searcher) choose(fits []*Result) (*Result, error) {
	best := fits[0]
	for _, fit := range fits[1:] {
		gain, err := s.model.Excess(s.seen.With, best.X, fit.X)
		if err != nil {
			return best, err
		}
		needed := s.sameMinimum()
		switch {
		case math.IsInf(fit.score, 1): // It misses a constraint.
			continue
		case math.IsInf(best.score, 1):
			needed = math.Inf(-1)
		case fit.Status.OK() && !best.Status.OK():
			needed = -s.handicap(best)
		case best.Status.OK() && !fit.Status.OK():
			needed = s.handicap(fit)
		}
		if gain > needed {
			best = fit
		}
	}
	return best, nil
}

// handicap is by how much a fit that reached no minimum must better one that did. A search over many starts nearly
// always finds some way to infinity that gains a little, and in a density a spike on one row gains without end.
// But if the given starts lead to infinity, a higher minimum elsewhere is no answer.
func (s *searcher) handicap(fit *Result) float64 {
	switch {
	case !s.model.HasCurve():
		return math.Inf(1)
	case fit == s.given:
		return s.sameMinimum()
	}
	return slightExcess
}

// chasesNoise reports whether a fit betters that from the given starts only as some curve always will on data that
// hold no signal: by little, and while itself hardly better than a constant. Restarts ask for the lowest loss regardless.
func (s *searcher) chasesNoise(fit *Result) bool {
	if s.given.Status != Converged || s.opts.Restarts > 0 {
		return false
	}
	doubt, err := s.model.Doubt(s.subset(1), fit.X)
	if err != nil || doubt != search.NearlyFlat {
		return false
	}
	gain, err := s.model.Excess(s.seen.With, s.given.X, fit.X)
	return err == nil && gain < slightExcess
}

// sameMinimum is the excess below which two fits are taken to have found the same thing.
func (s *searcher) sameMinimum() float64 {
	const precise, rough = 1e-4, 0.1
	if s.opts.Tolerance > 0 || s.opts.GradientTolerance > 0 || s.opts.Method != nil {
		return rough
	}
	return precise
}

// noteRival warns of the first other fit that is lower than the best, or a minimum that is about as low.
func (s *searcher) noteRival(best *Result, fits []*Result) error {
	for _, fit := range fits {
		if fit == best || best.Status != Converged || math.IsInf(fit.score, 1) {
			continue
		}
		excess, err := s.model.Excess(s.seen.With, fit.X, best.X)
		if err != nil {
			return err
		}
		rival := "another minimum fits about as well"
		if fit.Status != Converged {
			rival = "another start led to no minimum, but lower"
		}
		if excess < -s.sameMinimum() || fit.Status == Converged && excess > s.sameMinimum() && excess < rivalExcess {
			vec.IndexOrAdd(&best.Warnings, fmt.Sprintf("%s, with a loss of %.6g against %.6g: %s", rival, fit.Loss, best.Loss, describe(fit)))
			break
		}
	}
	return nil
}

func describe(fit *Result) string {
	var parts []string
	rest := fit.X
	for _, param := range fit.Params {
		size := len(param.Start.Data)
		if len(param.Start.Shape) == 0 {
			parts = append(parts, fmt.Sprintf("%s = %.6g", param.Name, rest[0]))
		} else {
			parts = append(parts, fmt.Sprintf("%s = %.6g", param.Name, rest[:size]))
		}
		rest = rest[size:]
	}
	return strings.Join(parts, ", ")
}
