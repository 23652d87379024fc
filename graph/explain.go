package graph

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/internal/ir"
)

// NotFiniteError says where a NaN or an infinity first appears.
type NotFiniteError struct {
	Op       string    // The operation, or the name of an input that holds it.
	Operands []float64 // Its operands there, when it is elementwise on scalars and vectors.
	Value    float64
	Row      int // Counting from 0; -1 for a scalar.
	Rows     int // How many rows the operation has.
}

func (e *NotFiniteError) Error() string {
	text := e.Op
	if e.Operands != nil {
		text += "(" + strings.ReplaceAll(strings.Trim(fmt.Sprintf("%.6g", e.Operands), "[]"), " ", ", ") + ")"
	}
	text += fmt.Sprintf(" is %g", e.Value)
	if e.Row >= 0 {
		text += fmt.Sprintf(" at row %d", e.Row+1)
	}
	return text
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func notFinite(x float64) bool { return !finite(x) }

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
		array := b.Value(variable)
		array.Data, point = point[:len(array.Data)], point[len(array.Data):]
		t.with = append(t.with, variable.To(array.Expr()))
	}
	for i, output := range b.outputs() {
		if slices.ContainsFunc(output.Data, notFinite) {
			return t.trace(b.program.outputs[i], -1)
		}
	}
	return nil
}

// tracer follows a bad number back through an expression.
type tracer struct{ with []Assignment }

// byRow gives a number for each row of e, which is finite only if the row is.
func (t tracer) byRow(e Expr) ([]float64, error) {
	if e.rank() == 2 {
		e = RowSums(e)
	}
	value, err := Eval(e, t.with...)
	return value.Data, err
}

// trace looks at the given row of e or, if that is negative, at its first bad one.
func (t tracer) trace(e Expr, row int) error {
	values, err := t.byRow(e)
	if err != nil || len(values) == 0 {
		return err
	}
	if row < 0 {
		row = max(slices.IndexFunc(values, notFinite), 0)
	}
	found := &NotFiniteError{Op: e.node().Name(), Value: values[row], Row: row, Rows: len(values)}
	if e.rank() == 0 {
		found.Row = -1
	}
	if e.node().Kind == ir.Map {
		return t.traceOperands(e, found)
	}
	for _, arg := range exprs(e.node().Args) {
		if values, err := t.byRow(arg); err != nil || slices.ContainsFunc(values, notFinite) {
			return t.trace(arg, -1)
		}
	}
	return found
}

func (t tracer) traceOperands(e Expr, found *NotFiniteError) error {
	in := exprs(e.node().Args)
	operands, rows := make([]float64, len(in)), make([]int, len(in))
	for i, arg := range in {
		values, err := t.byRow(arg)
		if err != nil {
			return err
		}
		if arg.rank() > 0 {
			rows[i] = found.Row
		}
		operands[i] = values[rows[i]]
	}
	culprit := slices.IndexFunc(operands, math.IsNaN)
	if culprit < 0 {
		culprit = slices.IndexFunc(operands, notFinite)
	}
	if e.node().Fn == table["where"] && e.rank() < 2 {
		if culprit = 1; operands[0] == 0 {
			culprit = 2
		}
	}
	if culprit >= 0 {
		return t.trace(in[culprit], rows[culprit])
	}
	if e.rank() < 2 {
		found.Operands = operands
	}
	return found
}
