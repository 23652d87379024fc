package pwlr

import (
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/models/pwlr/internal/breaks"
	"github.com/gradfit/gradfit/models/pwlr/internal/noise"
)

// significance is the chance that a curve is given more breaks than it has.
const significance = 0.05

// A contender is the best fit with some number of segments, and what a test of it needs.
type contender struct {
	trial
	rows  []float64 // Each row's loss.
	noise noise.Noise
	trend noise.Trend
	// length is that of the path which one more break's column traces on the unit sphere, as the break runs along x.
	length float64
	// resolution is the least change in the loss that is not rounding.
	resolution float64
}

func (c contender) segments() int { return len(c.knots) - 1 }

// parameters counts those of a curve with so many segments.
func (r *solver) parameters(segments int) int {
	count := segments + 1 + len(r.Covariates) - min(len(r.FixedSlopes), segments)
	if r.Jumps {
		count += segments - 1
	}
	if r.learns() {
		count += segments - 1
	}
	if r.through != nil {
		count--
	}
	return count
}

func (r *solver) contender(t trial) contender {
	c := contender{trial: t, rows: slices.Clone(r.rowLoss.at(t.linear, r.scale).rows)}
	k := c.segments()
	l := r.linearise(t, r.parameters(k))
	c.noise = noise.Estimate(l, r.parameters(k), len(r.Covariates), r.assumptions())
	c.trend = r.trendOf(l, t.knots, r.parameters(k))
	c.length = breaks.NewSearch(r.index, t.linear, l.W, breaks.Rules{}).PathLength(t.knots)
	if r.family.Kind == family.LeastSquares {
		c.resolution = breaks.PerfectFit * r.totalWeight(l.W) * r.spread * r.spread
	} else {
		c.resolution = breaks.LeastGain * (math.Abs(t.loss) + r.spread*r.observations()*breaks.PerfectFit/breaks.LeastGain)
	}
	return c
}

// choose returns the first of the fits that no later one beats significantly.
func (r *solver) choose(fits []contender) int {
	for i := range fits[:len(fits)-1] {
		if !(r.pValue(fits[i], fits[i+1:]) < significance) {
			return i
		}
	}
	return len(fits) - 1
}

// doubts says where the verdict on a break rests on whether the replicates at each x share their noise, which few x cannot show.
func (r *solver) doubts(fits []contender, chosen int) (warnings []string) {
	null, kept := fits[0], fits[chosen]
	if r.MaxSegments > 0 {
		null = kept
	}
	if i := slices.IndexFunc(fits, func(c contender) bool { return c.segments() > null.segments() }); i >= 0 && fits[i].noise.InBatches() {
		independent := slices.Clone(fits[i:])
		for j := range independent {
			independent[j].noise = independent[j].noise.Unbatched()
		}
		if p := r.pValue(null, independent); p < significance && !(r.pValue(null, fits[i:]) < significance) {
			warnings = append(warnings, fmt.Sprintf("one more break would be significant (p = %.2g) if the replicates at each x were known to be independent, "+
				"but noise that they share, as a batch does, could also explain it", p))
		}
	}
	if kept.segments() > 1 && kept.noise.InBatches() && r.parameters(kept.segments())-len(r.Covariates) >= kept.noise.Positions {
		warnings = append(warnings, "the segments pass through the mean at every x, so nothing shows whether the replicates there share their noise, "+
			"as a batch does; if they share much of it, the p-value is too small")
	}
	return warnings
}

// pValue tests a fit against several that have more segments. One more break may gain little where
// two or three gain much, so it looks at all, with Bonferroni's weights falling as the cube.
func (r *solver) pValue(null contender, larger []contender) float64 {
	weight := func(c contender) float64 { return math.Pow(float64(c.segments()-null.segments()), -3) }
	var total float64
	for _, c := range larger {
		total += weight(c)
	}
	p := math.NaN()
	for _, c := range larger {
		if next := min(r.compare(null, c)*total/weight(c), 1); !(p < next) && !math.IsNaN(next) {
			p = next
		}
	}
	return p
}

// compare returns the chance of so great a gain from the added breaks, averaged over what the dependence between rows may be.
func (r *solver) compare(null, larger contender) float64 {
	added, n := larger.segments()-null.segments(), larger.noise
	factor, logVariance := larger.trend.Between(null.linear, larger.linear)
	gain := min(null.loss-larger.loss-r.outlierGain(null, larger, added, factor*n.Variance), r.scoreGain(null, larger)) / factor
	n.CurvatureError += logVariance
	switch {
	case math.IsNaN(n.Variance):
		return math.NaN()
	case !(gain > null.resolution) || r.spread == 0:
		return 1
	}
	span := float64(n.Positions) / float64(null.segments()+1)
	return n.Tail(span, func(variance, freedom float64) float64 { return r.tail(null, added, gain/variance, freedom) })
}

// scoreGain is the gain by Rao's score test, under a likelihood. The likelihood ratio overstates the evidence in
// a short run of zeros or ones, which a segment of its own fits perfectly.
func (r *solver) scoreGain(null, larger contender) float64 {
	if r.family.Name != "logistic" && r.family.Name != "poisson" && r.family.Name != "negative_binomial" {
		return math.Inf(1)
	}
	loss := func(c contender) float64 {
		return r.searchAt(null.trial, c.segments()).FitAt(c.knots, r.detached(c.segments())).Loss
	}
	return loss(null) - loss(larger)
}

// outlierGain is what the few rows that gain most have gained, beyond what a row of normal noise
// might. One outlier is no evidence of a break, though a break can be spent on it.
func (r *solver) outlierGain(null, larger contender, rows int, variance float64) (excess float64) {
	const allowed = 2.5 * 2.5 // Variances.
	var gains []float64
	for i, loss := range null.rows {
		if gain := loss - larger.rows[i] - allowed*variance; gain > 0 {
			gains = append(gains, gain)
		}
	}
	slices.Sort(gains)
	for _, gain := range gains[max(len(gains)-rows, 0):] {
		excess += gain
	}
	return excess
}

// tail bounds the chance that the best of all places for some added breaks gains so many variances.
//
// For one break that is Hotelling's tube formula, as in Davies (1987). More breaks take a power of its
// leading term, with a jump counted as two, or else Bonferroni's bound over the gaps between rows.
func (r *solver) tail(null contender, added int, gain, freedom float64) float64 {
	paths := null.length / math.Pi
	if added == 1 && !r.Jumps {
		if math.IsInf(freedom, 1) {
			return noise.Survival(gain, 1, freedom) + paths*math.Exp(-gain/2)
		}
		// The break's place is searched over, and costs no degree of freedom.
		return noise.Survival(gain*(freedom+1)/freedom, 1, freedom+1) + paths*math.Pow(1+gain/freedom, -freedom/2)
	}
	bonferroni := noise.Survival(gain, 2*added, freedom)
	for i := range added {
		bonferroni *= float64(null.noise.Positions-1-i) / float64(i+1)
	}
	if r.Jumps {
		added *= 2
	}
	return min(bonferroni, math.Pow(max(paths, 1), float64(added))*noise.Survival(gain, 2*added, freedom))
}

// bic is Schwarz's criterion, up to a constant that all numbers of segments share.
func (r *solver) bic(t trial) float64 {
	n := r.observations()
	misfit := 2 * t.loss
	if r.family.Kind != family.Likelihood {
		misfit = n * math.Log(max(t.loss, breaks.PerfectFit*n*r.spread*r.spread, math.SmallestNonzeroFloat32)/n)
	}
	return misfit + float64(r.parameters(len(t.knots)-1))*math.Log(n)
}
