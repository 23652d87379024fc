package report

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
)

// Thinning goes by position on the page, never by sampling rows, so a lone outlier is always drawn.

// mostMarks is how many points or segments are drawn one by one.
const mostMarks = 3000

// distinct keeps one of each set of segments that look alike, judging more coarsely until few are left.
func distinct(count int, segment func(i int) (from, to vg.Point)) (kept [][]vg.Point) {
	for cell := vg.Length(0.5); ; cell *= 2 {
		kept = kept[:0]
		seen := map[[4]int32]bool{}
		for i := 0; i < count && len(kept) <= mostMarks; i++ {
			from, to := segment(i)
			key := [4]int32{int32(from.X / cell), int32(from.Y / cell), int32(to.X / cell), int32(to.Y / cell)}
			if visible(from) && visible(to) && !seen[key] {
				kept, seen[key] = append(kept, []vg.Point{from, to}), true
			}
		}
		if len(kept) <= mostMarks {
			return kept
		}
	}
}

func (l Layer) dense() bool { return l.shape == points && len(l.x[0]) > mostMarks }

func (p *pen) scatter(x, y []float64) {
	if p.layer.dense() {
		p.density(x, y)
		return
	}
	// Overlaps show only between paths, so neighbouring rows go to different ones.
	const paths = 8
	var dots [paths][][]vg.Point
	for i := range x {
		if at := p.at(x[i], y[i]); visible(at) {
			dots[i%paths] = append(dots[i%paths], []vg.Point{at})
		}
	}
	size := vg.Length(min(max(8.5-0.7*math.Log(float64(len(x))), 3), 6.5))
	for _, some := range dots {
		p.paint(outline(some...), size, nil, 0.6)
	}
}

// density draws the points of sparse cells as they are, and shades the others by their count.
func (p *pen) density(x, y []float64) {
	const cell, shades = 3, 5
	size := p.area.Size()
	columns, rows := int(size.X/cell)+1, int(size.Y/cell)+1
	counts, firsts := make([]int32, columns*rows), make([]vg.Point, columns*rows)
	for i := range x {
		at := p.at(x[i], y[i])
		if !p.area.Contains(at) {
			continue
		}
		k := int((at.Y-p.area.Min.Y)/cell)*columns + int((at.X-p.area.Min.X)/cell)
		if counts[k]++; counts[k] == 1 {
			firsts[k] = at
		}
	}
	// Each shade covers the cells with at least its count, in runs along the rows.
	fullest := float64(slices.Max(counts))
	for shade, last := 0, int32(0); shade < shades; shade++ {
		least := max(int32(math.Pow(fullest, float64(shade)/shades)), last+1)
		var runs [][]vg.Point
		for k := 0; k < len(counts); k++ {
			start := k
			for counts[start] >= least && (k+1)%columns != 0 && counts[k+1] >= least {
				k++
			}
			if k > start+1 {
				height := p.area.Min.Y + cell*(vg.Length(k/columns)+0.5)
				runs = append(runs, []vg.Point{{X: firsts[start].X, Y: height}, {X: firsts[k].X, Y: height}})
				continue
			}
			for ; start <= k && counts[start] >= least; start++ {
				runs = append(runs, firsts[start:start+1])
			}
		}
		p.paint(outline(runs...), cell+0.4, nil, 0.45/math.Sqrt(float64(shade+1))) // The first shade alone must show an outlier.
		last = least
	}
}

// A strip holds the points of a line that fall in one narrow column of the page.
type strip struct {
	first, lowest, highest, last vg.Point
	filled, gap                  bool
}

func (s *strip) add(at vg.Point) {
	if !s.filled {
		*s = strip{first: at, lowest: at, highest: at, last: at, filled: true}
	}
	if at.X < s.first.X {
		s.first = at
	}
	if at.X >= s.last.X {
		s.last = at
	}
	if at.Y < s.lowest.Y {
		s.lowest = at
	}
	if at.Y > s.highest.Y {
		s.highest = at
	}
}

// trace orders a line's points by x and keeps the ends and the extremes of each strip, which looks the same as all of them.
func (p *pen) trace(x, y []float64) (pieces [][]vg.Point) {
	const stripWidth, leastStep = 1, 0.5
	strips := make([]strip, max(int(p.area.Size().X/stripWidth), 0)+1)
	for i := range x {
		at := p.at(x[i], y[i])
		if !p.area.ContainsX(at.X) {
			continue
		}
		if s := &strips[int((at.X-p.area.Min.X)/stripWidth)]; visible(at) {
			s.add(at)
		} else {
			s.gap = !s.filled
		}
	}
	var piece []vg.Point
	for _, s := range append(strips, strip{gap: true}) {
		if s.gap && len(piece) > 0 {
			pieces, piece = append(pieces, piece), nil
		}
		if !s.filled {
			continue
		}
		if s.highest.X < s.lowest.X {
			s.lowest, s.highest = s.highest, s.lowest
		}
		for _, at := range []vg.Point{s.first, s.lowest, s.highest, s.last} {
			if n := len(piece); n == 0 || math.Abs(float64(at.Y-piece[n-1].Y)) > leastStep || at.X-piece[n-1].X > stripWidth {
				piece = append(piece, at)
			}
		}
	}
	return pieces
}
