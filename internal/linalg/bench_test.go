package linalg

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/simd"
)

func dense(rows, cols int) Matrix {
	m := Matrix{Rows: rows, Cols: cols, Stride: cols, Data: make([]float64, rows*cols)}
	for i := range m.Data {
		m.Data[i] = rand.NormFloat64()
	}
	return m
}

// peakPerCore returns the best GFLOP/s of the kernel on one tile in the level 1 cache.
func peakPerCore() (peak float64) {
	const depth, repeats = 4096, 50
	rows, cols := simd.Lanes(), simd.StripWidth()
	a, c := dense(1, cols), dense(rows, cols)
	p := simd.Product{Rows: rows, Cols: cols, Depth: depth, A: a.Data, B: a.Data, C: c.Data, CRowStep: cols}
	for range 20 {
		start := time.Now()
		for range repeats {
			simd.Multiply(&p)
		}
		peak = max(peak, float64(2*rows*cols*depth*repeats)/float64(time.Since(start)))
	}
	return peak
}

// rate times what build returns, at each level. prepare is not timed, and may be nil.
func rate(b *testing.B, name string, flops int, build func() (prepare, run func())) {
	for level := range simd.Levels {
		b.Run(fmt.Sprint(level, "/", name), func(b *testing.B) {
			prepare, run := build()
			var untimed time.Duration
			for b.Loop() {
				if prepare != nil {
					start := time.Now()
					prepare()
					untimed += time.Since(start)
				}
				run()
			}
			each := float64(b.Elapsed()-untimed) / float64(b.N)
			b.ReportMetric(each, "ns/op")
			b.ReportMetric(float64(flops)/each, "GFLOP/s")
			b.ReportMetric(peakPerCore()*float64(parallel.Workers()), "peak")
		})
	}
}

var benchmarkSizes = []int{20, 50, 100, 200, 256, 300, 400, 512, 600, 1000, 2000, 2047, 2048, 5000}

func BenchmarkGemm(b *testing.B) {
	shapes := [][3]int{
		{8, 128, 1}, {8, 128, 10}, {512, 1, 3}, {3, 1, 512}, {512, 1, 50}, {50, 1, 512}, {512, 3, 50}, {50, 3, 512},
		{100000, 1, 50}, {50, 1, 100000}, {2000, 1, 2000}, {64, 128, 32}, {64, 128, 128}, {64, 256, 256},
		{32, 128, 64}, {128, 128, 64}, {256, 256, 64}, {128, 1000, 128},
	}
	for _, n := range benchmarkSizes {
		shapes = append(shapes, [3]int{n, n, n})
	}
	for _, shape := range shapes {
		rows, cols, depth := shape[0], shape[1], shape[2]
		for _, form := range []string{"ab", "aTb", "abT"} {
			rate(b, fmt.Sprintf("%dx%dx%d/%s", rows, depth, cols, form), 2*rows*cols*depth, func() (_, run func()) {
				x, y, c := dense(rows, depth), dense(depth, cols), dense(rows, cols)
				beta := 0.0
				switch form {
				case "aTb":
					x, beta = dense(depth, rows), 1
				case "abT":
					y = dense(cols, depth)
				}
				return nil, func() { Gemm(form == "aTb", form == "abT", 1, x, y, beta, c) }
			})
		}
	}
}

func BenchmarkSyrk(b *testing.B) {
	for _, n := range benchmarkSizes {
		for _, depth := range []int{64, n} {
			rate(b, fmt.Sprintf("%dx%d", depth, n), n*n*depth, func() (_, run func()) {
				a, c := dense(depth, n), dense(n, n)
				return nil, func() { Syrk(true, 1, a, 1, c) }
			})
		}
	}
}

func factored(n int) (k, l Matrix) {
	k = randomLower(rand.New(rand.NewPCG(5, 6)), n)
	l = dense(n, n)
	copyLower(l, k)
	Cholesky(l)
	return k, l
}

func BenchmarkSolveLower(b *testing.B) {
	for _, n := range benchmarkSizes {
		for _, cols := range []int{1, 4, 2000} {
			for _, trans := range []bool{false, true} {
				rate(b, fmt.Sprintf("%dx%d/%v", n, cols, trans), n*n*cols, func() (prepare, run func()) {
					_, l := factored(n)
					start, x := dense(n, cols), dense(n, cols)
					return func() { copy(x.Data, start.Data) }, func() { SolveLower(trans, l, x) }
				})
			}
		}
	}
}

func BenchmarkCholesky(b *testing.B) {
	for _, n := range benchmarkSizes {
		rate(b, fmt.Sprint(n), n*n*n/3, func() (prepare, run func()) {
			k, l := factored(n)
			return func() { copyLower(l, k) }, func() { Cholesky(l) }
		})
	}
}

func BenchmarkInvertCholesky(b *testing.B) {
	for _, n := range benchmarkSizes {
		rate(b, fmt.Sprint(n), 2*n*n*n/3, func() (prepare, run func()) {
			_, l := factored(n)
			inverse := clone(l)
			return func() { copyLower(inverse, l) }, func() { InvertCholesky(inverse) }
		})
	}
}

// BenchmarkSubnormals factors and inverts kernels whose entries underflow, beside one whose entries do not.
func BenchmarkSubnormals(b *testing.B) {
	const n = 200
	for _, lengthscale := range []float64{0.3, 3, 30} {
		rate(b, fmt.Sprint(lengthscale), n*n*n, func() (prepare, run func()) {
			k, l := kernelMatrix(n, lengthscale, 0.1), dense(n, n)
			return func() { copyLower(l, k) }, func() { Cholesky(l); InvertCholesky(l) }
		})
	}
}

func BenchmarkTranspose(b *testing.B) {
	for _, n := range benchmarkSizes {
		for _, name := range []string{"copy", "Transpose", "MirrorLower"} {
			b.Run(fmt.Sprint(n, "/", name), func(b *testing.B) {
				src, dst := dense(n, n), dense(n, n)
				run := map[string]func(){
					"copy":        func() { copy(dst.Data, src.Data) },
					"Transpose":   func() { Transpose(dst, src) },
					"MirrorLower": func() { MirrorLower(dst) },
				}[name]
				b.SetBytes(int64(8 * n * n))
				for b.Loop() {
					run()
				}
			})
		}
	}
}
