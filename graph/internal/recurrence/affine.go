package recurrence

import (
	"math"

	"github.com/gradfit/gradfit/graph/internal/scalar"
	"github.com/gradfit/gradfit/internal/ir"
)

// affine runs a linear recurrence without the interpreter. The adjoint of any small scan is one.
type affine struct {
	terms [][]scalar.Term
	sums  []sum // for each number of the state
}

// sum is the terms of one number of the next state, with their coefficients found.
type sum struct {
	offsets  []column
	products []product
}

type product struct {
	column
	variable int
	chain    bool
}

func newAffine(b *Body) *affine {
	terms := b.Affine()
	if terms == nil {
		return nil
	}
	return &affine{terms, make([]sum, len(terms))}
}

func (a *affine) bind(inputs []column, first int) {
	for c, terms := range a.terms {
		s := sum{a.sums[c].offsets[:0], a.sums[c].products[:0]}
		for i, term := range terms {
			coefficient := column{data: terms[i].Literal[:]}
			if term.Coefficient >= 0 {
				coefficient = inputs[term.Coefficient-first]
			}
			if term.Variable < 0 {
				s.offsets = append(s.offsets, coefficient)
			} else {
				s.products = append(s.products, product{coefficient, term.Variable, term.Chain})
			}
		}
		a.sums[c] = s
	}
}

func (a *affine) run(o *operands, out ir.Matrix, from, to int) {
	s := &a.sums[0]
	isFirstOrder := out.Cols == 1 && len(s.offsets) == 1 && len(s.products) == 1
	var waiting []float64 // a series of the first order, until there is another to pair it with
	for ; from < to; from = o.end(from) {
		rows := o.rows[from:o.end(from)]
		for c := range out.Cols {
			out.Data[int(rows[0])*out.Cols+c] = o.initial[c].at(int(rows[0]))
		}
		switch {
		case !isFirstOrder:
			a.series(out.Data, rows)
		case waiting == nil:
			waiting = rows
		default:
			done := firstOrderPair(out.Data, waiting, rows, s.offsets[0], s.products[0].column)
			firstOrder(out.Data, waiting[done:], s.offsets[0], s.products[0])
			firstOrder(out.Data, rows[done:], s.offsets[0], s.products[0])
			waiting = nil
		}
	}
	if waiting != nil {
		firstOrder(out.Data, waiting, s.offsets[0], s.products[0])
	}
}

// firstOrderPair steps two series together, so that each fills the time in which the other waits for its last result.
// It returns the steps taken, or 0 if it met a NaN, which needs the care that firstOrder takes.
func firstOrderPair(out, first, second []float64, offset, slope column) (steps int) {
	steps = min(len(first), len(second)) - 1
	i, j := int(first[0]), int(second[0])
	x, y := out[i], out[j]
	first, second = first[1:][:steps], second[1:][:steps]
	for k := range first {
		x, i = offset.at(i)+float64(slope.at(i)*x), int(first[k])
		out[i] = x
		y, j = offset.at(j)+float64(slope.at(j)*y), int(second[k])
		out[j] = y
	}
	if math.IsNaN(x) || math.IsNaN(y) {
		return 0
	}
	return steps
}

// firstOrder is x′ = offset + slope × x, with x kept in a hardware register.
func firstOrder(out, rows []float64, offset column, slope product) {
	row := int(rows[0])
	x := out[row]
	for _, next := range rows[1:] {
		moved := float64(slope.at(row) * x)
		if math.IsNaN(moved) && slope.chain {
			moved = scalar.Chain(slope.at(row), x)
		}
		x, row = offset.at(row)+moved, int(next)
		out[row] = x
	}
}

func (a *affine) series(out, rows []float64) {
	width, row := len(a.sums), int(rows[0])
	for _, following := range rows[1:] {
		state, next := out[row*width:][:width], out[int(following)*width:][:width]
		for c := range next {
			s, total := &a.sums[c], 0.0
			for i := range s.offsets {
				total += s.offsets[i].at(row)
			}
			for i := range s.products {
				p := &s.products[i]
				moved := float64(p.at(row) * state[p.variable])
				if math.IsNaN(moved) && p.chain {
					moved = scalar.Chain(p.at(row), state[p.variable])
				}
				total += moved
			}
			next[c] = total
		}
		row = int(following)
	}
}
