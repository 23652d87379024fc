package graph

import (
	"errors"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// Expr is an immutable expression for a scalar, a vector or a matrix.
// The zero Expr stands for one that was not given.
type Expr ir.Ref

func wrap(n *ir.Node) Expr { return Expr(ir.RefTo(n)) }

var missing = ir.Fail(errors.New("graph: an expression is missing"))

// Invalid returns an expression that carries err to whoever evaluates anything built on it.
func Invalid(err error) Expr { return wrap(ir.Fail(err)) }

// IsZero reports whether e is the zero Expr.
func (e Expr) IsZero() bool { return e == Expr{} }

// Err returns the first error met in building e.
func (e Expr) Err() error { return e.node().Err }

// Shape returns e's shape when its inputs have their default values.
func (e Expr) Shape() Shape { return e.shape().Dims() }

// Value computes e from its inputs' default values and its parameters' starts.
// The result is the caller's own: changing it changes no expression.
func (e Expr) Value() (Array, error) { return Eval(e) }

// DependsOn reports whether e is computed from the given input or parameter.
func (e Expr) DependsOn(leaf Expr) bool { return slices.Contains(ir.Sorted(e.node()), leaf.node()) }

func (e Expr) node() *ir.Node {
	if e.IsZero() {
		return missing
	}
	return ir.Ref(e).Node()
}

func (e Expr) shape() ir.Shape { return e.node().Shape }
func (e Expr) rank() int       { return e.shape().Rank }
func (e Expr) rows() ir.Size   { return ir.RowsOf(e.node()) }
func (e Expr) cols() ir.Size   { return ir.ColsOf(e.node()) }

func nodes(exprs []Expr) []*ir.Node {
	result := make([]*ir.Node, len(exprs))
	for i, e := range exprs {
		result[i] = e.node()
	}
	return result
}

func exprs(nodes []*ir.Node) []Expr {
	result := make([]Expr, len(nodes))
	for i, n := range nodes {
		result[i] = wrap(n)
	}
	return result
}

func build(n ir.Node, args ...Expr) Expr {
	n.Args = nodes(args)
	return wrap(ir.New(n))
}

// refuse returns the error of the first invalid argument or, failing that, err.
func refuse(err error, args ...Expr) Expr {
	for _, arg := range args {
		if arg.Err() != nil {
			return wrap(arg.node())
		}
	}
	return Invalid(err)
}
