package ir

import "github.com/gradfit/gradfit/internal/simd"

// Function is an elementwise function. One of its three routines is set. Their dst may be
// an operand, and in those of several operands, one of length 1 is a scalar.
type Function struct {
	Name         string
	Unary        func(dst, x []float64)
	Binary       func(dst, a, b []float64)
	Ternary      func(dst, a, b, c []float64)
	Op, Reversed simd.AccOp // f in the accumulator machine, if it is there, and f with its operands swapped
	Parity       Parity
	Commutes     bool
	Rule         Rule // nil for the arithmetic below, and for a function that is flat wherever it is smooth

	// Parts are the costly even functions of its argument that f has in common with its derivative.
	// Finish, if set, takes the argument and then those.
	Parts  []*Function
	Finish *Function
}

// The arithmetic that simplification and fusion know by identity.
var (
	Add    = &Function{Name: "add", Binary: simd.Add, Op: simd.AccAdd, Commutes: true}
	Sub    = &Function{Name: "sub", Binary: simd.Sub, Op: simd.AccSub, Reversed: simd.AccSubFrom}
	Mul    = &Function{Name: "mul", Binary: simd.Mul, Op: simd.AccMul, Commutes: true}
	Div    = &Function{Name: "div", Binary: simd.Div, Op: simd.AccDiv, Reversed: simd.AccDivInto}
	Neg    = &Function{Name: "neg", Unary: simd.Neg, Op: simd.AccNeg, Parity: Odd}
	Square = &Function{Name: "square", Unary: func(dst, x []float64) { simd.Mul(dst, x, x) }, Op: simd.AccSquare, Parity: Even}

	// Chain is the product in the chain rule. Zero times anything is zero, so that a branch
	// not taken, or a slope that is infinite where nothing moves, does not spoil a gradient.
	Chain = &Function{Name: "chain rule", Binary: simd.Chain, Op: simd.AccChain, Commutes: true}

	// Accumulate is the sum in the chain rule. Unlike Add it need not keep the sign of a zero,
	// so that terms known to be zero cost nothing.
	Accumulate = &Function{Name: "add", Binary: simd.Add, Op: simd.AccAdd, Commutes: true}

	// Symmetric is the identity. It asserts that its argument is a symmetric matrix.
	Symmetric = &Function{Name: "symmetric", Unary: func(dst, x []float64) { copy(dst, x) }}
)

// Arity is the number of operands.
func (f *Function) Arity() int {
	switch {
	case f.Unary != nil:
		return 1
	case f.Binary != nil:
		return 2
	}
	return 3
}

// Eval applies f to as many of the operands as it takes.
func (f *Function) Eval(dst, a, b, c []float64) {
	switch {
	case f.Unary != nil:
		f.Unary(dst, a)
	case f.Binary != nil:
		f.Binary(dst, a, b)
	default:
		f.Ternary(dst, a, b, c)
	}
}

// Of applies f to arguments that need no broadcasting.
func (f *Function) Of(args ...*Node) *Node { return New(Node{Kind: Map, Fn: f, Args: args}) }
