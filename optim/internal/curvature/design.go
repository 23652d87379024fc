package curvature

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	// costlyDesign is the size of a design matrix from which a gradient costs more than compiling it.
	costlyDesign = 1 << 16
	// sampledRows give the size of a column to a few per cent.
	sampledRows = 1024
	// leastSpread is the variance of a column, over its mean square, below which it counts as far from zero.
	leastSpread = 1e-3
)

// designScales gives, for the coefficients of a linear predictor, the inverse root mean square of the
// column that each multiplies. That is the Jacobi preconditioner, at no cost in evaluations. It is nil
// for any other parameter, for one whose start has a scale, and where measuring each entry is cheap.
// It also reports whether some column lies far from zero, and so is nearly the intercept's.
func designScales(o *objective.Objective, param *graph.Param) (scales []float64, offset bool) {
	size := len(param.Start.Data)
	if size < 2 || param.Scale > 0 || floats.Norm(param.Start.Data, 1) > 0 || size <= objective.FewEntries && size*o.LongestInput() < costlyDesign {
		return nil, false
	}
	design := analysis.Design(o.Problem.Loss, param.Expr)
	if design.IsZero() {
		return nil, false
	}
	x, err := view(design, o.With)
	if err != nil || x.Shape.Cols() != param.Start.Shape.Rows() {
		return nil, false
	}
	columns, rows := x.Shape.Cols(), x.Shape.Rows()
	squares, spreads := meanSquares(x, max(rows/sampledRows, 1))
	if slices.Contains(squares, 0) { // a rare indicator
		squares, spreads = meanSquares(x, 1)
	}
	scales = make([]float64, size)
	for i := range scales {
		if scales[i] = 1 / math.Sqrt(cmp.Or(squares[i/(size/columns)], 1)); !(scales[i] > 0) {
			return nil, false
		}
	}
	for j, spread := range spreads {
		offset = offset || spread > 0 && spread < leastSpread*squares[j]
	}
	return scales, offset
}

// view reads data without the copy that graph.Eval makes of an input.
func view(data graph.Expr, with []graph.Assignment) (graph.Array, error) {
	if values, ok := analysis.Stored([]graph.Expr{data}, with); ok {
		return values[0], nil
	}
	return graph.Eval(data, with...)
}

// meanSquares gives those of each column about zero, and about its first row.
func meanSquares(x graph.Array, stride int) (squares, spreads []float64) {
	columns, count := x.Shape.Cols(), 0.0
	squares, spreads = make([]float64, columns), make([]float64, columns)
	shifted := make([]float64, columns)
	for from := 0; from < len(x.Data); from += stride * columns {
		row := x.Data[from : from+columns]
		simd.MulAdd(squares, row, row, squares)
		simd.Sub(shifted, row, x.Data[:columns])
		simd.MulAdd(spreads, shifted, shifted, spreads)
		count++
	}
	return floats.ScaleTo(squares, 1/count, squares), floats.ScaleTo(spreads, 1/count, spreads)
}
