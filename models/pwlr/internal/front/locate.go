package front

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/vec"
)

// A sketch is a first look at the curves, from which the fits start.
type sketch struct {
	origin float64   // Where the gene's coverage begins.
	peak   float64   // Where the peak at its start ends.
	rising bool      // As in Wave.
	splits []float64 // For each series, the x at which its level changes most.
	curves []int     // The series in which that change stands out, the earliest first.
}

// A split is a change of level, before some bin.
type split struct {
	bin   int
	score float64 // Its likelihood ratio statistic.
}

// sums holds the running sums of one curve's bins, raised so that no bin is below 0.
type sums struct{ weight, total []float64 }

func (s sums) mean(from, to int) float64 {
	return max(s.total[to]-s.total[from], 0) / (s.weight[to] - s.weight[from])
}

// newSums cuts a lone spike down to its neighbours, since it would pass for a change of level.
func newSums(b *bins, t int) sums {
	const spike = 3
	n := len(b.sizes)
	s := sums{make([]float64, n+1), make([]float64, n+1)}
	var floor, total float64
	for i := range n {
		c := b.at(i)[t]
		floor, total, s.weight[i+1] = min(floor, c.y), total+c.weight*c.y, s.weight[i]+c.weight
	}
	for i := range n {
		c := b.at(i)[t]
		if beside := max(b.at(max(i-1, 0))[t].y, b.at(min(i+1, n-1))[t].y, total/s.weight[n]); c.y-floor > spike*(beside-floor) && c.y > 0 {
			c.y = floor + spike*(beside-floor)
		}
		s.total[i+1] = s.total[i] + c.weight*(c.y-floor)
	}
	return s
}

// splits returns the greatest fall and the greatest rise from some bin on. The statistic is the
// CUSUM, with the square root that makes the variance of counts constant, over the dispersion.
func (s sums) splits(from int) (fall, rise split) {
	end, dispersion := len(s.weight)-1, s.dispersion(from)
	for i := from + 1; i < end; i++ {
		left, right := s.weight[i]-s.weight[from], s.weight[end]-s.weight[i]
		change := math.Sqrt(s.mean(i, end)) - math.Sqrt(s.mean(from, i))
		best := &fall
		if change > 0 {
			best = &rise
		}
		if score := 4 * change * change * left * right / (left + right) / dispersion; score > best.score {
			*best = split{i, score}
		}
	}
	return fall, rise
}

// dispersion is the variance over the mean, from the differences of neighbouring bins.
func (s sums) dispersion(from int) float64 {
	var squares, level float64
	for i := from + 1; i+1 < len(s.weight); i++ {
		if left, right := s.weight[i]-s.weight[i-1], s.weight[i+1]-s.weight[i]; left > 0 && right > 0 {
			a, b := s.mean(i-1, i), s.mean(i, i+1)
			squares, level = squares+(a-b)*(a-b)*left*right/(left+right), level+(a+b)/2
		}
	}
	return squares / level
}

// standsOut is about the 99% point of the CUSUM of pure noise. The fit applies a stricter test.
const standsOut = 12

// changes holds the greatest fall and the greatest rise of each curve.
type changes struct{ falls, rises []split }

func changesFrom(curves []sums, from int) changes {
	c := changes{make([]split, len(curves)), make([]split, len(curves))}
	for t, s := range curves {
		c.falls[t], c.rises[t] = s.splits(from)
	}
	return c
}

// locate finds each curve's greatest change of level, beyond whatever stands still at the gene's start.
func (g *gene) locate() (rough sketch) {
	const roughBins = 128
	b := g.bin(vec.Sequence(len(g.series)), widening(0, len(g.positions), roughBins))
	curves := make([]sums, len(g.series))
	for t := range curves {
		curves[t] = newSums(b, t)
	}
	from, found := 0, changesFrom(curves, 0)
	if at := staticChange(b, curves, from, found.rises, true); at > 0 { // The region starts upstream of the gene.
		from, found, rough.origin = at, changesFrom(curves, at), b.edges[at]
	}
	if at := staticChange(b, curves, from, found.falls, false); at > 0 {
		// It is a peak if the curves go on to change much further off. Otherwise it is the fronts, at times close together.
		const further = 3
		next := changesFrom(curves, at)
		if slices.ContainsFunc(slices.Concat(next.falls, next.rises), func(s split) bool {
			return s.score > standsOut && b.edges[s.bin]-rough.origin > further*(b.edges[at]-rough.origin)
		}) {
			from, found = at, next
		}
	}
	rough.peak = b.edges[from]
	var lead float64 // Of the rises over the falls.
	for t := range curves {
		lead += found.rises[t].score - found.falls[t].score
	}
	splits := found.falls
	if rough.rising = lead > 0; rough.rising {
		splits = found.rises
	}
	for _, s := range splits {
		rough.splits = append(rough.splits, b.edges[s.bin])
	}
	const fewestBehind = 2 // Bins. A front nearer than that has not yet set off.
	rough.curves = slices.DeleteFunc(slices.Clone(g.byTime), func(t int) bool { return !(splits[t].score > standsOut) || splits[t].bin < from+fewestBehind })
	return rough
}

// staticChange returns the bin of the earliest of some splits, if that lies near the gene's start and
// every curve changes there, as none would at a front. Otherwise it returns 0.
func staticChange(b *bins, curves []sums, from int, splits []split, rises bool) int {
	const (
		nearStart = 0.2 // As a share of the gene.
		factor    = 1.5 // A ramp falls by less than this over the length of a much earlier one.
	)
	at := len(b.sizes)
	for _, s := range splits {
		if s.score > standsOut {
			at = min(at, s.bin)
		}
	}
	if b.edges[at] > nearStart {
		return 0
	}
	end, _ := slices.BinarySearch(b.edges, b.edges[at]+(b.edges[at]-b.edges[from])/2)
	end = min(max(end, at+3), len(b.sizes))
	if rises { // A ramp that rises from 0 is flat nowhere, so only the bins just before count.
		from = max(from, 2*at-end)
	}
	for _, s := range curves {
		if before, after := s.mean(from, at), s.mean(at, end); rises && !(after > factor*before) || !rises && !(before > factor*after) {
			return 0
		}
	}
	return at
}
