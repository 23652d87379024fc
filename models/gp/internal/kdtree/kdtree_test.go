package kdtree

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// cloud has many ties and repeats.
func cloud(n, width int) []float64 {
	random, points := rand.New(rand.NewPCG(uint64(n), 0)), make([]float64, n*width)
	for i := range points {
		points[i] = math.Round(10 * random.NormFloat64())
	}
	return points
}

func between(points []float64, width, a, b int) (sum float64) {
	for j := range width {
		d := points[a*width+j] - points[b*width+j]
		sum += d * d
	}
	return sum
}

func TestNearestIsThatOfAFullSearch(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {25, 2}, {500, 1}, {500, 3}} {
		n, width := size[0], size[1]
		points := cloud(n, width)
		tree := New(points, width)
		for i := 0; i < n; i += 7 {
			q := Query{Point: points[i*width:][:width], Count: 9, Before: i, From: float64(i % 3)}
			var got, want []float64
			for _, found := range tree.Nearest(q, nil) {
				got = append(got, between(points, width, i, int(found.Row)))
			}
			for other := range i {
				if d := between(points, width, i, other); d >= q.From {
					want = append(want, d)
				}
			}
			if slices.Sort(want); !slices.Equal(got, want[:min(len(want), q.Count)]) {
				t.Errorf("row %d of %v has neighbours at %v, want %v", i, size, got, want)
			}
		}
	}
}

func TestEachPointInMaxMinOrderIsTheFarthest(t *testing.T) {
	const n, width = 600, 2
	points := cloud(n, width)
	gaps := slices.Repeat([]float64{math.Inf(1)}, n)
	for k, row := range New(points, width).MaxMinOrder() {
		if gaps[row] < 0 || gaps[row] != slices.Max(gaps) {
			t.Fatalf("point %d has a gap of %g, and the widest is %g", k, gaps[row], slices.Max(gaps))
		}
		for i := range gaps {
			gaps[i] = min(gaps[i], between(points, width, i, row))
		}
		gaps[row] = -1
	}
}
