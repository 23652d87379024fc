package front

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/vec"
)

// A gene is the curves along one stretch of x.
type gene struct {
	series      []Series
	byTime      []int     // The indices of the series, the earliest first.
	positions   []float64 // The different x of the series that has most rows.
	least, span float64   // Of those.
}

func newGene(series []Series) *gene {
	series = slices.Clone(series)
	for i := range series {
		series[i].Y = withoutSpikes(series[i].Y)
	}
	g := &gene{series: series, byTime: vec.Sequence(len(series))}
	slices.SortStableFunc(g.byTime, func(a, b int) int { return cmp.Compare(series[a].Time, series[b].Time) })
	longest := slices.MaxFunc(series, func(a, b Series) int { return len(a.X) - len(b.X) })
	if g.positions = slices.Compact(slices.Clone(longest.X)); len(g.positions) > 0 {
		g.least, g.span = g.positions[0], g.positions[len(g.positions)-1]-g.positions[0]
	}
	return g
}

// withoutSpikes levels one or two rows that tower over those around them and over the curve as a whole, as a
// small RNA within an intron or a pile of duplicate reads does. One such row can outweigh all the others.
func withoutSpikes(y []float64) []float64 {
	const towering, reach = 6, 2
	var sum, count float64
	for _, v := range y {
		if v != 0 {
			sum, count = sum+math.Abs(v), count+1
		}
	}
	levelled := slices.Clone(y)
	for i := reach; i+reach < len(y); i++ {
		if around := max(y[i-reach], y[i+reach], min(y[i-1], y[i+1])); y[i] > towering*max(around, sum/count) {
			levelled[i] = around
		}
	}
	return levelled
}

func (g *gene) scaled(x float64) float64 { return (x - g.least) / g.span }

// rank is the number of positions before a scaled x.
func (g *gene) rank(x float64) int {
	rank, _ := slices.BinarySearch(g.positions, g.least+x*g.span)
	return rank
}

// A cell is the weighted means of one curve's rows in one bin, and their weight, which may be 0.
type cell struct{ x, y, weight float64 }

// bins holds some curves averaged over the same stretches of x.
type bins struct {
	curves   int
	cells    []cell    // By bin, then by curve.
	edges    []float64 // The first x of each bin, and then the last of all.
	sizes    []float64 // The number of positions in each bin.
	negative bool      // Some mean is, so the data are not counts.
}

func (b *bins) at(bin int) []cell { return b.cells[bin*b.curves : (bin+1)*b.curves] }

// around returns the width of the bin that holds x, and the spacing of its positions.
func (b *bins) around(x float64) (width, spacing float64) {
	i, _ := slices.BinarySearch(b.edges, x)
	i = min(max(i-1, 0), max(len(b.sizes)-2, 0))
	width = b.edges[i+1] - b.edges[i]
	return width, width / b.sizes[i]
}

// summit returns the x at which a curve is highest, over three bins, and whether it is less than
// half as high both well before and well after.
func (b *bins) summit(t int) (x float64, isolated bool) {
	mean := func(from, to int) float64 {
		var sum, weight float64
		for i := max(from, 0); i < min(to, len(b.sizes)); i++ {
			c := b.at(i)[t]
			sum, weight = sum+c.weight*c.y, weight+c.weight
		}
		return sum / weight
	}
	top, highest := 0, math.Inf(-1)
	for i := range b.sizes {
		if height := mean(i-1, i+2); height > highest {
			top, highest = i, height
		}
	}
	const apart = 4 // Bins.
	return (b.edges[top] + b.edges[top+1]) / 2, mean(0, top-apart) < highest/2 && mean(top+apart, len(b.sizes)) < highest/2
}

// widening returns the first ranks of up to count bins between two ranks. Their widths grow as the
// square root of the rank, so that an early front is resolved as well as a late one.
func widening(from, to, count int) []int {
	ranks := make([]int, 0, count)
	low, high := math.Sqrt(float64(from)), math.Sqrt(float64(to))
	for i := range count {
		root := low + (high-low)*float64(i)/float64(count)
		if rank := int(math.Round(root * root)); rank < to {
			ranks = append(ranks, rank)
		}
	}
	return slices.Compact(ranks)
}

// bin averages some curves over the bins that start at the given ranks.
func (g *gene) bin(curves, ranks []int) *bins {
	b := &bins{curves: len(curves), cells: make([]cell, len(curves)*len(ranks)), edges: make([]float64, len(ranks)+1), sizes: make([]float64, len(ranks))}
	ranks = append(ranks, len(g.positions))
	for i := range b.sizes {
		b.edges[i], b.sizes[i] = g.scaled(g.positions[ranks[i]]), float64(ranks[i+1]-ranks[i])
	}
	b.edges[len(b.sizes)] = 1
	for t, curve := range curves {
		s := &g.series[curve]
		row, _ := slices.BinarySearch(s.X, g.positions[ranks[0]])
		for i := range b.sizes {
			var sum cell
			end := math.Inf(1)
			if i+1 < len(b.sizes) {
				end = g.positions[ranks[i+1]]
			}
			for ; row < len(s.X) && s.X[row] < end; row++ {
				w := s.Weight(row)
				sum = cell{sum.x + w*(s.X[row]-g.least), sum.y + w*s.Y[row], sum.weight + w}
			}
			if sum.weight > 0 {
				b.at(i)[t] = cell{sum.x / sum.weight / g.span, sum.y / sum.weight, sum.weight}
				b.negative = b.negative || sum.y < 0
			}
		}
	}
	return b
}

// binsFor bins finely as far as any front may reach, and coarsely beyond, where only the level
// matters. It leaves out the start of the gene, where paused polymerase piles up.
func (g *gene) binsFor(rough sketch, curves []int) *bins {
	const (
		fineBins, coarseBins = 56, 8
		reach                = 2.5 // Times the farthest split: a ramp's foot lies beyond its split.
		// The share of the way to the nearest front that is left out, with no peak seen and at most.
		leastSkipped, mostSkipped = 0.3, 0.6
	)
	splits := vec.Take(rough.splits, curves)
	way := slices.Min(splits) - rough.origin
	start := rough.origin + min(max(2*(rough.peak-rough.origin), leastSkipped*way), mostSkipped*way)
	from, all := min(g.rank(max(start, rough.peak)), len(g.positions)-fewestRows/2), len(g.positions)
	to := min(max(g.rank(reach*slices.Max(splits)), from+fineBins), all)
	return g.bin(curves, append(widening(from, to, fineBins), widening(to, all, coarseBins)...))
}
