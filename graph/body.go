package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph/internal/recurrence"
	"github.com/gradfit/gradfit/graph/internal/scalar"
	"github.com/gradfit/gradfit/internal/ir"
)

// body is what a loop computes on one row. It is written on leaves of its own, with one row each.
type body struct {
	variables []Expr // the parts of the state, and in an ODE the time after them
	inputs    []Expr // these stand for what was hoisted out of the loop
	perRow    []bool // for each input, whether the loop takes it a row at a time
	outputs   []Expr
}

// placeholder is a new node with like's shape, whatever data that is bound to. It stands for a state
// while a loop's function runs, and is evaluated only if that function lets it escape.
func placeholder(like Expr) Expr { return Constant(applyOp(escaped, nil, zerosLike(like))) }

var escaped = &ir.Op{Name: "state", Shape: sameShape, Kernel: func([]ir.Shape, []int) ir.Kernel {
	return func(ir.Matrix, []ir.Matrix) error {
		return errors.New("the argument of a loop's function has no value outside it; use what Scan or ODE returns")
	}
}}

// alias is a new node with x's value and derivative, so that a gradient can be taken in this use of x alone.
func alias(x Expr) Expr {
	return WithGradient(x, []Expr{x}, func(_ []Expr, _, g Expr) []Expr { return []Expr{g} })
}

func aliases(of []Expr) []Expr {
	result := make([]Expr, len(of))
	for i, x := range of {
		result[i] = alias(x)
	}
	return result
}

func blank(shape ir.Shape) Expr {
	return leaf(shape, ir.Source{Name: "state", Data: make([]float64, shape.Size())})
}

func oneRow(shape ir.Shape) ir.Shape {
	shape.Rows = 1
	return shape
}

// capture splits the outputs into a body, which depends on the variables, and the expressions hoisted out of it.
// The kept nodes stay in the body, though they could be hoisted.
func capture(variables, outputs []Expr, kept map[*ir.Node]bool) (b *body, hoisted []Expr, err error) {
	c := capturer{body: &body{}, rows: variables[0].shape().Rows, kept: kept, depends: map[*ir.Node]bool{}, known: map[use]*ir.Node{}}
	for _, variable := range variables {
		c.variables = append(c.variables, blank(oneRow(variable.shape())))
		c.depends[variable.node()], c.known[use{variable.node(), true}] = true, c.variables[len(c.variables)-1].node()
	}
	for _, n := range ir.Sorted(nodes(outputs)...) {
		c.depends[n] = c.depends[n] || slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return c.depends[arg] })
	}
	for _, output := range outputs {
		c.outputs = append(c.outputs, wrap(c.inside(use{output.node(), true})))
	}
	return c.body, c.hoisted, refuse(nil, c.outputs...).Err()
}

type capturer struct {
	*body
	rows          int
	hoisted       []Expr
	kept, depends map[*ir.Node]bool
	known         map[use]*ir.Node
}

// A use of a node takes it a row at a time, or whole.
type use struct {
	*ir.Node
	perRow bool
}

// inside returns what stands for u in the body.
func (c *capturer) inside(u use) *ir.Node {
	if _, ok := c.known[u]; !ok {
		c.known[u] = c.translate(u)
	}
	return c.known[u]
}

func (c *capturer) translate(u use) *ir.Node {
	switch {
	case u.Kind == ir.Const || u.Kind == ir.Invalid:
		return u.Node
	case c.kept[u.Node] && (u.Shape.Rank == 0 || u.perRow && u.Shape.Rows == c.rows):
	case !c.depends[u.Node] && (u.Kind != ir.Broadcast || !u.perRow): // a broadcast is free inside, and large outside
		shape := u.Shape
		if u.perRow {
			shape = oneRow(shape)
		}
		c.inputs, c.perRow, c.hoisted = append(c.inputs, blank(shape)), append(c.perRow, u.perRow), append(c.hoisted, wrap(u.Node))
		return c.inputs[len(c.inputs)-1].node()
	case u.Kind == ir.Map && u.Shape.Rank == 0: // the fault is in an argument
	case !u.perRow || u.Shape.Rank == 0 || u.Shape.Rows != c.rows || u.Op != nil && u.Op.Folds:
		return ir.Fail(fmt.Errorf("%s mixes the states of different rows; each row's must be used on its own, as by RowSums", u.Name()))
	}
	n := *u.Node
	n.Args = make([]*ir.Node, len(u.Args))
	for i, arg := range u.Args {
		n.Args[i] = c.inside(use{arg, takesRows(u.Node, i) && arg.Shape.Rank > 0 && arg.Shape.Rows == c.rows})
		if c.depends[arg] && !takesRows(u.Node, i) && arg.Shape.Rank > 0 { // a scalar has its own fault to report
			return c.translate(use{u.Node, false})
		}
	}
	_, sizes := u.Operands(func(arg *ir.Node) ir.Shape { return arg.Shape })
	if n.Sizes = fixedSizes(sizes); n.Kind == ir.Broadcast || n.Kind == ir.Reshape {
		n.Sizes[0] = c.variables[0].rows()
	}
	return ir.New(n)
}

// takesRows reports whether each row of n needs only that row of its i-th argument.
func takesRows(n *ir.Node, i int) bool {
	switch n.Kind {
	case ir.Map, ir.Custom, ir.Reshape:
		return true
	case ir.Broadcast, ir.Sum:
		return n.Axis == ir.Row
	case ir.Product:
		return i == 0
	}
	return n.Kind == ir.Apply && i < n.Op.Split
}

// on returns the outputs for all the rows at once.
func (b *body) on(variables, inputs []Expr) []Expr {
	replacements, values := map[*ir.Node]*ir.Node{}, slices.Concat(variables, inputs)
	for i, leaf := range slices.Concat(b.variables, b.inputs) {
		replacements[leaf.node()] = values[i].node()
	}
	replace := replacer(replacements)
	outputs := make([]Expr, len(b.outputs))
	for i, output := range b.outputs {
		outputs[i] = wrap(replace(output.node()))
	}
	return outputs
}

func (b *body) program(outputs []Expr) *scalar.Program {
	return scalar.Compile(nodes(b.variables), nodes(b.inputs), nodes(outputs))
}

// compile puts any extra outputs after the body's own.
func (b *body) compile(extra ...Expr) recurrence.Body {
	return recurrence.Body{Program: b.program(slices.Concat(b.outputs, extra)), Parts: len(b.outputs), First: width(b.variables), PerRow: b.perRow}
}

// shape is that of the states on some rows. It checks the initial states and the inputs, which may have been bound anew.
func (b *body) shape(rows int, in []ir.Shape) (ir.Shape, error) {
	for i, given := range in {
		want := ir.ShapeOf(rows, given.Cols)
		if input := i - len(b.outputs); input >= 0 {
			if want = b.inputs[input].shape(); b.perRow[input] {
				want.Rows = rows
			}
		} else if want.Cols = b.outputs[i].shape().Cols; given.Rows == 1 {
			want.Rows = 1
		}
		if given.Rows != want.Rows || given.Cols != want.Cols {
			return ir.Scalar, ir.Mismatch(want, given)
		}
	}
	return ir.ShapeOf(rows, width(b.outputs)), nil
}

// width counts the columns of some arrays.
func width(parts []Expr) (total int) {
	for _, part := range parts {
		total += part.shape().Cols
	}
	return total
}

// split cuts a matrix into arrays with the ranks and the columns of the given ones.
func split(m Expr, like []Expr) []Expr {
	parts := splitColumns(like, Expr{}, m)
	for i, part := range parts {
		if like[i].rank() < 2 {
			parts[i] = part.Flatten()
		}
	}
	return parts
}
