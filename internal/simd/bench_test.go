package simd

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func uniform(n int, low, high float64) []float64 {
	rng, x := rand.New(rand.NewPCG(5, 6)), make([]float64, n)
	for i := range x {
		x[i] = between(rng, low, high)
	}
	return x
}

func perElement(b *testing.B, name string, elements int, run func()) {
	for level := range Levels {
		b.Run(fmt.Sprint(level, "/", name), func(b *testing.B) {
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*elements), "ns/element")
		})
	}
}

func BenchmarkElementwise(b *testing.B) {
	for _, n := range []int{1, 50, 512} {
		dst, v := make([]float64, n), [][]float64{uniform(n, 0.1, 5), uniform(n, -3, 3), uniform(n, -3, 3)}
		for _, e := range elementwiseRoutines {
			perElement(b, fmt.Sprint(n, "/", e.name), n, func() { e.run(dst, v) })
		}
		perElement(b, fmt.Sprint(n, "/Sum"), n, func() { Sum(v[0]) })
		perElement(b, fmt.Sprint(n, "/Dot"), n, func() { Dot(v[0], v[1]) })
	}
}

func BenchmarkHardArguments(b *testing.B) {
	const n = 512
	dst, underflowing, subnormal, large := make([]float64, n), uniform(n, -5000, 0), uniform(n, -745, -709), uniform(n, 0, 1e13)
	perElement(b, "Exp/underflowing", n, func() { Exp(dst, underflowing) })
	perElement(b, "Exp/subnormal", n, func() { Exp(dst, subnormal) })
	perElement(b, "Sin/1e13", n, func() { Sin(dst, large) })
}

func BenchmarkPairs(b *testing.B) {
	const rows, cols = 4, 128
	for _, d := range []int{1, 10} {
		a, bT := Matrix{rows, d, d, uniform(rows*d, 0, 1)}, Matrix{d, cols, cols, uniform(d*cols, 0, 1)}
		tile, weights, rowOut, colOut := uniform(rows*cols, 0, 1), uniform(d, 0, 1), cloneMatrix(a), cloneMatrix(bT)
		pairs := func(name string, run func()) { perElement(b, fmt.Sprint("d=", d, "/", name), len(tile), run) }
		pairs("Squared", func() { SquaredDistances(tile, a, bT, nil) })
		pairs("Weighted", func() { SquaredDistances(tile, a, bT, weights) })
		pairs("Absolute", func() { AbsoluteDistances(tile, a, bT) })
		pairs("SumSquared", func() { SumSquaredDifferences(weights, tile, a, bT) })
		pairs("SumDifferences", func() { SumDifferences(rowOut, colOut, tile, a, bT) })
	}
}
