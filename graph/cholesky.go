package graph

import (
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/linalg"
)

// ErrNotPositiveDefinite is the cause of a failed Cholesky factorisation. It matches [ErrUndefined].
var ErrNotPositiveDefinite error = ir.Undefined("the matrix is not positive definite")

// Cholesky returns the lower triangular L with L·Lᵀ = k.
//
// Here and in [Solve], [LogDet], [QuadForm] and [Inverse], k is symmetric and positive definite,
// and only its lower triangle is read. A matrix that is itself a parameter is averaged with its transpose,
// so that it stays symmetric as it is fitted. All of them share one factorisation of the same k.
func Cholesky(k Expr) Expr {
	return WithGradient(lowerPart(factor(k)), []Expr{k}, func(_ []Expr, l, g Expr) []Expr {
		inner := cross(l, lowerPart(g))
		inner = AddDiagonal(lowerPart(inner), Diagonal(inner).Times(-0.5))
		return []Expr{symmetricPart(SolveLowerT(l, SolveLowerT(l, inner).T()))}
	})
}

// Solve returns k⁻¹·b.
func Solve(k, b Expr) Expr {
	l := factor(k)
	return WithGradient(SolveLowerT(l, SolveLower(l, b)), []Expr{k, b}, func(in []Expr, x, g Expr) []Expr {
		byB := Solve(in[0], g)
		return []Expr{symmetricPart(DotProducts(byB, x)).Neg(), byB}
	})
}

// LogDet returns the logarithm of k's determinant.
func LogDet(k Expr) Expr {
	return WithGradient(Sum(Log(Diagonal(factor(k)))).Times(2), []Expr{k}, func(in []Expr, _, g Expr) []Expr {
		return []Expr{chain(g, Inverse(in[0]))}
	})
}

// QuadForm returns bᵀ·k⁻¹·b, which is a scalar when b is a vector.
func QuadForm(k, b Expr) Expr {
	whitened := SolveLower(factor(k), b)
	return WithGradient(whitened.T().MatMul(whitened), []Expr{k, b}, func(in []Expr, _, g Expr) []Expr {
		x := Solve(in[0], in[1])
		scaled := chain(g, x)
		if x.rank() == 2 {
			scaled = product(x, symmetricPart(g))
		}
		return []Expr{apply(ir.Symmetric, DotProducts(scaled, x)).Neg(), chain(Const(2), scaled)}
	})
}

// Inverse returns k⁻¹.
func Inverse(k Expr) Expr {
	return WithGradient(applyOp(invertFactor, nil, factor(k)), []Expr{k}, func(_ []Expr, inverse, g Expr) []Expr {
		return []Expr{symmetricPart(product(inverse, product(g, inverse))).Neg()}
	})
}

// SolveLower returns l⁻¹·b, reading only the lower triangle of l.
func SolveLower(l, b Expr) Expr { return substitute(solveLower, solveRows, l, b) }

// SolveLowerT returns l⁻ᵀ·b, reading only the lower triangle of l.
func SolveLowerT(l, b Expr) Expr { return substitute(solveLowerT, solveRowsT, l, b) }

// smallFactor is the side of a triangle that stays in cache while bands of rows are solved with it.
const smallFactor = 128

// substitute solves for the rows of a matrix where they lie, if b is its transpose, so that the work joins their sweep.
func substitute(byColumns, byRows *ir.Op, l, b Expr) Expr {
	x := applyOp(byColumns, nil, l, b)
	if n := b.node(); x.Err() == nil && n.Kind == ir.Transpose && n.Args[0].Shape.Rank == 2 && l.shape().Cols <= smallFactor {
		return transpose(applyOp(byRows, nil, wrap(n.Args[0]), l))
	}
	return x
}

// factor is Cholesky with whatever happens to lie above the diagonal.
func factor(k Expr) Expr {
	if checkSquare(k.shape()) == nil && hasFreeElements(k.node(), map[*ir.Node]bool{}) {
		k = symmetricPart(k) // as the gradients assume
	}
	return applyOp(factorise, nil, k)
}

// hasFreeElements reports whether each element of n follows its own of a parameter, so that nothing keeps n symmetric.
func hasFreeElements(n *ir.Node, seen map[*ir.Node]bool) bool {
	switch {
	case seen[n] || n.Shape.Rank == 0:
		return false
	case n.Kind == ir.Leaf:
		return n.Source.Param != nil
	}
	seen[n] = true
	follows := n.Kind == ir.Map || n.Kind == ir.Reshape || n.Kind == ir.Transpose || n.Kind == ir.Slice
	return follows && slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return hasFreeElements(arg, seen) })
}

func lowerPart(m Expr) Expr { return applyOp(lowerTriangle, nil, m) }

func symmetricPart(m Expr) Expr { return chain(Const(0.5), apply(ir.Symmetric, m.Add(m.T()))) }

func squareShape(in []ir.Shape, _ []int) (ir.Shape, error) { return in[0], checkSquare(in[0]) }

// takeOver copies src into dst, unless the plan has already made them one.
func takeOver(dst, src ir.Matrix) {
	if len(dst.Data) > 0 && &dst.Data[0] != &src.Data[0] {
		copy(dst.Data, src.Data)
	}
}

var factorise = &ir.Op{
	Name: "cholesky", Shape: squareShape, ReadsLower: true, Overwrites: true,
	Kernel: func([]ir.Shape, []int) ir.Kernel {
		return func(out ir.Matrix, in []ir.Matrix) error {
			if takeOver(out, in[0]); !linalg.Cholesky(out) {
				return ErrNotPositiveDefinite
			}
			return nil
		}
	},
}

var invertFactor = &ir.Op{
	Name: "inverse", Shape: squareShape, ReadsLower: true, Overwrites: true, Symmetric: true,
	Kernel: stateless(func(out ir.Matrix, in []ir.Matrix) {
		takeOver(out, in[0])
		linalg.InvertCholesky(out)
	}),
}

var lowerTriangle, solveLower, solveLowerT, solveRows, solveRowsT = &ir.Op{}, &ir.Op{}, &ir.Op{}, &ir.Op{}, &ir.Op{}

func init() {
	*lowerTriangle = ir.Op{
		Name: "lower triangle", Shape: squareShape, ReadsLower: true, Overwrites: true,
		Kernel: stateless(func(out ir.Matrix, in []ir.Matrix) {
			takeOver(out, in[0])
			for i := range out.Rows {
				clear(out.Row(i)[i+1:])
			}
		}),
		Rule: rule(func(_ []Expr, _, g Expr) []Expr { return []Expr{lowerPart(g)} }),
	}
	*solveLower = triangularSolve(false, func(in []Expr, x, g Expr) []Expr {
		byB := SolveLowerT(in[0], g)
		return []Expr{lowerPart(DotProducts(byB, x)).Neg(), byB}
	})
	*solveLowerT = triangularSolve(true, func(in []Expr, x, g Expr) []Expr {
		byB := SolveLower(in[0], g)
		return []Expr{lowerPart(DotProducts(x, byB)).Neg(), byB}
	})
	*solveRows = rowSolve(false, func(in []Expr, x, g Expr) []Expr {
		byB := applyOp(solveRowsT, nil, g, in[1])
		return []Expr{byB, lowerPart(cross(byB, x)).Neg()}
	})
	*solveRowsT = rowSolve(true, func(in []Expr, x, g Expr) []Expr {
		byB := applyOp(solveRows, nil, g, in[1])
		return []Expr{byB, lowerPart(cross(x, byB)).Neg()}
	})
}

// rowSolve takes the rows, and then the triangle.
func rowSolve(transposed bool, gradient GradientFunc) ir.Op {
	return ir.Op{
		Name: "solve", Split: 1, Rule: rule(gradient),
		Shape: func(in []ir.Shape, _ []int) (ir.Shape, error) {
			_, err := solutionShape([]ir.Shape{in[1], ir.ShapeOf(in[0].Cols, in[0].Rows)}, nil)
			return in[0], err
		},
		Kernel: stateless(func(out ir.Matrix, in []ir.Matrix) {
			copy(out.Data, in[0].Data)
			linalg.SolveRows(transposed, in[1], out)
		}),
	}
}

func triangularSolve(transposed bool, gradient GradientFunc) ir.Op {
	return ir.Op{
		Name: "solve", Shape: solutionShape, ReadsLower: true, Rule: rule(gradient),
		Kernel: stateless(func(out ir.Matrix, in []ir.Matrix) {
			copy(out.Data, in[1].Data)
			linalg.SolveLower(transposed, in[0], out)
		}),
	}
}

func solutionShape(in []ir.Shape, _ []int) (ir.Shape, error) {
	if in[1].Rank == 0 || in[0].Rows != in[1].Rows {
		return in[1], ir.Mismatch(in[0], in[1])
	}
	return in[1], checkSquare(in[0])
}
