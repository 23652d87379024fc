// Package ir is the node type that expressions, differentiation, simplification
// and execution share. Nodes are immutable once built.
package ir

import (
	"math"

	"github.com/gradfit/gradfit/internal/simd"
)

// Kind says what a node computes from its arguments.
type Kind uint8

// The kinds. In the pair kinds, a and b hold a point in each row.
const (
	Invalid              Kind = iota // Err
	Const                            // Value
	Leaf                             // an input or a parameter
	Extent                           // Sizes[0], as a number
	Map                              // Fn of each element; an argument has the node's shape or is a scalar
	Broadcast                        // the argument, which has a number for each Axis, repeated to Sizes
	Sum                              // a total for each Axis
	Reshape                          // the argument's elements in Sizes, of which one may be -1
	Slice                            // the rows from Sizes[0] up to Sizes[1]
	Pad                              // the argument at row Sizes[0] among Sizes[1] rows of zeros
	Transpose                        // aᵀ
	Product                          // a·b
	Cross                            // aᵀ·b
	Diag                             // the matrix with the argument on its diagonal
	SquaredDistance                  // (a, b, w): Σ_c w_c (a_ic - b_jc)², where w may be left out
	AbsoluteDistance                 // (a, b): Σ_c |a_ic - b_jc|
	SquaredDifferenceSum             // (g, a, b): Σ_ij g_ij (a_ic - b_jc)² for each column c
	DifferenceSum                    // (g, a, b): Σ_j g_ij (a_i - b_j) for each Row i, or Σ_i g_ij (b_j - a_i) for each Col j
	Apply                            // Op of the arguments
	Custom                           // Args[0], differentiated in Args[1:] by Rule
)

var kindNames = [...]string{
	"invalid", "constant", "input", "count", "map", "broadcast", "sum", "reshape", "slice", "slice", "transpose",
	"matmul", "matmul", "diag", "squared distances", "absolute distances", "squared distances",
	"squared distances", "op", "custom gradient",
}

// Axis says whether there is one number in all, one for each row or one for each column.
type Axis uint8

// The axes.
const (
	All Axis = iota
	Row
	Col
)

// Other swaps rows and columns.
func (a Axis) Other() Axis { return [...]Axis{All, Col, Row}[a] }

// Parity is 1 for a symmetric matrix or an even function, -1 for an antisymmetric
// matrix or an odd function, and otherwise 0. Antisymmetry does not extend to the sign
// of a zero: a - b and b - a are both +0 where a = b.
type Parity int8

// The parities.
const (
	Even Parity = 1
	Odd  Parity = -1
)

// Node is one operation. Kind says which other fields it uses.
type Node struct {
	Kind   Kind
	Axis   Axis
	Parity Parity // of the matrix, once simplified
	Args   []*Node
	Sizes  []Size
	Shape  Shape // with the leaves at their default values
	Value  float64
	Fn     *Function
	Op     *Op
	Source *Source
	Rule   Rule
	Err    error
	Primal *Node // on a term of a gradient, the node whose rule gave it
}

// Source is a leaf's name and default value.
type Source struct {
	Name  string
	Data  []float64
	Order uint64 // of creation
	Param *Param // nil for an input
}

// Param is what an optimiser needs to know of a parameter.
type Param struct {
	Lower, Upper, Scale float64
	Positive, Fixed     bool
	NoStart, Integrated bool
}

// Size is a length that follows the data: Plus, added to the rows (or columns) of Of if there is one.
// Of is never evaluated.
type Size struct {
	Of   *Node
	Cols bool
	Plus int
}

// RowsOf is the row count of n, whatever it is bound to.
func RowsOf(n *Node) Size { return Size{Of: n} }

// ColsOf is the column count of n, whatever it is bound to.
func ColsOf(n *Node) Size { return Size{Of: n, Cols: true} }

// SizesOf is the shape of n, whatever it is bound to.
func SizesOf(n *Node) []Size { return []Size{RowsOf(n), ColsOf(n)}[:n.Shape.Rank] }

// Rule gives what each argument of n contributes to a gradient, from n's adjoint. Nil stands for zero.
type Rule func(n, adjoint *Node) []*Node

// Matrix is a row-major array. A vector is one column.
type Matrix = simd.Matrix

// Kernel computes all of out from in.
type Kernel func(out Matrix, in []Matrix) error

// Op is an operation on whole arrays.
type Op struct {
	Name   string
	Shape  func(in []Shape, sizes []int) (Shape, error)
	Kernel func(in []Shape, sizes []int) Kernel
	Rule   Rule

	// RuleFor replaces Rule where it pays to know the arguments in which a derivative is wanted.
	RuleFor func(active []int) Rule

	// Rates is set on the op that solves differential equations, for those who need their units. It gives the time,
	// the initial values and the rates as formulas of args, with state standing for every part of the state.
	Rates func(args []*Node, state *Node) (time *Node, initial, rates []*Node)

	// Accuracy is the relative error of an op that is not exact but for rounding.
	Accuracy float64

	// Repeats is set on an op that does another's work along with its own. It gives the part of
	// n that equals other to within the op's accuracy, or nil if there is none.
	Repeats func(n, other *Node) *Node

	// Split counts the leading inputs that may be cut into bands of rows, which lets the op join
	// a fused pass. Its kernel then runs on several bands at once.
	Split      int
	Folds      bool // each band adds to all of out, instead of filling its own rows
	Adds       bool // each element of out is a sum of elements of its last input
	Rearranges bool // it only moves elements, adds them or fills in zeros, and cannot fail
	Joins      bool // it sets its inputs side by side
	Stacks     bool // it puts its inputs end to end
	Superposes bool // the sum of two results is the op of all their inputs, and of all their sizes but the second's first
	Overwrites bool // out may be the memory of the only input
	ReadsLower bool // of its first input, only the lower triangle is read
	Symmetric  bool // out is symmetric, and only its lower triangle is written

	Runs Direction // if set, out is the running sums of the only input
}

// Direction is the way that a running sum goes through the rows.
type Direction int8

// The directions.
const (
	Downward Direction = 1
	Upward   Direction = -1
)

// Every is the Split of an op whose inputs are all cut into bands.
const Every = math.MaxInt

// Name names the operation in messages.
func (n *Node) Name() string {
	switch {
	case n.Fn != nil:
		return n.Fn.Name
	case n.Op != nil:
		return n.Op.Name
	case n.Source != nil && n.Source.Name != "":
		return n.Source.Name
	}
	return kindNames[n.Kind]
}

// Is reports whether n is the given constant.
func (n *Node) Is(value float64) bool { return n.Kind == Const && n.Value == value }

// Number builds a constant.
func Number(value float64) *Node { return &Node{Kind: Const, Value: value, Shape: Scalar} }

// Fail builds an invalid node.
func Fail(err error) *Node { return &Node{Kind: Invalid, Err: err, Shape: Scalar} }

// New works out the shape of n. The result is invalid if an argument is, or if their shapes do not fit.
func New(n Node) *Node {
	for _, arg := range n.Args {
		if arg.Kind == Invalid {
			return arg
		}
	}
	for _, size := range n.Sizes {
		if size.Of != nil && size.Of.Kind == Invalid {
			return size.Of
		}
	}
	if n.Kind == Map && len(n.Args) <= 3 { // most nodes are, and this spares them an allocation
		var in [3]Shape
		for i, arg := range n.Args {
			in[i] = arg.Shape
		}
		if shape, err := commonShape(in[:len(n.Args)]); err == nil {
			n.Shape = shape
			return &n
		}
	}
	shape, err := n.Infer(n.Operands(func(arg *Node) Shape { return arg.Shape }))
	if err != nil {
		return Fail(err)
	}
	n.Shape = shape
	return &n
}

// With is n on other arguments.
func (n *Node) With(args ...*Node) *Node {
	changed := *n
	changed.Args, changed.Parity = args, 0
	return New(changed)
}
