package optim

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// Each use of Options.Seed draws from streams of its own. Package rows has those between these.
const (
	restartStreams = 0
	subsetStreams  = 3 << 56
	centreStream   = 4 << 56
)

// fromStarts descends from the starts that it is given and from any random restarts, with no search.
func (p *Problem) fromStarts(ctx context.Context, opts Options, with []graph.Assignment) (*Result, error) {
	o, err := p.bind(&opts, with)
	if err != nil {
		return nil, err
	}
	if opts.Restarts > 0 || len(opts.Starts) > 0 {
		return bestOfStarts(ctx, o)
	}
	return descend(ctx, o)
}

// bestOfStarts runs from o's start and from all further ones.
func bestOfStarts(ctx context.Context, o *Objective) (*Result, error) {
	opts := *o.opts
	if callback := opts.Callback; callback != nil {
		var turn sync.Mutex
		opts.Callback = func(p Progress) {
			turn.Lock()
			defer turn.Unlock()
			callback(p)
		}
	}
	count := 1 + len(opts.Starts) + opts.Restarts
	results, errs := make([]*Result, count), make([]error, count)
	parallel.Run(parallel.Workers(), count, func(_, i int) {
		if i > 0 && ctx.Err() != nil {
			return
		}
		other, err := (&Problem{o.inner.Problem}).bind(&opts, slices.Concat(o.given, o.nthStart(i)))
		if err == nil {
			other.restart = i
			results[i], err = descend(ctx, other)
		}
		errs[i] = err
	})
	// An undefined start is an error only if no other was any use.
	undefined := errs[0]
	if err := firstError(slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, objective.ErrUndefined) })); err != nil {
		return nil, err
	}
	if results = slices.DeleteFunc(results, func(r *Result) bool { return r == nil }); len(results) == 0 {
		return nil, undefined
	}
	return interruptedIf(ctx, bestResult(results)), nil
}

// bestResult picks the lowest loss, held out if there is one. Among losses
// that differ only by rounding it prefers a fit that ended well, then the first.
func bestResult(results []*Result) *Result {
	const sameMinimum = 1e-10
	lowest := slices.MinFunc(results, func(a, b *Result) int { return cmp.Compare(a.score, b.score) })
	best, evaluations := lowest, 0
	for _, r := range slices.Backward(results) {
		evaluations += r.Evaluations
		if r.Status.OK() && r.score <= lowest.score+sameMinimum*math.Abs(lowest.score) {
			best = r
		}
	}
	best.Evaluations = evaluations
	return best
}

func (o *Objective) nthStart(n int) []graph.Assignment {
	if n == 0 {
		return nil
	}
	if n <= len(o.opts.Starts) {
		return o.opts.Starts[n-1]
	}
	random := rand.New(rand.NewPCG(o.opts.Seed, restartStreams+uint64(n)))
	values := make([]float64, len(o.inner.Entries))
	for i, e := range o.inner.Entries {
		values[i] = draw(e, random, cmp.Or(o.Scale[i], 1))
	}
	return objective.Assign(o.inner.Params, values)
}

// draw gives a random start: anywhere between two bounds, and otherwise about
// the given start, now close to it and now an order of magnitude away.
func draw(e objective.Entry, random *rand.Rand, scale float64) float64 {
	lower, upper := e.Param.Lower, e.Param.Upper
	var value float64
	switch {
	case e.Param.Positive && lower > 0 && vec.Finite(upper):
		value = lower * math.Pow(upper/lower, random.Float64())
	case e.Param.Positive:
		value = e.Start * math.Pow(10, random.NormFloat64())
	case vec.Finite(upper - lower):
		value = lower + (upper-lower)*random.Float64()
	case len(e.Param.Start.Shape) > 0:
		value = e.Start + scale*random.NormFloat64()
	default:
		value = e.Start + scale*random.NormFloat64()*math.Exp(random.NormFloat64())
	}
	if !e.Param.Positive { // reflect, so that draws do not pile up on a bound
		value = max(value, 2*lower-value)
		value = min(value, 2*upper-value)
	}
	return objective.Clamp(value, lower, upper)
}
