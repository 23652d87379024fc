// Package search finds starting values by reading a loss's expression.
//
// A [Model] is what can be read without the data: which parameters enter linearly, and what is fitted to what.
// [Model.Search] then draws the other parameters so that each function's argument is of a sensible size on the data
// at hand, solves for the linear ones (variable projection), and hands the draws to package multistart.
package search

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/ir"
)

// MostEntries is the most numbers that a search is for: as many as a set can hold.
const MostEntries = 64

// A set holds entries, which are the numbers of the free parameters laid end to end.
type set uint64

func (s set) has(i int) bool { return s>>i&1 == 1 }
func (s set) first() int     { return bits.TrailingZeros64(uint64(s)) }
func (s set) size() int      { return bits.OnesCount64(uint64(s)) }

func (s set) list() (entries []int) {
	for ; s != 0; s &= s - 1 {
		entries = append(entries, s.first())
	}
	return entries
}

// A Model is a loss as the search reads it. It is safe to share between goroutines.
type Model struct {
	loss   *ir.Node
	nodes  []*ir.Node // of the loss, arguments first
	params []graph.Param
	leaves []graph.Expr
	owners []*graph.Param   // of each entry
	uses   map[*ir.Node]set // the parameters that each node depends on

	response
	linear set // the entries that the residuals are jointly affine in

	flows             map[*ir.Node]flow
	curve             *curve // nil if there is no prediction
	formula, unimodal bool

	tree                            func() *tree
	value, basis, jacobian, samples func() (*graph.Program, error)
}

// Read reads a loss in its free parameters, which have at most [MostEntries] numbers. It compiles nothing yet.
func Read(loss graph.Expr, params []graph.Param) *Model {
	m := &Model{loss: nodeOf(loss), params: params, uses: map[*ir.Node]set{}}
	for i, param := range params {
		m.leaves = append(m.leaves, param.Expr)
		for range param.Start.Data {
			m.uses[nodeOf(param.Expr)] |= 1 << len(m.owners)
			m.owners = append(m.owners, &params[i])
		}
	}
	m.nodes = m.note(m.loss)
	m.response = m.readResponse(analysis.SumOfSquares(loss))
	if m.residuals != nil {
		m.note(m.residuals)
		m.linear = m.linearIn(m.residuals)
	}
	if m.predicted != nil && m.predicted.Shape == m.observed.Shape {
		m.curve = m.newCurve()
	}
	m.readFlows()
	m.formula, m.unimodal = m.isFormula(), m.isUnimodal()
	m.tree = sync.OnceValue(m.newTree)
	m.value = m.program(func() []graph.Expr { return []graph.Expr{loss} })
	m.basis = m.program(func() []graph.Expr { return m.columns(m.linear) })
	m.jacobian = m.program(func() []graph.Expr { return m.columns(m.linear, m.nonlinear()) })
	m.samples = m.program(func() []graph.Expr { return m.tree().samples() })
	return m
}

func nodeOf(e graph.Expr) *ir.Node { return ir.Ref(e).Node() }
func exprOf(n *ir.Node) graph.Expr { return graph.Expr(ir.RefTo(n)) }

// note records what root and the nodes beneath it depend on, and lists them.
func (m *Model) note(root *ir.Node) []*ir.Node {
	nodes := ir.Sorted(root)
	for _, n := range nodes {
		for _, arg := range n.Args {
			if uses := m.uses[arg]; uses != 0 {
				m.uses[n] |= uses
			}
		}
	}
	return nodes
}

func (m *Model) all() set { return 1<<len(m.owners) - 1 }

// nonlinear is the entries of the residuals that projection does not solve for.
func (m *Model) nonlinear() set { return m.uses[m.residuals] &^ m.linear }

// Steers reports whether an entry's start can steer a fit: the residuals are nonlinear in it, or there are none.
func (m *Model) Steers(entry int) bool { return m.residuals == nil || m.nonlinear().has(entry) }

func (m *Model) program(outputs func() []graph.Expr) func() (*graph.Program, error) {
	return sync.OnceValues(func() (*graph.Program, error) { return graph.Compile(m.leaves, outputs()...) })
}

func bind(program func() (*graph.Program, error), with []graph.Assignment) (*graph.Binding, error) {
	compiled, err := program()
	if err != nil {
		return nil, err
	}
	return compiled.Bind(with...)
}

// columns lists the residuals' derivatives in each set of entries, and then the residuals.
func (m *Model) columns(sets ...set) []graph.Expr {
	var wrt, columns []graph.Expr
	for _, s := range sets {
		for _, leaf := range m.leaves {
			if m.uses[nodeOf(leaf)]&s != 0 {
				wrt = append(wrt, leaf)
			}
		}
	}
	if wrt != nil {
		columns = analysis.Partials(exprOf(m.residuals), wrt...)
	}
	return append(columns, exprOf(m.residuals))
}

// Formula reports whether the loss fits data with a formula in a few scalars, row by row or by least squares.
// Others, such as a network or a Gaussian process, are searched only for missing starts.
func (m *Model) Formula() bool { return m.formula }

func (m *Model) isFormula() bool {
	if !slices.ContainsFunc(m.nodes, func(n *ir.Node) bool { return n.Kind == ir.Leaf && m.uses[n] == 0 && n.Shape.Rank > 0 }) {
		return false
	}
	for _, param := range m.params {
		if entries := m.uses[nodeOf(param.Expr)]; entries.size() > 1 && entries&m.linear == 0 {
			return false
		}
	}
	return m.exact || !slices.ContainsFunc(m.nodes, func(n *ir.Node) bool {
		return m.uses[n] != 0 && !rowwise(n) && n.Kind != ir.Slice
	})
}

// Separable reports whether each row enters the loss by itself, so that some rows can stand in for all.
func (m *Model) Separable() bool {
	return !slices.ContainsFunc(m.nodes, func(n *ir.Node) bool {
		return !rowwise(n) && slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return len(graph.Inputs(exprOf(arg))) > 0 })
	})
}

func rowwise(n *ir.Node) bool {
	switch n.Kind {
	case ir.Const, ir.Leaf, ir.Extent, ir.Map, ir.Broadcast, ir.Sum, ir.Reshape, ir.Product, ir.Custom:
		return true
	}
	return n.Kind == ir.Apply && n.Op.Split > 0
}
