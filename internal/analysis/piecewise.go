package analysis

import (
	"maps"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// Piecewise describes a loss that is a sum of quadratics and hinges, each of one height
// or slope of a line through fixed knots. An optimiser can minimise it exactly.
type Piecewise struct {
	// Heights is a vector parameter, or the [graph.CumSum] of a scalar parameter and a vector one.
	Heights graph.Expr
	Terms   []PiecewiseTerm
	// Each constant term is the product of some scalars.
	Constants [][]graph.Expr
}

// A PiecewiseTerm sums, over its rows, the product of its weights and a function of the
// residual r: Curvature·r²/2 while the slope of that is from Below to Above, and straight
// beyond. No free parameter enters its expressions.
type PiecewiseTerm struct {
	// The residual is Interpolate(X, Knots, heights) - Target, or without X,
	// Slopes(Knots, heights) - Target.
	X, Knots, Target        graph.Expr
	Weights                 []graph.Expr
	Below, Above, Curvature float64 // Any may be infinite.
}

// AsPiecewise recognises weighted sums of the squared, absolute, quantile, hinge and Huber
// losses of [graph.Interpolate] and [graph.Slopes].
func AsPiecewise(loss graph.Expr) (Piecewise, bool) {
	r := recogniser{varies: Varying(loss)}
	ok := r.add(node(loss), nil, false) && len(r.Terms) > 0 && isHeights(node(r.Heights))
	return r.Piecewise, ok
}

type recogniser struct {
	Piecewise
	varies map[*ir.Node]bool // with the free parameters
}

func isHeights(n *ir.Node) bool {
	if n.Op != cumSum || n.Args[0].Op != concat {
		return n.Kind == ir.Leaf
	}
	parts := n.Args[0].Args
	return len(parts) == 2 && parts[0].Kind == ir.Reshape && parts[0].Args[0].Kind == ir.Leaf &&
		parts[0].Args[0].Shape == ir.Scalar && parts[1].Kind == ir.Leaf
}

// add records n times the weights, where n is a scalar or else the rows of a sum.
func (r *recogniser) add(n *ir.Node, weights []graph.Expr, summed bool) bool {
	if !r.varies[n] {
		r.Constants = append(r.Constants, append(slices.Clip(weights), expr(n)))
		return !summed
	}
	if factor, rest := r.factor(n); rest != nil {
		return r.add(rest, append(slices.Clip(weights), factor), summed)
	}
	switch {
	case n.Fn == ir.Add && (!summed || n.Args[0].Shape == n.Args[1].Shape):
		return r.add(n.Args[0], weights, summed) && r.add(n.Args[1], weights, summed)
	case n.Kind == ir.Sum && n.Axis == ir.All && !summed:
		return r.add(n.Args[0], weights, true)
	case n.Kind == ir.Reshape && (summed || n.Args[0].Shape.Size() == 1):
		return r.add(n.Args[0], weights, summed)
	}
	if residual, term := rowLoss(n); summed && residual != nil {
		term.Weights = weights
		return term.Below <= 0 && term.Above >= 0 && r.addResidual(residual, term)
	}
	return (summed || n.Kind == ir.Cross) && r.addSquare(expr(n), weights)
}

// factor writes n as something that does not vary times the rest, which is nil if n has no such factor.
func (r *recogniser) factor(n *ir.Node) (factor graph.Expr, rest *ir.Node) {
	switch {
	case n.Fn == ir.Mul && !r.varies[n.Args[0]]:
		return expr(n.Args[0]), n.Args[1]
	case n.Fn == ir.Mul && !r.varies[n.Args[1]]:
		return expr(n.Args[1]), n.Args[0]
	case n.Fn == ir.Div && !r.varies[n.Args[1]]:
		return graph.Const(1).Div(expr(n.Args[1])), n.Args[0]
	}
	return graph.Expr{}, nil
}

// addSquare records rows that are one weighted square, in any spelling.
func (r *recogniser) addSquare(rows graph.Expr, weights []graph.Expr) bool {
	squares := SumOfSquares(graph.Sum(rows))
	if len(squares) != 1 {
		return false
	}
	inf := math.Inf(1)
	weights = append(slices.Clip(weights), squares[0].Factor, squares[0].Weight)
	maps.Copy(r.varies, Varying(squares[0].Residual))
	return r.addResidual(node(squares[0].Residual), PiecewiseTerm{Weights: weights, Below: -inf, Above: inf, Curvature: 2})
}

// rowLoss returns the residual that n is a loss of, or nil, and the shape of that loss.
func rowLoss(n *ir.Node) (*ir.Node, PiecewiseTerm) {
	inf := math.Inf(1)
	switch n.Fn {
	case abs:
		return n.Args[0], PiecewiseTerm{Below: -1, Above: 1, Curvature: inf}
	case greatest:
		a, first := multiple(n.Args[0])
		b, second := multiple(n.Args[1])
		if first == nil {
			first = second
		}
		if first == second || second == nil {
			return first, PiecewiseTerm{Below: min(a, b), Above: max(a, b), Curvature: inf}
		}
	case ir.Mul: // clipped·(r - clipped/2), where clipped is r clipped to a range
		clipped, rest := n.Args[0], n.Args[1]
		if clipped.Fn != least || clipped.Args[0].Fn != greatest || rest.Fn != ir.Sub {
			break
		}
		if half, of := multiple(rest.Args[1]); half == 0.5 && of == clipped && rest.Args[0] == clipped.Args[0].Args[0] {
			return rest.Args[0], PiecewiseTerm{Below: literal(clipped.Args[0].Args[1]), Above: literal(clipped.Args[1]), Curvature: 1}
		}
	}
	return nil, PiecewiseTerm{}
}

// multiple writes n as a number times a node, which is nil if n is 0.
func multiple(n *ir.Node) (float64, *ir.Node) {
	switch {
	case n.Is(0):
		return 0, nil
	case n.Fn == ir.Mul && n.Args[0].Kind == ir.Const:
		return n.Args[0].Value, n.Args[1]
	}
	return 1, n
}

// literal returns the value of a constant, and NaN for anything else.
func literal(n *ir.Node) float64 {
	switch {
	case n.Kind == ir.Const:
		return n.Value
	case n.Fn == ir.Neg:
		return -literal(n.Args[0])
	}
	return math.NaN()
}

// addResidual completes a term from its residual.
func (r *recogniser) addResidual(n *ir.Node, term PiecewiseTerm) bool {
	mirror := func() { term.Below, term.Above = -term.Above, -term.Below }
	n, term.Target = r.unscale(n, &term), graph.Const(0)
	for ; n.Fn == ir.Neg; n = n.Args[0] {
		mirror()
	}
	shifted := n.Fn == ir.Sub || n.Fn == ir.Add
	if shifted {
		line, other := n.Args[0], n.Args[1]
		if r.varies[other] {
			if line, other = other, line; n.Fn == ir.Sub {
				mirror()
			}
		}
		if term.Target = expr(other); n.Fn == ir.Add {
			term.Target = term.Target.Neg()
		}
		if n = line; r.varies[other] {
			return false
		}
	}
	for n.Kind == ir.Reshape {
		n = n.Args[0]
	}
	if n.Op != interpolate && n.Op != slopes {
		return false
	}
	given, heights := n.Args[:len(n.Args)-1], n.Args[len(n.Args)-1]
	if heights.Fn == ir.Neg && !shifted {
		heights = heights.Args[0]
		mirror()
	}
	if term.Knots = expr(given[len(given)-1]); n.Op == interpolate {
		term.X = expr(given[0])
	}
	same := r.Heights.IsZero() || node(r.Heights) == heights
	r.Heights, r.Terms = expr(heights), append(r.Terms, term)
	return same && !slices.ContainsFunc(given, func(arg *ir.Node) bool { return r.varies[arg] })
}

// unscale moves the factors of a residual into the weights, if its loss is a square or an absolute value.
func (r *recogniser) unscale(n *ir.Node, term *PiecewiseTerm) *ir.Node {
	factor, rest := r.factor(n)
	switch {
	case n.Kind == ir.Reshape:
		rest = n.Args[0]
	case rest == nil || term.Below != -term.Above:
		return n
	case math.IsInf(term.Above, 1):
		term.Weights = append(slices.Clip(term.Weights), factor, factor)
	case math.IsInf(term.Curvature, 1):
		term.Weights = append(slices.Clip(term.Weights), graph.Abs(factor))
	default:
		return n
	}
	return r.unscale(rest, term)
}
