package pwlr

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/pwlr/internal/breaks"
	"github.com/gradfit/gradfit/models/pwlr/internal/lsq"
	"github.com/gradfit/gradfit/optim"
)

// profile returns the estimate of break j. Its interval spans all the places between its neighbours
// at which the loss, with all else refitted, is not significantly above the least. Bounded says that
// this leaves the neighbours out. It widens the two slopes' intervals to what those places allow.
func (in *inference) profile(s *breaks.Search, j int, slopes optim.Estimates) (e optim.Estimate, bounded bool) {
	const bisections = 14
	const fewRows = 2000 // With more, an interval is narrow enough for the linearised loss.
	turn := slopes[j+1].Value - slopes[j].Value
	e = in.estimate(in.knots[j+1], in.jumpVariance(j, true)/(turn*turn), in.around(j))
	if !vec.Finite(e.StdError) || in.Jumps {
		e.StdError = math.NaN()
	}
	variance, reach := in.noiseOver(in.around(j))
	if math.IsNaN(variance * reach) {
		return within(e.Value, math.NaN(), math.NaN()), false
	}
	if inflation := in.jumpVariance(j, true) / in.jumpVariance(j, false); inflation > 1 { // The search holds the coefficients.
		variance *= inflation
	}
	variance = max(variance*max(in.noisiness[j], in.noisiness[j+1]), s.Resolution())

	knots, detached := slices.Clone(in.knots), slices.Clone(in.design.Detached)
	detached[j] = in.Jumps
	fitAt := func(place float64) breaks.Fit {
		knots[j+1] = place
		return s.FitAt(knots, detached)
	}
	places := s.ProfilePlaces(knots, j+1, e.StdError)
	least := fitAt(e.Value).Loss
	allowed := in.threshold(reach, (min(fitAt(places[0]).Loss, fitAt(places[len(places)-1]).Loss)-least)/variance)
	if !in.Jumps {
		in.weakness = max(in.weakness, allowed/(reach*reach))
	}
	inside := func(place float64) bool {
		c := fitAt(place)
		rise := c.Loss - least
		if in.family.Kind == family.Robust && len(in.linear) <= fewRows { // Far from the fit it rises more slowly than its parabola.
			rise = min(rise, in.lossAt(knots, c.Lines)-in.loss)
		}
		excess := max(rise, 0) / variance
		if excess < allowed && !in.Jumps {
			in.widenSlopes(knots, c.Lines, s.Information(knots, detached), j, 1-excess/allowed, slopes)
		}
		return excess <= allowed
	}
	from, to := len(places), 0
	for i, place := range places {
		if inside(place) {
			from, to = min(from, i), i
		}
	}
	end := func(i, outer int, limit float64) float64 {
		if outer < 0 || outer == len(places) {
			return limit
		}
		within, beyond := places[i], places[outer]
		for range bisections {
			if middle := (within + beyond) / 2; inside(middle) {
				within = middle
			} else {
				beyond = middle
			}
		}
		return beyond
	}
	e.Lower, e.Upper = end(from, from-1, in.knots[j]), end(to, to+1, in.knots[j+2])
	return e, from > 0 && to < len(places)-1
}

// lossAt is the loss itself, with other lines in place of the fit's.
func (in *inference) lossAt(knots []float64, lines []polyline.Line) float64 {
	linear := in.design.AddLines(slices.Clone(in.linear), -1, in.Lines)
	lsq.Design{X: in.data.X, Knots: knots}.AddLines(linear, 1, lines)
	return in.rowLoss.at(linear, in.scale).total
}

// threshold is how many variances the loss may rise within a break's interval. Strength is how many it rises without the break.
func (in *inference) threshold(reach, strength float64) float64 {
	if in.Jumps { // The likelihood ratio of a change point has its own distribution (Siegmund 1988).
		return -2 * math.Log(1-math.Sqrt(in.level)) * math.Pow(reach/confidence.Normal(in.level), 2)
	}
	// A weak break's profile has several dips, the lowest of which lies further below the truth's than
	// chi-squared allows. This correction has Bartlett's form, with constants set by bench/breaks.
	const excess, halvedAt = 0.7, 15
	return reach * reach * (1 + excess/(1+max(strength, 0)/halvedAt))
}

// widenSlopes takes in the slopes beside break j that another fit allows, with a share of the threshold left to spend on them.
func (in *inference) widenSlopes(knots []float64, lines []polyline.Line, information []polyline.Summary, j int, left float64, slopes optim.Estimates) {
	for k := j; k <= j+1; k++ {
		if width := knots[k+1] - knots[k]; information[k].Determined() && !math.IsNaN(slopes[k].StdError) {
			variance, reach := in.noiseOver(in.positions[k])
			slope, spread := lines[k].Rise()/width, reach*math.Sqrt(left*variance*in.noisiness[k]/information[k].Spread)/width
			slopes[k].Lower, slopes[k].Upper = min(slopes[k].Lower, slope-spread), max(slopes[k].Upper, slope+spread)
		}
	}
}
