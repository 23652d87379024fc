// Package rows fits a loss on some of its rows: minibatches and held-out rows. It reads from the
// expression how the loss uses them, and refuses one that a part of the rows cannot stand for.
package rows

import (
	"errors"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// Each use of a seed draws from streams of its own.
const (
	holdoutStreams = (iota + 1) << 56
	batchStreams
)

// A Table is a set of inputs whose rows belong together.
type Table struct {
	Rows int

	inputs []graph.Expr
	arrays []graph.Array
	ratio  graph.Expr // an input: all the rows over those in use
}

// Take assigns the given rows to each of the table's inputs.
func (t *Table) Take(rows []int) []graph.Assignment {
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

// A Split is a loss whose inputs may be cut to some of their rows.
type Split struct {
	Tables []*Table

	o         *objective.Objective
	summaries map[graph.Expr]graph.Expr // each input that stands for a summary, and its formula
}

// NewSplit prepares to cut the listed inputs, or for nil those with the most rows. It gives o a loss
// in which summaries of the data, such as mean(x), keep the values that they have on all rows.
func NewSplit(o *objective.Objective, listed []graph.Expr) (*Split, error) {
	for _, input := range listed {
		if input.IsZero() || !slices.Contains(graph.Inputs(input), input) || o.RowsOf(input) == 0 {
			return nil, errors.New("optim: each of Rows must be an input that has rows, not a parameter or a formula")
		}
	}
	s := &Split{o: o, summaries: map[graph.Expr]graph.Expr{}}
	if err := s.evaluateSummaries(); err != nil {
		return nil, err
	}
	for _, input := range s.inputsToCut(listed) {
		if err := s.load(input); err != nil {
			return nil, err
		}
	}
	if s.Tables == nil {
		return nil, errors.New("optim: Batch and Holdout split rows, but the loss has no term that is fitted row by row")
	}
	return s, nil
}

// evaluateSummaries replaces each summary by an input that holds its value.
func (s *Split) evaluateSummaries() error {
	summaries := analysis.Summaries(s.o.Problem.Loss, boundShapes(s.o))
	if len(summaries) == 0 {
		return nil
	}
	values, err := graph.EvalAll(summaries, s.o.With...)
	if err != nil {
		return err
	}
	var replacements, with []graph.Assignment
	for i, summary := range summaries {
		input := values[i].Expr()
		if shape := summary.Shape(); !slices.Equal(shape, values[i].Shape) { // the loss was built on other data
			input = graph.Array{Shape: shape, Data: make([]float64, shape.Size())}.Expr()
			with = append(with, input.To(values[i].Expr()))
		}
		s.summaries[input], replacements = summary, append(replacements, summary.To(input))
	}
	s.o.Replace(s.o.Problem.Derive(graph.Substitute(s.o.Problem.Loss, replacements...)), with...)
	return nil
}

func (s *Split) inputsToCut(listed []graph.Expr) []graph.Expr {
	o := s.o
	if listed != nil {
		inputs := slices.Clone(listed)
		for _, input := range o.Problem.Inputs() {
			if summary, ok := s.summaries[input]; ok && slices.ContainsFunc(listed, func(e graph.Expr) bool {
				return summary.DependsOn(e) && o.RowsOf(e) == o.RowsOf(input)
			}) {
				inputs = append(inputs, input)
			}
		}
		return inputs
	}
	// An input may give the loss only its length, which ir.Rewriter sees and graph.Inputs does not.
	var inputs []graph.Expr
	longest := max(o.LongestInput(), 1)
	ir.Rewriter(func(n, _ *ir.Node) *ir.Node {
		if n.Kind == ir.Leaf && n.Source.Param == nil && o.RowsOf(expr(n)) == longest {
			inputs = append(inputs, expr(n))
		}
		return n
	})(node(o.Problem.Loss))
	return inputs
}

// load adds an input to the table of its length.
func (s *Split) load(input graph.Expr) (err error) {
	value := analysis.Assigned(input, s.o.With)
	array := graph.Array{Shape: value.Shape()}
	if source := node(value).Source; source != nil {
		array.Data = source.Data // It is only read, and may be too large to copy for nothing.
	} else if array, err = value.Value(); err != nil {
		return err
	}
	i := slices.IndexFunc(s.Tables, func(t *Table) bool { return t.Rows == array.Shape.Rows() })
	if i < 0 {
		i, s.Tables = len(s.Tables), append(s.Tables, &Table{Rows: array.Shape.Rows(), ratio: newScalar()})
	}
	s.Tables[i].inputs, s.Tables[i].arrays = append(s.Tables[i].inputs, input), append(s.Tables[i].arrays, array)
	return nil
}

// probe evaluates e on some rows, a little off the start, where much may happen to be zero. It gives NaN for a fault.
func (s *Split) probe(e graph.Expr, rows ...graph.Assignment) float64 {
	o := s.o
	value, err := graph.Eval(e, slices.Concat(o.With, rows, objective.Assign(o.Params, o.ValuesAt(o.NearStart())))...)
	if err != nil {
		return math.NaN()
	}
	return value.Scalar()
}

// agree reports whether two probes differ only by rounding.
func agree(a, b float64) bool { return math.Abs(a-b) <= objective.Negligible*math.Abs(a) }

func newScalar() graph.Expr { return graph.Array{Shape: graph.Shape{}, Data: []float64{1}}.Expr() }

func node(e graph.Expr) *ir.Node { return ir.Ref(e).Node() }
func expr(n *ir.Node) graph.Expr { return graph.Expr(ir.RefTo(n)) }

// boundShapes gives the shape that a node has on o's data.
func boundShapes(o *objective.Objective) (shapeOf func(*ir.Node) ir.Shape) {
	known := map[*ir.Node]ir.Shape{}
	return func(n *ir.Node) ir.Shape {
		if n.Kind == ir.Const {
			return n.Shape
		}
		if _, ok := known[n]; ok {
			return known[n]
		}
		shape := n.Shape
		if n.Kind == ir.Leaf {
			shape.Rows = node(analysis.Assigned(expr(n), o.With)).Shape.Rows
		} else if inferred, err := n.Infer(n.Operands(shapeOf)); err == nil { // binding reports a fault
			shape = inferred
		}
		known[n] = shape
		return shape
	}
}
