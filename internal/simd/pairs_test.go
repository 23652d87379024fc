package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func fencedMatrix(t *testing.T, rng *rand.Rand, rows, cols int) Matrix {
	stride := cols + rng.IntN(3)
	return Matrix{rows, cols, stride, fenced(t, rng, max(0, (rows-1)*stride+cols), whole)}
}

func cloneMatrix(m Matrix) Matrix {
	m.Data = slices.Clone(m.Data)
	return m
}

func expectSame(t *testing.T, name string, a, bT Matrix, got, want []float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, same) {
		t.Fatalf("%s of %d by %d points in %d dimensions:\n%v, want\n%v", name, a.Rows, bT.Cols, a.Cols, got, want)
	}
}

func TestPairsMatchTheirDefinitions(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for cols := range longest {
			for rows := range 10 {
				checkPairRoutines(t, rng, rows, cols, rng.IntN(5))
			}
		}
	})
}

func checkPairRoutines(t *testing.T, rng *rand.Rand, rows, cols, dims int) {
	a, bT := fencedMatrix(t, rng, rows, dims), fencedMatrix(t, rng, dims, cols)
	if len(a.Data) > 0 && rng.IntN(4) == 0 {
		a.Data[rng.IntN(len(a.Data))] = []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[rng.IntN(3)]
	}
	g, weights, out := fenced(t, rng, rows*cols, whole), fenced(t, rng, dims, whole), fenced(t, rng, dims, whole)
	rowOut, colOut := fencedMatrix(t, rng, rows, dims), fencedMatrix(t, rng, dims, cols)
	wantOut, wantRows, wantCols := slices.Clone(out), cloneMatrix(rowOut), cloneMatrix(colOut)
	squared, weighted, absolute := make([]float64, len(g)), make([]float64, len(g)), make([]float64, len(g))
	for k := range g {
		for c := range dims {
			i, j := k/cols, k%cols
			d := a.Row(i)[c] - bT.Row(c)[j]
			squared[k] += d * d
			weighted[k] += weights[c] * d * d
			absolute[k] += math.Abs(d)
			wantOut[c] += g[k] * d * d
			wantRows.Row(i)[c] += g[k] * d
			wantCols.Row(c)[j] -= g[k] * d
		}
	}
	dst := fenced(t, rng, len(g), awkward)
	SquaredDistances(dst, a, bT, nil)
	expectSame(t, "SquaredDistances", a, bT, dst, squared)
	SquaredDistances(dst, a, bT, weights)
	expectSame(t, "weighted SquaredDistances", a, bT, dst, weighted)
	AbsoluteDistances(dst, a, bT)
	expectSame(t, "AbsoluteDistances", a, bT, dst, absolute)
	SumSquaredDifferences(out, g, a, bT)
	expectSame(t, "SumSquaredDifferences", a, bT, out, wantOut)
	SumDifferences(rowOut, Matrix{}, g, a, bT)
	SumDifferences(Matrix{}, colOut, g, a, bT)
	expectSame(t, "SumDifferences by row", a, bT, rowOut.Data, wantRows.Data)
	expectSame(t, "SumDifferences by column", a, bT, colOut.Data, wantCols.Data)
}

func TestDistancesKeepTheDigitsOfTimestamps(t *testing.T) {
	eachLevel(t, func(t *testing.T, _ *rand.Rand) {
		got := []float64{0}
		SquaredDistances(got, Matrix{1, 1, 1, []float64{1.7e15 + 3}}, Matrix{1, 1, 1, []float64{1.7e15}}, []float64{0.1})
		if math.Abs(got[0]-0.9) > 1e-15 {
			t.Errorf("got %v, want 0.9", got[0])
		}
	})
}
