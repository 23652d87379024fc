package front

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/confidence"
)

// A trajectory is the fronts against time, the earliest first.
type trajectory struct {
	times, fronts []float64
	covariance    [][]float64
}

func (g *gene) trajectory(f *fit) trajectory {
	path := trajectory{covariance: f.covariance()}
	for t, curve := range f.series {
		path.times, path.fronts = append(path.times, g.series[curve].Time), append(path.fronts, f.own(f.params, t)[place])
	}
	return path
}

// slope fits a line to some of the fronts, by weighted least squares. If they scatter about it by
// more than their errors allow, as when the front gathers speed, its error grows by the Birge ratio.
func (p trajectory) slope(from, to int) (slope, stdError float64) {
	times, fronts, weights := p.times[from:to], p.fronts[from:to], make([]float64, to-from)
	if p.covariance == nil || times[0] == times[len(times)-1] {
		return math.NaN(), math.NaN()
	}
	for t := range weights {
		weights[t] = 1 / p.covariance[from+t][from+t]
	}
	intercept, slope := stat.LinearRegression(times, fronts, weights, false)
	mean := stat.Mean(times, weights)
	var spread, variance, misfit float64
	for s, time := range times {
		spread += weights[s] * (time - mean) * (time - mean)
		miss := fronts[s] - intercept - slope*time
		misfit += weights[s] * miss * miss
		for t := range times {
			variance += weights[s] * (time - mean) * p.covariance[from+s][from+t] * weights[t] * (times[t] - mean)
		}
	}
	return slope, math.Sqrt(variance*max(misfit/max(float64(len(times)-2), 1), 1)) / spread
}

// moving returns how many fronts come before the wave stops, as it does at the end of a transcript.
func (p trajectory) moving() int {
	const (
		clearly = 3    // Standard errors.
		slowed  = 0.75 // Of the speed so far. Polymerase does not slow by this much along a gene.
		stopped = 0.15
	)
	for next := 2; next < len(p.times); next++ {
		before, beforeError := p.slope(0, next)
		after, afterError := p.slope(next-1, next+1)
		if after < slowed*before && before-after > clearly*math.Hypot(beforeError, afterError) {
			if after < stopped*before+afterError { // Then the front before had arrived already.
				return next - 1
			}
			return next
		}
	}
	return len(p.times)
}

// measure sets the rate from the best fit, unless the data give none.
func (w *Wave) measure(g *gene, best, rival *fit, level float64) {
	const (
		// mostError is the largest standard error of a rate, as a share of it.
		mostError = 0.2
		// freedom stands for the variances being estimated, from the few dozen bins behind the fronts.
		freedom = 20
	)
	path := g.trajectory(best)
	count := path.moving()
	rate, stdError := path.slope(0, count)
	switch {
	case count < 2:
		w.Note = oneFront
	case stdError < -mostError*rate:
		w.Note = backwards
	case !(stdError < mostError*rate):
		w.Note = still
	}
	if w.Note != "" {
		return
	}
	reach := confidence.Student(level, freedom)
	lower, upper := rate-reach*stdError, rate+reach*stdError
	if rival != nil {
		// The rival's interval shrinks as its deviance uses up the allowance.
		other, otherError := g.trajectory(rival).slope(0, count)
		otherReach := reach * otherError * math.Sqrt(1-(rival.score()-best.score())/closeDeviance)
		if otherReach >= 0 {
			lower, upper = min(lower, other-otherReach), max(upper, other+otherReach)
		}
		if stdError = (upper - lower) / (2 * reach); stdError > 1.5*mostError*rate {
			w.Note = ambiguous
			return
		}
	}
	w.Shape, w.Rate, w.StdError, w.Lower, w.Upper = best.name(), rate*g.span, stdError*g.span, max(lower, 0)*g.span, upper*g.span
	for t, curve := range best.series[:count] {
		w.Fronts[curve] = g.least + path.fronts[t]*g.span
	}
	if count < len(g.series) {
		w.Note = fmt.Sprintf("from %d of the %d curves: the others show no moving front within the range of x", count, len(g.series))
	}
}
