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
)

// Each use of Options.Seed draws from streams of its own.
const (
	restartStreams = iota << 56
	holdoutStreams
	batchStreams
)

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
		other, err := o.problem.bind(&opts, slices.Concat(o.with, o.nthStart(i)))
		if err == nil {
			other.restart = i
			results[i], err = descend(ctx, other)
		}
		errs[i] = err
	})
	// An undefined start is an error only if no other was any use.
	undefined := errs[0]
	if err := firstError(slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, errUndefined) })); err != nil {
		return nil, err
	}
	if results = slices.DeleteFunc(results, func(r *Result) bool { return r == nil }); len(results) == 0 {
		return nil, undefined
	}
	best := bestResult(results)
	if ctx.Err() != nil {
		best.Status, best.Reason = interrupted.Status, interrupted.Reason
	}
	return best, nil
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
	values := make([]float64, len(o.entries))
	for i, e := range o.entries {
		values[i] = e.draw(random, cmp.Or(o.Scale[i], 1))
	}
	return assign(o.params, values)
}

// draw gives a random start: anywhere between two bounds, and otherwise about
// the given start, now close to it and now an order of magnitude away.
func (e entry) draw(random *rand.Rand, scale float64) float64 {
	lower, upper := e.param.Lower, e.param.Upper
	var value float64
	switch {
	case e.param.Positive && lower > 0 && finite(upper):
		value = lower * math.Pow(upper/lower, random.Float64())
	case e.param.Positive:
		value = e.start * math.Pow(10, random.NormFloat64())
	case finite(upper - lower):
		value = lower + (upper-lower)*random.Float64()
	case len(e.param.Start.Shape) > 0:
		value = e.start + scale*random.NormFloat64()
	default:
		value = e.start + scale*random.NormFloat64()*math.Exp(random.NormFloat64())
	}
	if !e.param.Positive { // reflect, so that draws do not pile up on a bound
		value = max(value, 2*lower-value)
		value = min(value, 2*upper-value)
	}
	return clamp(value, lower, upper)
}
