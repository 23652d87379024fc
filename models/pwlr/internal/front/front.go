// Package front measures the speed of a front that moves along x, from curves taken at several times.
//
// Each curve is a background plus a multiple of one shared shape, moved to that curve's front: a
// shape-invariant regression. So a curve's depth and background do not matter. The shapes are steps
// and ramps, falling or rising, and pulses, and the data choose among them. The fit is by generalised least
// squares, with noise that grows with the level, and lumps that all the curves share. The rate is
// the slope of the fronts against time.
//
// Inside the package x runs from 0 to 1, in the direction of travel.
package front

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/polyline"
)

// A Series is the rows of one curve, by rising x, and its time.
type Series struct {
	polyline.Points
	Time float64
}

// A Wave is what a set of curves shows of a moving front.
type Wave struct {
	Fronts []float64 // For each curve, its front's x, or NaN.
	Rising bool      // The curves are lower behind the front than ahead of it.
	Shape  string    // "step", "ramp" or "pulse"; empty if there is no rate.

	Rate, StdError, Lower, Upper float64 // NaN if there is no rate.
	Note                         string  // Why there is none, or which curves were left out.
}

// The reasons for there being no rate.
const (
	noRows    = "there are too few positions to locate a front"
	noFront   = "no front stands out from the noise"
	oneFront  = "a front is seen at only one time: at the others it has left the range of x, or is lost in the noise"
	backwards = "the front moves towards smaller x: if the gene is on the minus strand, give its strand"
	still     = "the front does not move by enough to be measured, given the noise"
	ambiguous = "two shapes of front fit about as well, and give different rates"
)

const (
	// fewestRows leaves a few on each side of a front, and some to measure the noise by.
	fewestRows = 12
	// closeDeviance is how much worse than the best a shape may fit and still widen the interval.
	// It is the 95% point of chi-squared with two degrees of freedom.
	closeDeviance = 6
	// hopelessDeviance is a lead that a better estimate of the noise will not undo.
	hopelessDeviance = 20
)

// Track finds the fronts, and their rate with an interval at the given level.
func Track(series []Series, level float64) Wave {
	nan := math.NaN()
	w := Wave{Fronts: slices.Repeat([]float64{nan}, len(series)), Rate: nan, StdError: nan, Lower: nan, Upper: nan}
	g := newGene(series)
	if len(g.positions) < fewestRows || !(g.span > 0) {
		w.Note = noRows
		return w
	}
	rough := g.locate()
	w.Rising = rough.rising
	for kept := rough.curves; ; {
		if w.Note = g.tooFew(kept); w.Note != "" {
			return w
		}
		best, rival := g.fitShapes(rough, kept)
		if lost := best.lost(); lost >= 0 {
			kept = slices.Delete(kept, lost, lost+1)
			continue
		}
		w.measure(g, best, rival, level)
		return w
	}
}

// tooFew says why some curves cannot give a rate, or nothing if they can.
func (g *gene) tooFew(curves []int) string {
	if len(curves) == 0 {
		return noFront
	}
	if g.series[curves[0]].Time == g.series[curves[len(curves)-1]].Time {
		return oneFront
	}
	return ""
}

// fitShapes fits each shape to some of the curves. It returns the best fit, and the second best if that is close.
func (g *gene) fitShapes(rough sketch, curves []int) (best, rival *fit) {
	const rounds = 3 // Of fitting, each under the noise that the best fit of the last one left.
	data := g.binsFor(rough, curves)
	var fits []*fit
	for _, s := range shapesFor(rough.rising) {
		fits = append(fits, newFit(data, s, rough, curves))
	}
	if _, isolated := data.summit(len(curves) - 1); isolated {
		fits = append(fits, newFit(data, shape{pulse, 1}, rough, curves))
	}
	noise := newNoise(data)
	for round := range rounds {
		noise.update(fits[0])
		lead := math.Inf(1)
		for i := 0; i < len(fits); i++ {
			if round > 0 {
				fits[i].recentre(rough.origin)
			}
			fits[i].descend(noise, lead+hopelessDeviance)
			if lead = min(lead, fits[i].score()); round == 0 && i == 0 && !rough.rising && !fits[0].showsPlateau() {
				fits = append(fits, newFit(data, shape{cappedRamp, 1}, rough, curves))
			}
		}
		fits = slices.DeleteFunc(fits, func(f *fit) bool { return f.score() > lead+hopelessDeviance })
		slices.SortStableFunc(fits, func(a, b *fit) int { return cmp.Compare(a.score(), b.score()) })
	}
	if len(fits) > 1 && fits[1].score() < fits[0].score()+closeDeviance && fits[1].lost() < 0 {
		rival = fits[1]
	}
	return fits[0], rival
}
