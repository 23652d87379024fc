package pwlr

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/internal/family"
)

// significance is the chance that a curve is given more breaks than it has.
const significance = 0.05

// A contender is the best fit with some number of segments, and what a test of it needs.
type contender struct {
	trial
	rows      []float64 // Each row's loss.
	noise     noise
	scenarios []scenario
	trend     varianceTrend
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
	c.noise = r.noiseOf(l, r.parameters(k), len(r.Covariates))
	c.scenarios, c.trend = c.noise.scenarios(), r.trendOf(l, t.knots, r.parameters(k))
	rows := r.index.of(t.linear, l.weights)
	c.length = rows.pathLength(rows.scaled(t.knots...))
	if r.family.Kind == family.LeastSquares {
		c.resolution = perfectFit * rows.weight * r.spread * r.spread
	} else {
		c.resolution = leastGain * (math.Abs(t.loss) + r.spread*r.observations()*perfectFit/leastGain)
	}
	return c
}

// pathLength sums the angles that a new break's column turns through. While the same rows lie on each
// side of it the column stays in one plane, where the angle is an arctangent. Far from a segment's
// ends it turns slowly, so many gaps are taken at once.
func (t *index) pathLength(knots []float64) (length float64) {
	const thinning = 4 // A stride is this share of the way to the nearer end.
	from := 0
	for _, knot := range knots[1:] {
		to, _ := slices.BinarySearch(t.X, math.Nextafter(knot, 2))
		for i := from; i < to-1; {
			next := i + max(min(i-from, to-1-i)/thinning, 1)
			left, right := t.between(from, (i+next)/2+1), t.between((i+next)/2+1, to)
			if left.Spread > 0 && right.Spread > 0 {
				steepness := 1/left.Spread + 1/right.Spread
				centre := (left.X/left.Spread + right.X/right.Spread) / steepness
				scale := math.Sqrt(steepness / (left.Variance(centre) + right.Variance(centre)))
				length += math.Atan(scale*(t.X[next]-centre)) - math.Atan(scale*(t.X[i]-centre))
			}
			i = next
		}
		from = to
	}
	return length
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
func (r *solver) compare(null, larger contender) (p float64) {
	added, n := larger.segments()-null.segments(), larger.noise
	factor, logVariance := larger.trend.between(null.linear, larger.linear)
	gain := min(null.loss-larger.loss-r.outlierGain(null, larger, added, factor*n.variance), r.scoreGain(null, larger)) / factor
	n.curvatureError += logVariance
	switch {
	case math.IsNaN(n.variance):
		return math.NaN()
	case !(gain > null.resolution) || r.spread == 0:
		return 1
	case larger.scenarios == nil:
		variance, freedom := n.over(0)
		return r.tail(null, added, gain/variance, freedom)
	}
	span := float64(n.positions) / float64(null.segments()+1)
	for _, s := range larger.scenarios {
		p += s.probability * r.tail(null, added, gain/s.density(span), 2/(2/s.freedom+n.curvatureError))
	}
	return p
}

// scoreGain is the gain by Rao's score test, under a likelihood. The likelihood ratio overstates the evidence in
// a short run of zeros or ones, which a segment of its own fits perfectly.
func (r *solver) scoreGain(null, larger contender) float64 {
	if r.family.Name != "logistic" && r.family.Name != "poisson" && r.family.Name != "negative_binomial" {
		return math.Inf(1)
	}
	s := r.searchAt(null.trial, larger.segments())
	before := r.searchAt(null.trial, null.segments())
	return (before.score(before.scaled(null.knots...)).loss - s.score(s.scaled(larger.knots...)).loss) * s.yScale * s.yScale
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
			return survival(gain, 1, freedom) + paths*math.Exp(-gain/2)
		}
		// The break's place is searched over, and costs no degree of freedom.
		return survival(gain*(freedom+1)/freedom, 1, freedom+1) + paths*math.Pow(1+gain/freedom, -freedom/2)
	}
	bonferroni := survival(gain, 2*added, freedom)
	for i := range added {
		bonferroni *= float64(null.noise.positions-1-i) / float64(i+1)
	}
	if r.Jumps {
		added *= 2
	}
	return min(bonferroni, math.Pow(max(paths, 1), float64(added))*survival(gain, 2*added, freedom))
}

// survival is the chance that so many squared normals, over an estimate of their variance, sum to more than x.
func survival(x float64, count int, freedom float64) float64 {
	switch {
	case math.IsInf(x, 1):
		return 0
	case freedom > confidence.ManyDegrees:
		return distuv.ChiSquared{K: float64(count)}.Survival(x)
	}
	return mathext.RegIncBeta(freedom/2, float64(count)/2, freedom/(freedom+x))
}

// bic is Schwarz's criterion, up to a constant that all numbers of segments share.
func (r *solver) bic(t trial) float64 {
	n := r.observations()
	misfit := 2 * t.loss
	if r.family.Kind != family.Likelihood {
		misfit = n * math.Log(max(t.loss, perfectFit*n*r.spread*r.spread, math.SmallestNonzeroFloat32)/n)
	}
	return misfit + float64(r.parameters(len(t.knots)-1))*math.Log(n)
}
