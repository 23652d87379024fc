package pwlr

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim"
)

// profile returns the estimate of break j. Its interval spans all the places between its neighbours
// at which the loss, with all else refitted, is not significantly above the least. Bounded says that
// this leaves the neighbours out. It widens the two slopes' intervals to what those places allow.
func (in *inference) profile(s *search, j int, slopes optim.Estimates) (e optim.Estimate, bounded bool) {
	const evenPlaces, bisections = 32, 14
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
	variance = max(variance*max(in.noisiness[j], in.noisiness[j+1])/(s.yScale*s.yScale), perfectFit*s.weight)

	knots, detached := s.scaled(in.knots...), slices.Clone(in.design.detached)
	detached[j] = in.Jumps
	best, first, last := knots[j+1], knots[j]+s.minWidth, knots[j+2]-s.minWidth
	fitAt := func(place float64) candidate {
		knots[j+1] = place
		return s.scoreDetached(knots, detached)
	}
	places := []float64{best, min(first, best), max(last, best)}
	low, high := float64(s.rank(first)), float64(s.rank(last))
	for i := range evenPlaces {
		places = append(places, s.at(low+(high-low)*(float64(i)+0.5)/evenPlaces))
	}
	for _, rows := range []float64{0.5, 1, 2, 3, 5} { // The loss is roughest at the ends, and lowest near the estimate.
		step := rows * e.StdError / s.span()
		places = append(places, s.at(low+2*rows-1), s.at(high-2*rows), best-step, best+step, s.at(float64(s.rank(best))-2*rows), s.at(float64(s.rank(best))+2*rows))
	}
	places = slices.DeleteFunc(places, func(x float64) bool { return x != best && !(first <= x && x <= last) })
	slices.Sort(places)
	places = slices.Compact(places)

	least := fitAt(best).loss
	allowed := in.threshold(reach, (min(fitAt(places[0]).loss, fitAt(places[len(places)-1]).loss)-least)/variance)
	if !in.Jumps {
		in.weakness = max(in.weakness, allowed/(reach*reach))
	}
	inside := func(place float64) bool {
		c := fitAt(place)
		rise := c.loss - least
		if in.family.Kind == family.Robust && len(in.linear) <= fewRows { // Far from the fit it rises more slowly than its parabola.
			rise = min(rise, (in.lossAt(s, c)-in.loss)/(s.yScale*s.yScale))
		}
		excess := max(rise, 0) / variance
		if excess < allowed && !in.Jumps {
			in.widenSlopes(s, c, detached, j, 1-excess/allowed, slopes)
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
		return s.unscaled(beyond)[0]
	}
	e.Lower, e.Upper = end(from, from-1, in.knots[j]), end(to, to+1, in.knots[j+2])
	return e, from > 0 && to < len(places)-1
}

// lossAt is the loss itself, with a candidate's lines in place of the fit's.
func (in *inference) lossAt(s *search, c candidate) float64 {
	linear := in.design.addLines(slices.Clone(in.linear), -1, in.lines)
	floats.AddConst(s.yCentre, linear)
	design{x: s.X, knots: c.knots}.addLines(linear, s.yScale, c.lines)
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

// widenSlopes takes in the slopes beside break j that a candidate allows, with a share of the threshold left to spend on them.
func (in *inference) widenSlopes(s *search, c candidate, detached []bool, j int, left float64, slopes optim.Estimates) {
	information := polyline.Information(s.segments(c.knots), detached)
	for k := j; k <= j+1; k++ {
		if width := (c.knots[k+1] - c.knots[k]) * s.span(); information[k].Determined() && !math.IsNaN(slopes[k].StdError) {
			variance, reach := in.noiseOver(in.positions[k])
			slope, spread := c.lines[k].Rise()*s.yScale/width, reach*math.Sqrt(left*variance*in.noisiness[k]/information[k].Spread)/width
			slopes[k].Lower, slopes[k].Upper = min(slopes[k].Lower, slope-spread), max(slopes[k].Upper, slope+spread)
		}
	}
}
