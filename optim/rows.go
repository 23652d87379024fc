package optim

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
)

// A table is a set of inputs whose rows belong together.
type table struct {
	rows   int
	inputs []graph.Expr
	arrays []graph.Array
}

// rowsOf is the length of an input as it is bound, or 0 for a scalar.
func (o *Objective) rowsOf(input graph.Expr) int {
	if shape := assigned(input, o.with).Shape(); len(shape) > 0 {
		return shape.Rows()
	}
	return 0
}

func (p *Problem) inputs() []graph.Expr {
	inputs, _ := cached(p, "inputs", func() ([]graph.Expr, error) { return graph.Inputs(p.loss), nil })
	return inputs
}

func (o *Objective) longestInput() (rows int) {
	for _, input := range o.problem.inputs() {
		rows = max(rows, o.rowsOf(input))
	}
	return rows
}

// tables groups by length the inputs that are to be split.
func (o *Objective) tables() (tables []table, err error) {
	inputs := o.opts.Rows
	if inputs == nil {
		longest := o.longestInput()
		inputs = slices.DeleteFunc(slices.Clone(o.problem.inputs()), func(e graph.Expr) bool { return o.rowsOf(e) < max(longest, 1) })
	}
	for _, input := range inputs {
		if input.IsZero() || !slices.Contains(graph.Inputs(input), input) || o.rowsOf(input) == 0 {
			return nil, errors.New("optim: each of Rows must be an input that has rows, not a parameter or a formula")
		}
		array, err := assigned(input, o.with).Value()
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(tables, func(t table) bool { return t.rows == o.rowsOf(input) })
		if i < 0 {
			i, tables = len(tables), append(tables, table{rows: o.rowsOf(input)})
		}
		tables[i].inputs, tables[i].arrays = append(tables[i].inputs, input), append(tables[i].arrays, array)
	}
	if tables == nil {
		return nil, errors.New("optim: Batch and Holdout split rows, but the loss uses no data")
	}
	return tables, nil
}

// take assigns the given rows to each of the table's inputs.
func (t table) take(rows []int) []graph.Assignment {
	assignments := make([]graph.Assignment, len(t.inputs))
	for i, array := range t.arrays {
		width := array.Shape.Cols()
		part := graph.Array{Shape: slices.Clone(array.Shape), Data: make([]float64, 0, len(rows)*width)}
		part.Shape[0] = len(rows)
		for _, row := range rows {
			part.Data = append(part.Data, array.Data[row*width:(row+1)*width]...)
		}
		assignments[i] = t.inputs[i].To(part.Expr())
	}
	return assignments
}

func (t table) feeds(e graph.Expr) bool { return slices.ContainsFunc(t.inputs, e.DependsOn) }

// holdOut takes rows out of o's data, and binds the loss to them. It leaves out
// the terms that use no rows, such as penalties.
func (o *Objective) holdOut() (*graph.Binding, error) {
	tables, err := o.tables()
	if err != nil {
		return nil, err
	}
	var kept, held []graph.Assignment
	for i, t := range tables {
		count := int(math.Round(o.opts.Holdout * float64(t.rows)))
		if count == 0 || count == t.rows {
			return nil, fmt.Errorf("optim: a Holdout of %g splits %d rows into %d and %d", o.opts.Holdout, t.rows, t.rows-count, count)
		}
		order := rand.New(rand.NewPCG(o.opts.Seed, holdoutStreams+uint64(i))).Perm(t.rows)
		slices.Sort(order[:count])
		slices.Sort(order[count:])
		held, kept = append(held, t.take(order[:count])...), append(kept, t.take(order[count:])...)
	}
	loss := graph.Const(0)
	for _, term := range graph.Terms(o.problem.loss) {
		if slices.ContainsFunc(tables, func(t table) bool { return t.feeds(term) }) {
			loss = loss.Add(term)
		}
	}
	program, err := graph.Compile(o.problem.leaves, loss)
	if err != nil {
		return nil, err
	}
	held, o.with = slices.Concat(o.with, held), slices.Concat(o.with, kept)
	return program.Bind(held...)
}
