package simd

import "math"

// In the pair routines a has a point in each row, and bT a point in each column.
// The tiles dst and g are contiguous, with a row for each point of a.

// SquaredDistances sets dst[i,j] to Σ weights[c]·(a[i,c] - bT[c,j])². Nil weights are 1.
func SquaredDistances(dst []float64, a, bT Matrix, weights []float64) {
	checkPairs(dst, &a, &bT)
	if weights == nil {
		squaredDistances(dst, a, bT)
	} else {
		weightedDistances(dst, a, bT, weights[:a.Cols])
	}
}

// AbsoluteDistances sets dst[i,j] to Σ |a[i,c] - bT[c,j]|.
func AbsoluteDistances(dst []float64, a, bT Matrix) {
	checkPairs(dst, &a, &bT)
	absoluteDistances(dst, a, bT)
}

// SumSquaredDifferences adds Σ g[i,j]·(a[i,c] - bT[c,j])² to out[c].
func SumSquaredDifferences(out, g []float64, a, bT Matrix) {
	checkPairs(g, &a, &bT)
	sumSquaredDifferences(out[:a.Cols], g, a, bT)
}

// SumDifferences adds each g[i,j]·(a[i,c] - bT[c,j]) to rowOut[i,c] and
// subtracts it from colOutT[c,j]. Either may have nil Data.
func SumDifferences(rowOut, colOutT Matrix, g []float64, a, bT Matrix) {
	checkPairs(g, &a, &bT)
	if rowOut.Data != nil {
		checkBounds(&Matrix{a.Rows, a.Cols, rowOut.Stride, rowOut.Data})
		sumRowDifferences(rowOut, g, a, bT)
	}
	if colOutT.Data != nil {
		checkBounds(&Matrix{a.Cols, bT.Cols, colOutT.Stride, colOutT.Data})
		sumColumnDifferences(colOutT, g, a, bT)
	}
}

func checkPairs(tile []float64, a, bT *Matrix) {
	checkBounds(a)
	checkBounds(bT)
	if bT.Rows < a.Cols || len(tile) < a.Rows*bT.Cols {
		panic("simd: the points do not match each other or their tile")
	}
}

// tileRow returns row i of a tile.
func tileRow(tile []float64, i int, bT *Matrix) []float64 { return tile[i*bT.Cols:][:bT.Cols] }

func squaredDistancesPlain(dst []float64, a, bT Matrix) {
	weightedDistancesPlain(dst, a, bT, []float64{1})
}

func weightedDistancesPlain(dst []float64, a, bT Matrix, weights []float64) {
	for i := range a.Rows {
		row := tileRow(dst, i, &bT)
		clear(row)
		for c, x := range a.Row(i) {
			weight := weights[c&indexMask(weights)]
			for j, y := range bT.Row(c) {
				row[j] += (x - y) * weight * (x - y)
			}
		}
	}
}

func absoluteDistancesPlain(dst []float64, a, bT Matrix) {
	for i := range a.Rows {
		row := tileRow(dst, i, &bT)
		clear(row)
		for c, x := range a.Row(i) {
			for j, y := range bT.Row(c) {
				row[j] += math.Abs(x - y)
			}
		}
	}
}

func sumSquaredDifferencesPlain(out, g []float64, a, bT Matrix) {
	for i := range a.Rows {
		for c, x := range a.Row(i) {
			row, total := tileRow(g, i, &bT), 0.0
			for j, y := range bT.Row(c) {
				total += row[j] * (x - y) * (x - y)
			}
			out[c] += total
		}
	}
}

func sumRowDifferencesPlain(out Matrix, g []float64, a, bT Matrix) {
	for i := range a.Rows {
		for c, x := range a.Row(i) {
			row, total := tileRow(g, i, &bT), 0.0
			for j, y := range bT.Row(c) {
				total += row[j] * (x - y)
			}
			out.Data[i*out.Stride+c] += total
		}
	}
}

func sumColumnDifferencesPlain(out Matrix, g []float64, a, bT Matrix) {
	for i := range a.Rows {
		row := tileRow(g, i, &bT)
		for c, x := range a.Row(i) {
			for j, y := range bT.Row(c) {
				out.Data[c*out.Stride+j] -= row[j] * (x - y)
			}
		}
	}
}
