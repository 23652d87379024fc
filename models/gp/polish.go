package gp

import (
	"context"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/multistart"
	"github.com/gradfit/gradfit/models/gp/internal/starts"
	"github.com/gradfit/gradfit/optim"
)

type optimum = multistart.Scored[point]

const mostPolishSteps = 200

// Polish implements multistart.Space. It makes no test for a minimum: the fit's last descent tests the winner.
func (s *space) Polish(ctx context.Context, _ int, from optimum, known []optimum) (optimum, error) {
	const leastGain = 1e-5 // Until L-BFGS has learned the flat directions, it expects far less gain than there is.
	if !s.isQuasiNewton() {
		return from, nil
	}
	opts, counted := s.rough(mostPolishSteps), 0
	r := s.racer(known, s.scalesAt(from.Point.guess))
	opts.Method, opts.Tolerance, opts.Callback = r, s.task.share(leastGain), func(p optim.Progress) {
		s.tally.add(p.Evaluations-counted, p.Loss, p.X)
		counted = p.Evaluations
	}
	fit, err := s.objective.problem.Fit(ctx, opts, s.startAt(from.Point)...)
	if err != nil {
		return from, err
	}
	s.tally.add(fit.Evaluations-counted, fit.Loss, fit.X)
	if i := r.joined(fit.Loss, fit.X); i >= 0 {
		return known[i], nil
	}
	g, err := s.task.unknowns.Fitted(fit)
	return optimum{Point: point{g, fit}, Loss: fit.Loss}, err
}

// scalesAt gives each entry of the parameters a notable change in its logarithm. That is 1, but for a period, whose
// peak is as narrow as its cycles are many.
func (s *space) scalesAt(g starts.Guess) (scales []float64) {
	const notableShift = 1.0 / 16 // Of a cycle, from one end of the data to the other.
	slots := covariance.Slots(s.task.Kernel)
	for _, param := range s.params {
		values := param.Start.Data
		if i := s.task.unknowns.Index(param.Expr); i >= 0 {
			values = g[i]
		}
		k := slices.IndexFunc(slots, func(slot covariance.Slot) bool { return slot.Argument == covariance.Period && slot.Value == param.Expr })
		for j, value := range values {
			scale := 1.0
			if k >= 0 && param.Positive {
				scale = min(1, notableShift*value/s.task.columns[slots[k].Reads(len(s.task.columns))[j]]().width)
			}
			scales = append(scales, scale)
		}
	}
	return scales
}

// A racer is L-BFGS that gives up once it cannot better the known optima.
type racer struct {
	optim.LBFGS
	known  []optimum // Best first.
	scales []float64
}

func (f *fitter) racer(known []optimum, scales []float64) racer {
	method, _ := f.opts.Method.(optim.LBFGS)
	return racer{method, known, scales}
}

// Start implements optim.Method.
func (r racer) Start(o *optim.Objective, at *optim.Point) (optim.Stepper, error) {
	for i, scale := range r.scales {
		o.Scale[i] *= scale
	}
	return r.LBFGS.Start(o, at)
}

// IsOver holds once the descent has joined a known optimum, or would not gain enough to matter if it kept up its pace.
// On eleven trial problems that halved the steps, and lost about one in fifteen of the descents that would have won.
func (r racer) IsOver(history []optim.Record, x []float64) bool {
	const window, windowsAhead = 5, 5
	last := len(history) - 1
	loss, needed := history[last].Loss, distinctGain
	if len(r.known) > 0 {
		needed += max(loss-r.known[0].Loss, 0)
	}
	return r.joined(loss, x) >= 0 || last >= window && windowsAhead*(history[last-window].Loss-loss) < needed
}

// joined finds a lower optimum that is so near that x must be in its basin. It is -1 if there is none.
func (r racer) joined(loss float64, x []float64) int {
	const radius = 0.5
	return slices.IndexFunc(r.known, func(o optimum) bool {
		for i, v := range o.Point.fit.X {
			if !(math.Abs(math.Log(x[i]/v)) < radius*r.scales[i]) {
				return false
			}
		}
		return o.Loss <= loss
	})
}
