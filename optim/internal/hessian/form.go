// Package hessian gives the exact second derivatives of a loss in vector parameters that its rows
// pick from by graph.Expr.Gather, as a sparse matrix.
package hessian

import (
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// A Form lists the entries of a Hessian as expressions. Entries with the same place add up.
type Form struct {
	Params []graph.Expr
	Terms  []Term
}

// A Term is some entries: number i lies in the row and the column that number i of its two uses pick.
// It is also added on the other side of the diagonal, unless the two are the same.
type Term struct {
	Row, Col Use
	Values   graph.Expr
}

// A Use is a parameter, or the numbers that an index picks from it.
type Use struct {
	Param int        // Its place in the list.
	Index graph.Expr // Zero for each number in turn.
}

// Sparse takes each row of the loss to depend on its own picks alone, or else on those of rows that pick
// the same, as in a series. [Matrix.Matches] tells whether that is so.
func Sparse(loss graph.Expr, params []graph.Expr) Form {
	loss, uses, leaves := separate(loss, params)
	restore := make([]graph.Assignment, len(uses))
	for k, use := range uses {
		if restore[k] = leaves[k].To(params[use.Param]); !use.Index.IsZero() {
			restore[k].Value = params[use.Param].Gather(use.Index)
		}
	}
	f := Form{Params: params}
	for j, slope := range graph.Gradient(loss, leaves...) {
		for k, values := range graph.Gradient(graph.Sum(slope), leaves[:j+1]...) {
			row, col := uses[j], uses[k]
			if !slope.DependsOn(leaves[k]) || leaves[j].Shape().Size() != leaves[k].Shape().Size() || row.Index.IsZero() != col.Index.IsZero() {
				continue
			}
			if row.Index == col.Index && !row.Index.IsZero() { // The graph adds up each level's rows in its own sweep.
				values, row.Index, col.Index = graph.Scatter(values, row.Index, params[row.Param]), graph.Expr{}, graph.Expr{}
			}
			f.Terms = append(f.Terms, Term{row, col, graph.Substitute(values, restore...)})
		}
	}
	return f
}

// separate puts a leaf of its own in place of each use. A function of the parameters that
// is gathered becomes that function of their picks.
func separate(loss graph.Expr, params []graph.Expr) (_ graph.Expr, uses []Use, leaves []graph.Expr) {
	for i, param := range params {
		uses, leaves = append(uses, Use{Param: i}), append(leaves, param)
	}
	var pick func(from *ir.Node, index graph.Expr) *ir.Node
	pick = func(from *ir.Node, index graph.Expr) *ir.Node {
		switch i := slices.Index(params, expr(from)); {
		case i >= 0 && from.Shape.Rank == 1:
			k := slices.Index(uses, Use{i, index})
			if k < 0 {
				k, uses, leaves = len(uses), append(uses, Use{i, index}), append(leaves, graph.Vector(make([]float64, index.Shape().Size())))
			}
			return node(leaves[k])
		case from.Shape.Rank == 0:
			return from
		case from.Kind == ir.Map && slices.ContainsFunc(params, expr(from).DependsOn):
			args := make([]*ir.Node, len(from.Args))
			for a, arg := range from.Args {
				args[a] = pick(arg, index)
			}
			return from.With(args...)
		}
		return node(expr(from).Gather(index))
	}
	rewritten := ir.Rewriter(func(_, n *ir.Node) *ir.Node {
		if n.Op == nil || n.Op.Name != "gather" || n.Shape.Rank != 1 || n.Args[1].Shape.Rank != 1 || !slices.ContainsFunc(params, expr(n.Args[1]).DependsOn) {
			return n
		}
		return pick(n.Args[1], expr(n.Args[0]))
	})(node(loss))
	return expr(rewritten), uses, leaves
}

// Dense assumes nothing, and takes one reverse pass for each number.
func Dense(loss graph.Expr, params []graph.Expr) Form {
	f := Form{Params: params}
	for j, slope := range graph.Gradient(loss, params...) {
		for i := range slope.Shape().Size() {
			for k, values := range graph.Gradient(slope.Flatten().At(i), params[:j+1]...) {
				// Within a parameter, the entries up to the diagonal stand for the rest.
				count := values.Shape().Size()
				if k == j {
					count = i + 1
				}
				rows, cols, halves := make([]float64, count), make([]float64, count), make([]float64, count)
				for c := range count {
					if rows[c], cols[c], halves[c] = float64(i), float64(c), 1; k == j && c == i {
						halves[c] = 0.5
					}
				}
				values = values.Flatten().Slice(0, count).Mul(graph.Vector(halves))
				f.Terms = append(f.Terms, Term{Use{j, graph.Vector(rows)}, Use{k, graph.Vector(cols)}, values})
			}
		}
	}
	return f
}

// Values lists the expression of each term.
func (f Form) Values() (values []graph.Expr) {
	for _, term := range f.Terms {
		values = append(values, term.Values)
	}
	return values
}

// Indices lists the index of each use that has one, once.
func (f Form) Indices() (indices []graph.Expr) {
	for _, term := range f.Terms {
		for _, use := range []Use{term.Row, term.Col} {
			if !use.Index.IsZero() && !slices.Contains(indices, use.Index) {
				indices = append(indices, use.Index)
			}
		}
	}
	return indices
}

func node(e graph.Expr) *ir.Node { return ir.Ref(e).Node() }
func expr(n *ir.Node) graph.Expr { return graph.Expr(ir.RefTo(n)) }
