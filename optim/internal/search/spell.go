package search

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// A spelling rewrites a loss of matrices as a formula in columns of data and single numbers, so that each coordinate
// of a centre is drawn from its own column. It keeps the sizes of things, not their values, and only the draws use it.
type spelling struct {
	*Model
	rows      int // of the data
	grids     map[*ir.Node]*grid
	couplings [][2]graph.Expr // an entry off a factor's diagonal, and the diagonal one of its row
}

// A grid has a cell for each entry of an array, but that one cell stands for all the rows of the data.
type grid struct {
	rows, cols int
	cells      []graph.Expr
}

func (g *grid) at(i, j int) graph.Expr { return g.cells[i%g.rows*g.cols+j%g.cols] }

// hasCentres reports whether the loss measures a matrix of data from places that the parameters give.
func (m *Model) hasCentres() bool {
	return slices.ContainsFunc(m.nodes, func(n *ir.Node) bool {
		if n.Kind == ir.SquaredDistance || n.Kind == ir.AbsoluteDistance {
			return m.uses[n.Args[0]]|m.uses[n.Args[1]] != 0
		}
		varying, data := m.operands(n)
		return varying != nil && roleOf(n) == sum && data.Shape.Rank == 2 && data != m.observed
	})
}

func (m *Model) newSpelling() *spelling {
	s := &spelling{Model: m, grids: map[*ir.Node]*grid{}}
	for _, input := range graph.Inputs(exprOf(m.loss)) {
		s.rows = max(s.rows, nodeOf(input).Shape.Rows)
	}
	return s
}

// formula spells out a scalar or a column. It is nil if that cannot be done.
func (s *spelling) formula(n *ir.Node) *ir.Node {
	if g := s.spell(n); g != nil && len(g.cells) == 1 && g.cells[0].Err() == nil {
		return nodeOf(g.cells[0])
	}
	return nil
}

func (s *spelling) isLong(length int) bool { return length == s.rows && length > 1 }

// fill makes the grid of a shape, or nil if that has too many cells.
func (s *spelling) fill(shape ir.Shape, cell func(i, j int) graph.Expr) *grid {
	const mostCells = 4 * MostEntries
	g := &grid{rows: shape.Rows, cols: shape.Cols}
	if s.isLong(g.rows) {
		g.rows = 1
	} else if s.isLong(g.cols) {
		g.cols = 1
	}
	if size := g.rows * g.cols; size == 0 || size > mostCells {
		return nil
	}
	for i := range g.rows * g.cols {
		g.cells = append(g.cells, cell(i/g.cols, i%g.cols))
	}
	return g
}

func (s *spelling) spell(n *ir.Node) *grid {
	g, done := s.grids[n]
	if !done {
		g = s.convert(n)
		s.grids[n] = g
	}
	return g
}

func (s *spelling) convert(n *ir.Node) *grid {
	switch {
	case n.Kind == ir.Leaf, s.uses[n] == 0 && n.Kind != ir.Broadcast:
		return s.fill(n.Shape, func(i, j int) graph.Expr { return s.pick(n, i, j) })
	case n.Kind == ir.Custom && n.Rule == nil: // A constant to the gradient, such as the shift of a log-sum-exp.
		return s.fill(n.Shape, func(_, _ int) graph.Expr { return graph.Const(0) })
	case n.Kind == ir.Custom:
		return s.spell(n.Args[0])
	}
	var args []*grid
	for _, arg := range n.Args {
		if args = append(args, s.spell(arg)); args[len(args)-1] == nil {
			return nil
		}
	}
	if cell := s.arithmetic(n, args); cell != nil {
		return s.fill(n.Shape, cell)
	}
	return s.rearrange(n, args)
}

func (s *spelling) pick(n *ir.Node, i, j int) graph.Expr {
	switch e := exprOf(n); {
	case n.Shape.Rank == 0, n.Shape.Rank == 1 && s.isLong(n.Shape.Rows):
		return e
	case s.isLong(n.Shape.Rows):
		return e.Col(j)
	case s.isLong(n.Shape.Cols):
		return e.T().Col(i)
	default:
		return e.Flatten().At(i*n.Shape.Cols + j)
	}
}

func fold(count int, join func(a, b graph.Expr) graph.Expr, term func(k int) graph.Expr) graph.Expr {
	total := term(0)
	for k := 1; k < count; k++ {
		total = join(total, term(k))
	}
	return total
}

// arithmetic gives the cells of an operation that computes something, and nil for any other.
// A sum over the data's rows is left out, as it is in a tree.
func (s *spelling) arithmetic(n *ir.Node, args []*grid) func(i, j int) graph.Expr {
	add, a, b := graph.Expr.Add, args[0], args[min(1, len(args)-1)]
	switch {
	case n.Kind == ir.Map:
		return func(i, j int) graph.Expr {
			cell := ir.Node{Kind: ir.Map, Fn: n.Fn, Shape: ir.Scalar}
			for _, arg := range args {
				if cell.Args = append(cell.Args, nodeOf(arg.at(i, j))); nodeOf(arg.at(i, j)).Shape.Rank > 0 {
					cell.Shape = ir.ShapeOf(s.rows)
				}
			}
			return exprOf(&cell)
		}
	case n.Kind == ir.Broadcast:
		return func(i, j int) graph.Expr {
			return a.cells[[...]int{ir.All: 0, ir.Row: i, ir.Col: j}[n.Axis]%len(a.cells)]
		}
	case n.Kind == ir.Transpose:
		return func(i, j int) graph.Expr { return a.at(j, i) }
	case n.Kind == ir.Sum && n.Axis == ir.All:
		return func(_, _ int) graph.Expr {
			return fold(len(a.cells), add, func(k int) graph.Expr { return a.cells[k] })
		}
	case n.Kind == ir.Sum && n.Axis == ir.Row:
		return func(i, _ int) graph.Expr { return fold(a.cols, add, func(k int) graph.Expr { return a.at(i, k) }) }
	case n.Kind == ir.Sum:
		return func(j, _ int) graph.Expr { return fold(a.rows, add, func(k int) graph.Expr { return a.at(k, j) }) }
	case n.Kind == ir.Product && n.Args[1].Kind == ir.Transpose && n.Args[1].Args[0] == n.Args[0] && a.rows == a.cols:
		return s.outer(a, graph.Square)
	case n.Kind == ir.Product:
		return func(i, j int) graph.Expr {
			return fold(a.cols, add, func(k int) graph.Expr { return a.at(i, k).Mul(b.at(k, j)) })
		}
	case n.Kind == ir.SquaredDistance, n.Kind == ir.AbsoluteDistance:
		return func(i, j int) graph.Expr {
			return fold(a.cols, add, func(k int) graph.Expr {
				gap := a.at(i, k).Sub(b.at(j, k))
				switch {
				case n.Kind == ir.AbsoluteDistance:
					return graph.Abs(gap)
				case len(args) > 2:
					return graph.Square(gap).Mul(args[2].at(k, 0))
				}
				return graph.Square(gap)
			})
		}
	case n.Kind == ir.Apply && n.Name() == "largest":
		return func(i, _ int) graph.Expr {
			return fold(a.cols, graph.Max, func(k int) graph.Expr { return a.at(i, k) })
		}
	case n.Kind == ir.Apply:
		return s.factored(n, a, b)
	}
	return nil
}

// factored takes a covariance to be nearly diagonal, and leaves the rest of its factor to be drawn small.
func (s *spelling) factored(n *ir.Node, a, b *grid) func(i, j int) graph.Expr {
	switch name := n.Name(); {
	case name == "solve" && n.Op.Split > 0: // For each row of a.
		s.couple(b)
		return func(i, j int) graph.Expr { return a.at(i, j).Div(b.at(j, j)) }
	case name == "solve":
		s.couple(a)
		return func(i, j int) graph.Expr { return b.at(i, j).Div(a.at(i, i)) }
	case name == "inverse": // Of a·aᵀ.
		return s.outer(a, func(e graph.Expr) graph.Expr { return graph.Const(1).Div(graph.Square(e)) })
	case name == "cholesky":
		return func(i, j int) graph.Expr {
			if i == j {
				return graph.Sqrt(a.at(i, i))
			}
			return a.at(i, j).Div(graph.Sqrt(a.at(j, j)))
		}
	}
	return nil
}

func (s *spelling) couple(factor *grid) {
	for i := range factor.rows {
		for j := range factor.cols {
			if i != j {
				s.couplings = append(s.couplings, [2]graph.Expr{factor.at(i, j), factor.at(i, i)})
			}
		}
	}
}

// outer gives a factor's product with its transpose, or the inverse of that, as a function of its diagonal alone.
func (s *spelling) outer(factor *grid, of func(graph.Expr) graph.Expr) func(i, j int) graph.Expr {
	s.couple(factor)
	return func(i, j int) graph.Expr {
		if i != j {
			return graph.Const(0)
		}
		return of(factor.at(i, i))
	}
}

// rearrange serves an operation that only moves entries, by running it on their cells' numbers. It is nil for any other.
func (s *spelling) rearrange(n *ir.Node, args []*grid) *grid {
	moved := *n
	moved.Args = slices.Clone(n.Args)
	first := 0
	switch {
	case n.Kind == ir.Reshape, n.Kind == ir.Slice, n.Kind == ir.Pad, n.Kind == ir.Diag:
	case n.Kind != ir.Apply:
		return nil
	case n.Name() == "select columns", n.Name() == "gather" && !s.isLong(n.Shape.Rows):
		first = len(args) - 1 // The others are indices.
	case !slices.Contains([]string{"concat", "columns", "diagonal"}, n.Name()):
		return nil
	}
	cells := []graph.Expr{graph.Const(0)}
	for k := first; k < len(args); k++ {
		shape, g := n.Args[k].Shape, args[k]
		numbers := make([]float64, shape.Size())
		for i := range numbers {
			numbers[i] = float64(len(cells) + i/shape.Cols%g.rows*g.cols + i%shape.Cols%g.cols)
		}
		moved.Args[k], cells = nodeOf(graph.Array{Shape: shape.Dims(), Data: numbers}.Expr()), append(cells, g.cells...)
	}
	numbers, err := graph.Eval(exprOf(&moved))
	if err != nil {
		return nil
	}
	return s.fill(n.Shape, func(i, j int) graph.Expr { return cells[int(numbers.Data[i*n.Shape.Cols+j])] })
}
