package graph

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/gradfit/gradfit/internal/ir"
)

// ErrSingular is the cause of a failed [SolveGeneral]. It matches [ErrUndefined].
var ErrSingular error = ir.Undefined("the matrix is singular")

// SolveGeneral returns a⁻¹·b for any square matrix a. For a positive definite one, [Solve] is much faster.
func SolveGeneral(a, b Expr) Expr { return applyOp(solveGeneral, nil, a, b) }

var solveGeneral = &ir.Op{Name: "solve", Shape: solutionShape, Kernel: solveByLU}

func init() {
	solveGeneral.Rule = rule(func(in []Expr, x, g Expr) []Expr {
		byB := SolveGeneral(in[0].T(), g)
		return []Expr{DotProducts(byB, x).Neg(), byB}
	})
}

func solveByLU(shapes []ir.Shape, _ []int) ir.Kernel {
	var lapack gonum.Implementation
	n := shapes[0].Rows
	lu, pivots := make([]float64, n*n), make([]int, n)
	return func(out ir.Matrix, in []ir.Matrix) error {
		copy(lu, in[0].Data)
		copy(out.Data, in[1].Data)
		if !lapack.Dgetrf(n, n, lu, max(n, 1), pivots) {
			return ErrSingular
		}
		lapack.Dgetrs(blas.NoTrans, n, out.Cols, lu, max(n, 1), pivots, out.Data, max(out.Cols, 1))
		return nil
	}
}
