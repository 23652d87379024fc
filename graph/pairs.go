package graph

import "github.com/gradfit/gradfit/internal/ir"

// SquaredDistances returns the matrix of |aᵢ - bⱼ|² over the rows of a and b.
//
// Like the other matrices over pairs it is lazy: a formula over it is computed a tile at a time,
// and stored only if it is factorised or asked for. When a and b are the same expression,
// symmetric formulas are computed on one triangle.
func SquaredDistances(a, b Expr) Expr { return pairs(ir.SquaredDistance, a, b) }

// ScaledSquaredDistances is [SquaredDistances] in units of a lengthscale, which is one number or one for each column.
// It subtracts before it scales, so points far from the origin keep their digits.
func ScaledSquaredDistances(a, b, lengthscale Expr) Expr {
	weights := Const(1).Div(Square(lengthscale))
	if weights.shape().Size() == 1 {
		return weights.Reshape().Mul(SquaredDistances(a, b))
	}
	return pairs(ir.SquaredDistance, a, b, weights.Flatten())
}

// AbsoluteDistances returns the lazy matrix of Σ |aᵢ - bⱼ|, summed over the columns.
func AbsoluteDistances(a, b Expr) Expr { return pairs(ir.AbsoluteDistance, a, b) }

// DotProducts returns the lazy matrix of aᵢ · bⱼ over the rows of a and b.
func DotProducts(a, b Expr) Expr { return product(a.AsColumn(), transpose(b.AsColumn())) }

// Differences returns the lazy matrix of aᵢ - bⱼ, for vectors a and b.
func Differences(a, b Expr) Expr {
	down, across := Pairs(a, b)
	return down.Sub(across)
}

// Pairs returns the lazy matrices whose (i, j) elements are aᵢ and bⱼ, for vectors a and b.
func Pairs(a, b Expr) (down, across Expr) {
	return broadcastTo(a.Flatten(), ir.Row, a.rows(), b.rows()), broadcastTo(b.Flatten(), ir.Col, a.rows(), b.rows())
}

func pairs(kind ir.Kind, a, b Expr, weights ...Expr) Expr {
	return build(ir.Node{Kind: kind}, append([]Expr{a.AsColumn(), b.AsColumn()}, weights...)...)
}

// weighted scales x's columns by the weights, if there are any.
func weighted(x Expr, weights []Expr) Expr {
	if len(weights) == 0 {
		return x
	}
	return chain(x, broadcastTo(weights[0], ir.Col, x.rows(), x.cols()))
}

func differenceSum(axis ir.Axis, g, a, b Expr) Expr {
	return build(ir.Node{Kind: ir.DifferenceSum, Axis: axis}, g, a, b)
}

// squaredDistanceGradient is the gradient of Σ g ∘ distances in a and b.
func squaredDistanceGradient(g, a, b Expr, weights []Expr) []Expr {
	return []Expr{
		chain(Const(2), weighted(differenceSum(ir.Row, g, a, b), weights)),
		chain(Const(2), weighted(differenceSum(ir.Col, g, a, b), weights)),
	}
}

// pairRule differentiates the pair kinds. Their derivatives are pair kinds again, to any order.
func pairRule(n *ir.Node, in []Expr, g Expr) []Expr {
	switch n.Kind {
	case ir.SquaredDistance:
		return append(squaredDistanceGradient(g, in[0], in[1], in[2:]), build(ir.Node{Kind: ir.SquaredDifferenceSum}, g, in[0], in[1]))
	case ir.SquaredDifferenceSum:
		return append([]Expr{pairs(ir.SquaredDistance, in[1], in[2], g)}, squaredDistanceGradient(in[0], in[1], in[2], []Expr{g})...)
	case ir.DifferenceSum:
		if n.Axis == ir.Row {
			return differenceSumGradient(in[0], in[1], in[2], g)
		}
		flipped := differenceSumGradient(in[0].T(), in[2], in[1], g)
		return []Expr{flipped[0].T(), flipped[2], flipped[1]}
	}
	byA, byB := make([]Expr, in[0].shape().Cols), make([]Expr, in[0].shape().Cols)
	for c := range byA {
		signed := chain(g, Sign(Differences(in[0].Col(c), in[1].Col(c))))
		byA[c], byB[c] = RowSums(signed), ColSums(signed).Neg()
	}
	return []Expr{Columns(byA...), Columns(byB...)}
}

// differenceSumGradient differentiates Σⱼ weightᵢⱼ (aᵢ - bⱼ).
func differenceSumGradient(weights, a, b, g Expr) []Expr {
	return []Expr{
		alongRows(RowSums(chain(g, a)), weights).Sub(DotProducts(g, b)),
		chain(g, alongRows(RowSums(weights), g)),
		cross(weights, g).Neg(),
	}
}
