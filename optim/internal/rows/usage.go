package rows

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/ir"
)

// A usage is how a node depends on the rows that are cut.
type usage struct {
	down, across *Table   // whose rows run along each axis, if any
	sums         []*Table // whose rows this very node adds up, or counts
	flags
}

// flags hold for a node and for all that is computed from it.
type flags struct {
	reads   bool // some rows
	summed  bool // a sum over rows, which a batch only estimates
	counted bool // the number of rows
	paired  bool // a matrix over pairs of rows

	mixing  *ir.Node // the first op whose value at one row may depend on other rows
	nesting *ir.Node // the first op that is not linear in a sum over rows
	uncut   *ir.Node // the first op that lines rows up with an array that is not cut
}

func (f *flags) include(g flags) {
	f.reads, f.summed, f.counted, f.paired = f.reads || g.reads, f.summed || g.summed, f.counted || g.counted, f.paired || g.paired
	f.mixing, f.nesting, f.uncut = cmp.Or(f.mixing, g.mixing), cmp.Or(f.nesting, g.nesting), cmp.Or(f.uncut, g.uncut)
}

func (u usage) hasRows() bool { return u.down != nil || u.across != nil }

// usages follows the rows through an expression.
type usages struct {
	tables  []*Table
	shapeOf func(*ir.Node) ir.Shape
	known   map[*ir.Node]usage
}

func (s *Split) usages() *usages {
	return &usages{s.Tables, boundShapes(s.o), map[*ir.Node]usage{}}
}

func (all *usages) of(n *ir.Node) usage {
	if u, ok := all.known[n]; ok {
		return u
	}
	var u usage
	in := make([]usage, len(n.Args))
	for i, arg := range n.Args {
		in[i] = all.of(arg)
		u.include(in[i].flags)
	}
	all.followAxes(n, in, &u)
	if u.summed && !linear(n, in, u) {
		u.nesting = cmp.Or(u.nesting, n)
	}
	u.sums = slices.DeleteFunc(u.sums, func(t *Table) bool { return t == nil })
	u.counted = u.counted || len(u.sums) > 0 && n.Kind == ir.Extent
	u.summed = u.summed || len(u.sums) > 0 && n.Kind != ir.Extent
	u.reads, u.paired = u.reads || u.hasRows(), u.paired || u.down != nil && u.across != nil
	all.known[n] = u
	return u
}

// along gives the table whose length the size follows.
func (all *usages) along(size ir.Size) *Table {
	switch {
	case size.Of == nil:
		return nil
	case size.Cols:
		return all.of(size.Of).across
	}
	return all.of(size.Of).down
}

func (all *usages) followAxes(n *ir.Node, in []usage, u *usage) {
	match := func(a, b *Table) *Table {
		if a != b {
			u.uncut = cmp.Or(u.uncut, n)
		}
		return cmp.Or(a, b)
	}
	switch n.Kind {
	case ir.Leaf:
		if i := slices.IndexFunc(all.tables, func(t *Table) bool { return slices.Contains(t.inputs, expr(n)) }); i >= 0 {
			u.down = all.tables[i]
		}
	case ir.Extent:
		u.sums = []*Table{all.along(n.Sizes[0])}
	case ir.Map:
		for _, arg := range in {
			u.down, u.across = cmp.Or(u.down, arg.down), cmp.Or(u.across, arg.across)
		}
		for i, arg := range in {
			if n.Args[i].Shape.Rank > 0 {
				u.down, u.across = match(u.down, arg.down), match(u.across, arg.across)
			}
		}
	case ir.Broadcast:
		if u.down = all.along(n.Sizes[0]); len(n.Sizes) > 1 {
			u.across = all.along(n.Sizes[1])
		}
		match([...]*Table{nil, u.down, u.across}[n.Axis], cmp.Or(in[0].down, in[0].across))
	case ir.Sum:
		u.sums = []*Table{in[0].down, in[0].across}
		if n.Axis != ir.All {
			u.down, u.sums[n.Axis-ir.Row] = u.sums[n.Axis-ir.Row], nil
		}
	case ir.Transpose:
		u.down, u.across = in[0].across, in[0].down
	case ir.Product:
		u.down, u.across, u.sums = in[0].down, in[1].across, []*Table{match(in[0].across, in[1].down)}
	case ir.Cross:
		u.down, u.across, u.sums = in[0].across, in[1].across, []*Table{match(in[0].down, in[1].down)}
	case ir.Diag:
		u.down, u.across = in[0].down, in[0].down
	case ir.SquaredDistance, ir.AbsoluteDistance:
		u.down, u.across = in[0].down, in[1].down
	case ir.Custom:
		u.down, u.across = in[0].down, in[0].across
	default:
		if slices.ContainsFunc(in, usage.hasRows) && !all.keepsRows(n, in, u) {
			u.mixing = cmp.Or(u.mixing, n)
		}
	}
}

// keepsRows follows the rows through a reshape, or an op that can work on them in bands.
func (all *usages) keepsRows(n *ir.Node, in []usage, u *usage) bool {
	rows, shape := cmp.Or(in[0].down, in[0].across), all.shapeOf(n)
	switch {
	case n.Kind == ir.Reshape && shape.Size() == rows.Rows && shape.Rows == 1 && shape.Rank == 2:
		u.across = rows
		return true
	case n.Kind == ir.Reshape:
		u.down = rows
		return shape.Rows%rows.Rows == 0 && (in[0].across == nil || all.shapeOf(n.Args[0]).Rows == 1)
	case n.Kind != ir.Apply:
		return false
	}
	for i, arg := range in {
		if banded := i < n.Op.Split; banded && arg.down != rows && n.Args[i].Shape.Rank > 0 || !banded && arg.hasRows() {
			return false
		}
	}
	if n.Op.Folds {
		u.sums = []*Table{rows}
		return !slices.ContainsFunc(n.Sizes, func(size ir.Size) bool { return all.along(size) != nil })
	}
	u.down, u.sums = rows, []*Table{in[0].across}
	return in[0].across == nil
}

// linear reports whether n is linear in the sums over rows among its arguments, or can be replaced by a tangent that is.
func linear(n *ir.Node, in []usage, u usage) bool {
	switch {
	case u.hasRows() && !u.paired:
		return false
	case n.Fn == ir.Mul, n.Kind == ir.Product, n.Kind == ir.Cross:
		return !in[0].summed || !in[1].summed
	case n.Fn == ir.Div:
		return !in[1].summed
	case n.Kind == ir.Map:
		return n.Fn == ir.Add || n.Fn == ir.Sub || n.Fn == ir.Neg || analysis.Concave(n) && n.Shape.Rank == 0
	}
	return slices.Contains([]ir.Kind{ir.Sum, ir.Reshape, ir.Slice, ir.Transpose, ir.Broadcast}, n.Kind)
}

// scaleUp multiplies n, if it sums or counts rows, by the ratio that makes it stand for all of them.
func (all *usages) scaleUp(old, n *ir.Node) *ir.Node {
	for _, t := range all.of(old).sums {
		n = node(expr(n).Mul(t.ratio))
	}
	return n
}

func (f flags) checkCut(option string) error {
	if f.uncut == nil {
		return nil
	}
	return fmt.Errorf("optim: %s cannot split the rows, because %s lines them up with an array that is not split, "+
		"such as a parameter for each row; if that is data, list it in Rows", option, f.uncut.Name())
}
