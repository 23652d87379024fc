package graph

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// Piecewise describes a loss that is a sum of quadratics and hinges, each of one height
// or slope of a line through fixed knots. An optimiser can minimise it exactly.
type Piecewise struct {
	// Heights is a vector parameter, or the [CumSum] of a scalar parameter and a vector one.
	Heights Expr
	Terms   []PiecewiseTerm
	// Each constant term is the product of some scalars.
	Constants [][]Expr
}

// A PiecewiseTerm sums, over its rows, the product of its weights and a function of the
// residual r: Curvature·r²/2 while the slope of that is from Below to Above, and straight
// beyond. No free parameter enters its expressions.
type PiecewiseTerm struct {
	// The residual is Interpolate(X, Knots, heights) - Target, or without X,
	// Slopes(Knots, heights) - Target.
	X, Knots, Target        Expr
	Weights                 []Expr
	Below, Above, Curvature float64 // Any may be infinite.
}

// AsPiecewise recognises weighted sums of the squared, absolute, quantile, hinge and Huber
// losses of [Interpolate] and [Slopes], as package loss writes them. It computes nothing.
func AsPiecewise(loss Expr) (Piecewise, bool) {
	r := recogniser{varies: map[*ir.Node]bool{}}
	for _, n := range ir.Sorted(loss.node()) {
		free := n.Source != nil && n.Source.Param != nil && !n.Source.Param.Fixed
		if free || slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return r.varies[arg] }) {
			r.varies[n] = true
		}
	}
	ok := r.add(loss.node(), nil, false) && len(r.Terms) > 0 && isHeights(r.Heights.node())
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
func (r *recogniser) add(n *ir.Node, weights []Expr, summed bool) bool {
	times := func(factor Expr) []Expr { return append(slices.Clip(weights), factor) }
	switch {
	case !r.varies[n]:
		r.Constants = append(r.Constants, times(wrap(n)))
		return !summed
	case n.Fn == ir.Add && !summed:
		return r.add(n.Args[0], weights, false) && r.add(n.Args[1], weights, false)
	case n.Fn == ir.Mul && !r.varies[n.Args[0]]:
		return r.add(n.Args[1], times(wrap(n.Args[0])), summed)
	case n.Fn == ir.Mul && !r.varies[n.Args[1]]:
		return r.add(n.Args[0], times(wrap(n.Args[1])), summed)
	case n.Fn == ir.Div && !r.varies[n.Args[1]]:
		return r.add(n.Args[0], times(Const(1).Div(wrap(n.Args[1]))), summed)
	case n.Kind == ir.Sum && n.Axis == ir.All && !summed:
		return r.add(n.Args[0], weights, true)
	}
	residual, term := rowLoss(n)
	term.Weights, term.Target = weights, Const(0)
	return summed && residual != nil && term.Below <= 0 && term.Above >= 0 && r.addResidual(residual, term)
}

// rowLoss returns the residual that n is a loss of, or nil, and the shape of that loss.
func rowLoss(n *ir.Node) (*ir.Node, PiecewiseTerm) {
	inf := math.Inf(1)
	switch n.Fn {
	case ir.Square:
		return n.Args[0], PiecewiseTerm{Below: -inf, Above: inf, Curvature: 2}
	case table["abs"]:
		return n.Args[0], PiecewiseTerm{Below: -1, Above: 1, Curvature: inf}
	case table["max"]:
		a, first := multiple(n.Args[0])
		b, second := multiple(n.Args[1])
		if first == nil {
			first = second
		}
		if first == second || second == nil {
			return first, PiecewiseTerm{Below: min(a, b), Above: max(a, b), Curvature: inf}
		}
	case ir.Mul: // pull·(r - pull/2), where pull is r clipped to a range
		pull, rest := n.Args[0], n.Args[1]
		if pull.Fn != table["min"] || pull.Args[0].Fn != table["max"] || rest.Fn != ir.Sub {
			break
		}
		if half, of := multiple(rest.Args[1]); half == 0.5 && of == pull && rest.Args[0] == pull.Args[0].Args[0] {
			return rest.Args[0], PiecewiseTerm{Below: literal(pull.Args[0].Args[1]), Above: literal(pull.Args[1]), Curvature: 1}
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
	subtracts := n.Fn == ir.Sub
	switch {
	case subtracts && !r.varies[n.Args[1]]:
		n, term.Target = n.Args[0], wrap(n.Args[1])
	case subtracts && !r.varies[n.Args[0]]:
		n, term.Target = n.Args[1], wrap(n.Args[0])
		mirror()
	}
	if n.Op != interpolate && n.Op != slopes {
		return false
	}
	given, heights := n.Args[:len(n.Args)-1], n.Args[len(n.Args)-1]
	if heights.Fn == ir.Neg && !subtracts {
		heights = heights.Args[0]
		mirror()
	}
	if term.Knots = (wrap(given[len(given)-1])); n.Op == interpolate {
		term.X = wrap(given[0])
	}
	same := r.Heights.IsZero() || r.Heights.node() == heights
	r.Heights, r.Terms = wrap(heights), append(r.Terms, term)
	return same && !slices.ContainsFunc(given, func(arg *ir.Node) bool { return r.varies[arg] })
}
