package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/simd"
)

// gonum is the twin of every routine here.

func eachLevel(t *testing.T, test func(t *testing.T, rng *rand.Rand)) {
	t.Helper()
	for level := range simd.Levels {
		t.Run(level.String(), func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

// random returns a matrix with NaN between its rows and after them, which shows stray reads and writes.
func random(rng *rand.Rand, rows, cols int) Matrix {
	m := Matrix{Rows: rows, Cols: cols, Stride: max(1, cols+rng.IntN(2)*rng.IntN(9))}
	m.Data = slices.Repeat([]float64{math.NaN()}, (rows+2)*m.Stride+simd.MaxStripWidth)[rng.IntN(simd.MaxLanes):]
	for i := range rows {
		for j := range cols {
			m.Row(i)[j] = 2*rng.Float64() - 1
		}
	}
	return m
}

func randomOperand(rng *rand.Rand, trans bool, rows, cols int) Matrix {
	if trans {
		return random(rng, cols, rows)
	}
	return random(rng, rows, cols)
}

// randomLower is well conditioned both as a factor and as half of a symmetric matrix.
func randomLower(rng *rand.Rand, n int) Matrix {
	l := random(rng, n, n)
	for i := range n {
		l.Row(i)[i] += 2 + 2*math.Sqrt(float64(n))
	}
	return withoutUpper(l)
}

func withoutUpper(m Matrix) Matrix {
	for i := range m.Rows {
		simd.Fill(m.Row(i)[i+1:], math.NaN())
	}
	return m
}

func clone(m Matrix) Matrix {
	m.Data = slices.Clone(m.Data)
	return m
}

func general(m Matrix) blas64.General {
	return blas64.General{Rows: m.Rows, Cols: m.Cols, Stride: m.Stride, Data: m.Data}
}

func symmetric(m Matrix) blas64.Symmetric {
	return blas64.Symmetric{Uplo: blas.Lower, N: m.Rows, Stride: m.Stride, Data: m.Data}
}

func triangular(m Matrix) blas64.Triangular {
	return blas64.Triangular{Uplo: blas.Lower, Diag: blas.NonUnit, N: m.Rows, Stride: m.Stride, Data: m.Data}
}

var transposes = map[bool]blas.Transpose{false: blas.NoTrans, true: blas.Trans}

func expectClose(t *testing.T, name string, got, want Matrix) {
	t.Helper()
	largest := 0.0
	for _, w := range want.Data {
		if math.Abs(w) > largest {
			largest = math.Abs(w)
		}
	}
	for i, w := range want.Data {
		if g := got.Data[i]; math.IsNaN(g) != math.IsNaN(w) || math.Abs(g-w) > 1e-12*largest {
			t.Fatalf("%s: entry (%d, %d) of %d×%d is %v, want %v", name, i/got.Stride, i%got.Stride, got.Rows, got.Cols, g, w)
		}
	}
}

// shapes has every remainder of a tile, and sizes on both sides of each choice of method.
func shapes(rng *rand.Rand) [][3]int {
	all := [][3]int{{512, 1, 50}, {50, 1, 512}, {512, 1, 1}, {1, 1, 600}, {1, 700, 300}, {900, 1, 130}, {70, 500, 9}, {131, 127, 530}, {260, 250, 140}, {300, 3, 300}}
	for rows := range 2*simd.MaxLanes + 1 {
		for cols := range 2*simd.MaxStripWidth + 2 {
			all = append(all, [3]int{rows, cols, rng.IntN(1 + rng.IntN(50))})
		}
	}
	return all
}

func triangleSizes() []int {
	all := []int{97, 120, 121, 200, 241, 256, 391}
	for n := range 2*simd.MaxStripWidth + 4 {
		all = append(all, n)
	}
	return all
}

// outputs returns c for the routine and for gonum. Where beta is 0 the routine's is NaN.
func outputs(rng *rand.Rand, rows, cols int) (beta float64, got, want Matrix) {
	beta, want = []float64{0, 1, -0.5}[rng.IntN(3)], random(rng, rows, cols)
	got = clone(want)
	for i := 0; i < rows && beta == 0; i++ {
		simd.Fill(got.Row(i), math.NaN())
	}
	return beta, got, want
}

func TestGemm(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, shape := range shapes(rng) {
			for flags := range 4 {
				rows, cols, depth, transA, transB := shape[0], shape[1], shape[2], flags&1 != 0, flags&2 != 0
				a, b := randomOperand(rng, transA, rows, depth), randomOperand(rng, transB, depth, cols)
				beta, got, want := outputs(rng, rows, cols)
				Gemm(transA, transB, 1.5, a, b, beta, got)
				blas64.Gemm(transposes[transA], transposes[transB], 1.5, general(a), general(b), beta, general(want))
				expectClose(t, fmt.Sprint(transA, transB, depth, beta), got, want)
			}
		}
	})
}

func TestSyrkLeavesTheUpperTriangle(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range triangleSizes() {
			for _, trans := range []bool{false, true} {
				a := randomOperand(rng, trans, n, []int{0, 1, 13, 270}[rng.IntN(4)])
				beta, got, want := outputs(rng, n, n)
				for i := range n {
					copy(got.Row(i)[i+1:], want.Row(i)[i+1:])
				}
				Syrk(trans, -2, a, beta, got)
				blas64.Syrk(transposes[trans], -2, general(a), beta, symmetric(want))
				expectClose(t, fmt.Sprint(trans, a.Rows, a.Cols, beta), got, want)
			}
		}
	})
}

func TestSolveLower(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range triangleSizes() {
			for _, cols := range []int{0, 1, 1, 2 + rng.IntN(9), 11 + rng.IntN(100)} {
				for _, trans := range []bool{false, true} {
					l, got := randomLower(rng, n), random(rng, n, cols)
					want := clone(got)
					byRows := random(rng, cols, n)
					Transpose(byRows, got)
					SolveLower(trans, l, got)
					blas64.Trsm(blas.Left, transposes[trans], 1, triangular(l), general(want))
					expectClose(t, fmt.Sprint(trans), got, want)
					SolveRows(trans, l, byRows)
					Transpose(got, byRows)
					expectClose(t, fmt.Sprint("by rows, ", trans), got, want)
				}
			}
		}
	})
}

func TestCholeskyAndItsInverse(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range triangleSizes() {
			got := randomLower(rng, n)
			want := clone(got)
			if _, ok := lapack64.Potrf(symmetric(want)); !Cholesky(got) || !ok {
				t.Fatalf("size %d is not positive definite", n)
			}
			expectClose(t, "factor", withoutUpper(got), want)
			InvertCholesky(got)
			lapack64.Potri(triangular(want))
			expectClose(t, "inverse", withoutUpper(got), want)
		}
	})
}

func TestCholeskyRefuses(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range triangleSizes() {
			for _, bad := range []float64{-1e3, math.NaN(), math.Inf(1)} {
				if n == 0 {
					continue
				}
				a, i := randomLower(rng, n), rng.IntN(n)
				j := []int{i, rng.IntN(i + 1)}[rng.IntN(2)]
				if a.Row(i)[j] = bad; Cholesky(a) {
					t.Errorf("size %d: accepted %v at (%d, %d)", n, bad, i, j)
				}
			}
		}
	})
}

// kernelMatrix is a Gaussian kernel on an even grid, with jitter on the diagonal.
func kernelMatrix(n int, lengthscale, jitter float64) Matrix {
	k := dense(n, n)
	for i := range n {
		for j := range n {
			d := float64(i-j) / lengthscale
			k.Row(i)[j] = math.Exp(-d * d / 2)
		}
		k.Row(i)[i] += jitter
	}
	return k
}

func TestNearlySingularMatrixIsInvertedAsWellAsByLAPACK(t *testing.T) {
	const n = 300
	k := kernelMatrix(n, 20, 1e-11)
	residual := func(inverse Matrix) float64 {
		MirrorLower(inverse)
		r := kernelMatrix(n, 1e-3, 0) // The identity.
		Gemm(false, false, -1, k, inverse, 1, r)
		return math.Sqrt(simd.Dot(r.Data, r.Data))
	}
	twin := clone(k)
	lapack64.Potrf(symmetric(twin))
	lapack64.Potri(triangular(twin))
	eachLevel(t, func(t *testing.T, _ *rand.Rand) {
		inverse := clone(k)
		if !Cholesky(inverse) {
			t.Fatal("not positive definite")
		}
		InvertCholesky(inverse)
		if got, want := residual(inverse), residual(twin); !(got <= 2*want) {
			t.Errorf("the residual is %g, and gonum's is %g", got, want)
		}
	})
}

func TestTransposeAndMirror(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, shape := range shapes(rng) {
			rows, cols := shape[0], shape[1]
			src, got, square := random(rng, rows, cols), random(rng, cols, rows), randomLower(rng, cols)
			want, wantSquare := clone(got), clone(square)
			for j := range cols {
				for i := range rows {
					want.Row(j)[i] = src.Row(i)[j]
				}
				for i := range j {
					wantSquare.Row(i)[j] = square.Row(j)[i]
				}
			}
			Transpose(got, src)
			expectClose(t, "Transpose", got, want)
			MirrorLower(square)
			expectClose(t, "MirrorLower", square, wantSquare)
		}
	})
}

// chained returns a function that runs every routine, each on the results of those before.
func chained(n int) (run func(), results []Matrix) {
	rng := rand.New(rand.NewPCG(3, 4))
	start, x := randomLower(rng, n), random(rng, n, 101)
	k, solved, column, row := dense(n, n), dense(n, x.Cols), dense(n, 1), dense(1, n)
	return func() {
		copyLower(k, start)
		Syrk(false, 0.01, x, 1, k)
		Cholesky(k)
		copyMatrix(solved, x)
		SolveLower(false, k, solved)
		SolveLower(true, k, solved)
		InvertCholesky(k)
		MirrorLower(k)
		Gemm(true, false, 1, k, x, 1, solved)
		Transpose(column, k.Slice(0, 1, 0, n))
		Gemm(true, false, 1, column, k, 0, row)
		Gemm(false, true, 1, k, row, 0, column)
	}, []Matrix{k, solved, column}
}

func TestSameBitsForAnyWorkerCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	eachLevel(t, func(t *testing.T, _ *rand.Rand) {
		const n = 411
		runtime.GOMAXPROCS(1)
		run, want := chained(n)
		run()
		for _, workers := range []int{2, 7} {
			runtime.GOMAXPROCS(workers)
			parallel.Run(2, workers/7+1, func(_, _ int) { // With seven workers, the calls are nested too.
				run, got := chained(n)
				if run(); !slices.EqualFunc(got, want, func(a, b Matrix) bool { return slices.Equal(a.Data, b.Data) }) {
					t.Errorf("%d workers changed the result", workers)
				}
			})
		}
	})
}
