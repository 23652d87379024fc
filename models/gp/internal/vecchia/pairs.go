package vecchia

import (
	"errors"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
)

// lanes is the number of blocks in a batch. With more, a batch of 31 rows would outgrow the second cache.
const lanes = 32

// A layout is the size of the blocks in a batch. A vector over their rows has a run of lanes for each place
// in the block. A vector over their pairs has one diagonal of the lower triangle after another, so that each
// diagonal pairs two contiguous stretches of the rows.
type layout int

func (l layout) rows() int  { return int(l) * lanes }
func (l layout) pairs() int { return int(l) * (int(l) + 1) / 2 * lanes }

// diagonal is the entries (j+offset, j) for each j.
func (l layout) diagonal(pairs []float64, offset int) []float64 {
	rest := l - layout(offset)
	return pairs[l.pairs()-rest.pairs():][:rest.rows()]
}

// lane is the numbers at one place of a vector over rows, or of a diagonal.
func lane(v []float64, place int) []float64 { return v[place*lanes:][:lanes] }

// op makes an operation on vectors whose result has the given length.
func op(name string, length int, kernel func() graph.Kernel, gradient graph.GradientFunc) *graph.Op {
	return &graph.Op{
		Name: name, Gradient: gradient,
		Shape:  func([]graph.Shape) (graph.Shape, error) { return graph.Shape{length}, nil },
		Kernel: func([]graph.Shape) graph.Kernel { return kernel() },
	}
}

// A side is the row or the column of a pair.
type side int

const (
	down side = iota
	across
)

// of is the stretch of rows on this side of a diagonal.
func (s side) of(rows []float64, offset int) []float64 {
	if s == down {
		return rows[offset*lanes:]
	}
	return rows[:len(rows)-offset*lanes]
}

// pairing turns a formula for the matrix between all the rows of a batch into one for the pairs within each
// block. What it computes of single points, such as a periodic kernel's sines, stays once for each row.
type pairing struct {
	layout
	spread     [2]*graph.Op // Gives each pair the number on one of its sides.
	difference *graph.Op
	done       map[oriented]graph.Expr
}

type oriented struct {
	node *ir.Node
	rows side
}

func (l layout) newPairing() *pairing {
	p, collect := &pairing{layout: l, done: map[oriented]graph.Expr{}}, [2]*graph.Op{}
	for _, s := range []side{down, across} {
		collect[s] = op("vecchia's pairs", l.rows(), func() graph.Kernel {
			return func(out graph.Array, in []graph.Array) error {
				clear(out.Data)
				for offset := range int(l) {
					simd.Add(s.of(out.Data, offset), s.of(out.Data, offset), l.diagonal(in[0].Data, offset))
				}
				return nil
			}
		}, nil)
		p.spread[s] = op("vecchia's pairs", l.pairs(), func() graph.Kernel {
			return func(out graph.Array, in []graph.Array) error {
				for offset := range int(l) {
					copy(l.diagonal(out.Data, offset), s.of(in[0].Data, offset))
				}
				return nil
			}
		}, func(_ []graph.Expr, _, g graph.Expr) []graph.Expr { return []graph.Expr{collect[s].Apply(g)} })
	}
	p.difference = op("vecchia's pairs", l.pairs(), func() graph.Kernel {
		return func(out graph.Array, in []graph.Array) error {
			for offset := range int(l) {
				simd.Sub(l.diagonal(out.Data, offset), down.of(in[0].Data, offset), across.of(in[1].Data, offset))
			}
			return nil
		}
	}, func(_ []graph.Expr, _, g graph.Expr) []graph.Expr {
		return []graph.Expr{collect[down].Apply(g), collect[across].Apply(g).Neg()}
	})
	return p
}

// ErrNotPairwise refuses a kernel whose entry for two points needs the whole matrix.
var ErrNotPairwise = errors.New("the vecchia solver needs a kernel that is an elementwise formula of distances, dot products and pairs")

func expr(n *ir.Node) graph.Expr { return graph.Expr(ir.RefTo(n)) }

// entries restates a matrix whose rows lie on the given side of each pair.
func (p *pairing) entries(matrix *ir.Node, rows side) graph.Expr {
	key := oriented{matrix, rows}
	if matrix.Shape.Rank == 0 {
		return expr(matrix)
	}
	if _, ok := p.done[key]; !ok {
		p.done[key] = p.derive(matrix, rows, across-rows)
	}
	return p.done[key]
}

func (p *pairing) derive(n *ir.Node, rows, cols side) graph.Expr {
	in := make([]graph.Expr, len(n.Args))
	for i, arg := range n.Args {
		in[i] = expr(arg)
	}
	switch {
	case n.Kind == ir.Map && n.Fn == ir.Symmetric:
		return p.entries(n.Args[0], rows)
	case n.Kind == ir.Map:
		args := make([]*ir.Node, len(in))
		for i, arg := range n.Args {
			args[i] = ir.Ref(p.entries(arg, rows)).Node()
		}
		return expr(n.With(args...))
	case n.Kind == ir.Transpose:
		return p.entries(n.Args[0], cols)
	case n.Kind == ir.Broadcast && n.Axis == ir.All:
		return in[0].Reshape()
	case n.Kind == ir.Broadcast && n.Axis == ir.Row:
		return p.spread[rows].Apply(in[0].Flatten())
	case n.Kind == ir.Broadcast:
		return p.spread[cols].Apply(in[0].Flatten())
	case n.Kind == ir.Product:
		b := in[1].T()
		if n.Args[1].Kind == ir.Transpose {
			b = expr(n.Args[1].Args[0])
		}
		return overColumns(in[0], func(j int) graph.Expr { return p.spread[rows].Apply(in[0].Col(j)).Mul(p.spread[cols].Apply(b.Col(j))) })
	case n.Kind == ir.AbsoluteDistance || n.Kind == ir.SquaredDistance:
		return overColumns(in[0], func(j int) graph.Expr {
			switch d := p.difference.Apply(in[rows].Col(j), in[cols].Col(j)); {
			case n.Kind == ir.AbsoluteDistance:
				return graph.Abs(d)
			case len(in) == 2:
				return graph.Square(d)
			default:
				return graph.Square(d).Mul(in[2].At(j))
			}
		})
	}
	return graph.Invalid(ErrNotPairwise)
}

func overColumns(points graph.Expr, term func(j int) graph.Expr) graph.Expr {
	sum := term(0)
	for j := 1; j < points.Shape().Cols(); j++ {
		sum = sum.Add(term(j))
	}
	return sum
}
