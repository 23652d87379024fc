package graph

import (
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/vec"
)

// NotFiniteError says where a NaN or an infinity first appears.
type NotFiniteError struct {
	Formula   string // The part of the expression, such as "log(x - b)", or the name of an input.
	Evaluated string // The same on its operands' values, such as "log(-1)". It may be empty.
	Slope     bool   // The formula's value is finite, and its derivative is not.
	Value     float64
	Row       int // Counting from 0; -1 for a scalar.
	Rows      int // How many rows the formula has.
}

func (e *NotFiniteError) Error() string {
	text := e.Formula
	switch {
	case !e.Slope:
		text += fmt.Sprintf(" is %g", e.Value)
	case math.IsNaN(e.Value):
		text += " has no slope"
	default:
		text += " has an infinite slope"
	}
	if e.Row >= 0 {
		text += fmt.Sprintf(" at row %d", e.Row+1)
	}
	if e.Evaluated != "" && e.Evaluated != e.Formula {
		text += ", where it is " + e.Evaluated
	}
	return text
}

func notFinite(x float64) bool { return !vec.Finite(x) }

// Explain runs the program at a point. If an output is NaN or infinite, it returns a
// [*NotFiniteError] for the operation where that began.
func (b *Binding) Explain(point []float64) error {
	if err := b.Run(point); err != nil {
		return err
	}
	var t tracer
	for n, array := range b.leaves {
		t.with = append(t.with, wrap(n).To(Array{array.Shape.Dims(), array.Data}.Expr()))
	}
	for _, variable := range b.program.variables {
		shape := b.leaf(variable.node()).Shape
		t.with = append(t.with, variable.To(Array{shape.Dims(), point[:shape.Size()]}.Expr()))
		point = point[shape.Size():]
	}
	for i, output := range b.outputs() {
		if slices.ContainsFunc(output.Data, notFinite) {
			return t.explain(b.program.outputs[i])
		}
	}
	return nil
}

// tracer follows a bad number back through an expression.
type tracer struct {
	with []Assignment
	err  error // the first met in evaluating
}

// A cell is one row of an expression.
type cell struct {
	Expr
	row int
}

func (t *tracer) explain(output Expr) error {
	at := t.firstBad(output)
	var primal *ir.Node // the last node whose derivative the trace entered
	for cause, ok := at, true; ok && t.err == nil; cause, ok = t.cause(at) {
		if at = cause; at.node().Primal != nil {
			primal = at.node().Primal
		}
	}
	values := t.byRow(at.Expr)
	if t.err != nil || len(values) == 0 {
		return t.err
	}
	found := &NotFiniteError{Value: values[at.row], Row: at.row, Rows: len(values)}
	if primal != nil && !slices.Contains(ir.Sorted(primal), at.node()) {
		found.Slope = true
		for primal.Primal != nil { // a second derivative
			primal = primal.Primal
		}
		if primal.Shape.Rows != at.shape().Rows || primal.Shape.Rank == 0 {
			found.Row = -1
		}
		at = cell{wrap(primal), found.Row}
	}
	if at.rank() == 0 {
		found.Row = -1
	}
	found.Formula, found.Evaluated = at.node().String(), t.evaluated(at)
	return found
}

// byRow gives a number for each row of e, which is finite only if the row is.
func (t *tracer) byRow(e Expr) []float64 {
	if e.rank() == 2 {
		e = RowSums(e)
	}
	value, err := Eval(e, t.with...)
	if t.err == nil {
		t.err = err
	}
	return value.Data
}

func (t *tracer) firstBad(e Expr) cell {
	return cell{e, max(slices.IndexFunc(t.byRow(e), notFinite), 0)}
}

// cause finds the argument that brought a bad number to c, if one did.
func (t *tracer) cause(c cell) (cell, bool) {
	in := exprs(c.node().Args)
	if c.node().Kind != ir.Map {
		for _, arg := range in {
			if row := slices.IndexFunc(t.byRow(arg), notFinite); row >= 0 {
				return cell{arg, row}, true
			}
		}
		return c, false
	}
	operands := t.operands(c)
	culprit := slices.IndexFunc(operands, math.IsNaN)
	if culprit < 0 {
		culprit = slices.IndexFunc(operands, notFinite)
	}
	if c.node().Name() == "where" && c.rank() < 2 {
		if culprit = 1; operands[0] == 0 {
			culprit = 2
		}
	}
	switch {
	case culprit < 0:
		return c, false
	case in[culprit].rank() == 0:
		return cell{in[culprit], 0}, true
	}
	return cell{in[culprit], c.row}, true
}

// operands gives the arguments of an elementwise function on c's row.
func (t *tracer) operands(c cell) []float64 {
	operands := make([]float64, len(c.node().Args))
	for i, arg := range exprs(c.node().Args) {
		if values := t.byRow(arg); len(values) > 0 {
			operands[i] = values[min(max(c.row, 0), len(values)-1)]
		}
	}
	return operands
}

// evaluated writes an elementwise function of scalars and vectors on its operands' values.
func (t *tracer) evaluated(c cell) string {
	if c.node().Kind != ir.Map || c.rank() == 2 || c.rank() == 1 && c.row < 0 {
		return ""
	}
	var args []*ir.Node
	for _, operand := range t.operands(c) {
		args = append(args, ir.Number(operand))
	}
	return c.node().With(args...).String()
}
