package recurrence

import (
	"github.com/gradfit/gradfit/graph/internal/scalar"
	"github.com/gradfit/gradfit/internal/ir"
)

// Body is the code for one row. Its first registers are the state, and it has an output for each.
type Body struct {
	*scalar.Program
	Parts  int    // how many arrays the state is given in
	First  int    // the register at which the inputs begin
	PerRow []bool // for each input, whether it has a row for each row of the data
}

// column is one number for each row, which with a stride of 0 is the same for all.
type column struct {
	data             []float64
	stride, register int
}

func (c *column) at(row int) float64 { return c.data[row*c.stride] }

// operands are a kernel's arguments, taken apart into columns.
type operands struct {
	order
	initial []column // for each number of the state
	inputs  []column // for each register of an input
	perRow  []column // those of them that change from row to row
	streams []stream // the same, by arrays
}

// stream is an input with a row for each row of the data, and the register of its first column.
type stream struct {
	ir.Matrix
	register int
}

// read takes an order, and then the parts of the initial state followed by the inputs.
func (o *operands) read(b *Body, sequence ir.Matrix, in []ir.Matrix) {
	o.order, o.initial, o.inputs, o.perRow, o.streams = orderOf(sequence), o.initial[:0], o.inputs[:0], o.perRow[:0], o.streams[:0]
	for _, part := range in[:b.Parts] {
		for c := range part.Cols {
			o.initial = append(o.initial, columnOf(part, c))
		}
	}
	for i, input := range in[b.Parts:] {
		if !b.PerRow[i] {
			input = ir.ShapeOf(1, len(input.Data)).View(input.Data)
		}
		if input.Rows > 1 && input.Cols > 0 {
			o.streams = append(o.streams, stream{input, b.First + len(o.inputs)})
		}
		for c := range input.Cols {
			next := columnOf(input, c)
			next.register = b.First + len(o.inputs)
			if o.inputs = append(o.inputs, next); next.stride > 0 {
				o.perRow = append(o.perRow, next)
			}
		}
	}
}

func columnOf(m ir.Matrix, c int) column {
	if m.Rows == 1 {
		return column{data: m.Data[c:]}
	}
	return column{data: m.Data[c:], stride: m.Cols}
}

// load puts one row of some columns in a lane of the machine.
func load(m *scalar.Machine, columns []column, lane, row int) {
	registers, lanes := m.Registers, m.Lanes
	for i := range columns {
		c := &columns[i]
		registers[c.register*lanes+lane] = c.at(row)
	}
}
