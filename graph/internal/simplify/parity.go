package simplify

import "github.com/gradfit/gradfit/internal/ir"

// parity proves a matrix symmetric or antisymmetric, so that half of it need not be computed.
func parity(n *ir.Node) ir.Parity {
	if n.Shape.Rank < 2 {
		return 0
	}
	symmetric := false
	switch n.Kind {
	case ir.Map:
		return elementwiseParity(n)
	case ir.Diag:
		symmetric = true
	case ir.SquaredDistance, ir.AbsoluteDistance, ir.Cross:
		symmetric = n.Args[0] == n.Args[1]
	case ir.Product:
		symmetric = n.Args[1].Kind == ir.Transpose && n.Args[1].Args[0] == n.Args[0]
	case ir.Apply:
		symmetric = n.Op.Symmetric
	}
	if symmetric {
		return ir.Even
	}
	return 0
}

func elementwiseParity(n *ir.Node) ir.Parity {
	a, b, fn := n.Args[0], n.Args[len(n.Args)-1], n.Fn
	switch mirrored := fn.Arity() == 2 && mirrors(a, b); {
	case fn == ir.Symmetric, mirrored && fn.Commutes:
		return ir.Even
	case mirrored && fn == ir.Sub:
		return ir.Odd
	}
	product, odd := ir.Even, 0
	for _, arg := range n.Args {
		if arg.Shape.Rank > 0 {
			product *= arg.Parity
		}
		if arg.Parity == ir.Odd {
			odd++
		}
	}
	switch {
	case product == 0 || odd == 0 || fn == ir.Chain || fn == ir.Mul && a == b:
		return product
	case odd == 1 && (fn == ir.Mul || fn == ir.Div && b.Parity != ir.Odd):
		// An odd divisor would turn the sign of a zero into that of an infinity, and a product
		// of two odd factors would hand such zeros on as if they were symmetric.
		return ir.Odd
	case odd == 2 && (fn == ir.Add || fn == ir.Sub):
		return ir.Odd
	}
	return fn.Parity
}

// mirrors reports whether a and b repeat one vector, one across and the other down, in a square.
func mirrors(a, b *ir.Node) bool {
	return a.Kind == ir.Broadcast && b.Kind == ir.Broadcast && a.Args[0] == b.Args[0] &&
		a.Axis != ir.All && a.Axis == b.Axis.Other()
}
