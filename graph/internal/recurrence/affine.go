package recurrence

import (
	"math"

	"github.com/gradfit/gradfit/graph/internal/scalar"
	"github.com/gradfit/gradfit/internal/ir"
)

// affine runs a linear recurrence without the interpreter. The adjoint of any small scan is one.
type affine struct {
	terms [][]scalar.Term
	sums  [][]product // the terms of each number of the next state, with their coefficients found
}

type product struct {
	column
	variable int // negative for none
	chain    bool
}

func newAffine(b *Body) *affine {
	terms := b.Affine()
	if terms == nil {
		return nil
	}
	return &affine{terms, make([][]product, len(terms))}
}

func (a *affine) bind(inputs []column, first int) {
	for c, terms := range a.terms {
		a.sums[c] = a.sums[c][:0]
		for i, term := range terms {
			coefficient := column{data: terms[i].Literal[:]}
			if term.Coefficient >= 0 {
				coefficient = inputs[term.Coefficient-first]
			}
			a.sums[c] = append(a.sums[c], product{coefficient, term.Variable, term.Chain})
		}
	}
}

// isFirstOrder reports whether the recurrence is x′ = offset + slope × x.
func (a *affine) isFirstOrder() bool {
	return a != nil && len(a.terms) == 1 && len(a.terms[0]) == 2 && (a.terms[0][0].Variable < 0) != (a.terms[0][1].Variable < 0)
}

// run takes the series between two positions. It also starts afresh at from and at cut, as if a series began there.
func (a *affine) run(o *operands, out ir.Matrix, from, cut, to int) {
	next := func() (position int, rows []float64) {
		position, from = from, min(o.end(from), to)
		if position < cut {
			from = min(from, cut)
		}
		for c := range out.Cols {
			out.Data[o.row(position)*out.Cols+c] = o.initial[c].at(o.row(position))
		}
		return position, o.rows[position:from]
	}
	for from < to {
		p, first := next()
		if !a.isFirstOrder() {
			a.series(out.Data, first)
			continue
		}
		offset, slope := a.sums[0][0], a.sums[0][1]
		if slope.variable < 0 {
			offset, slope = slope, offset
		}
		if from < to {
			q, second := next()
			steps := min(len(first), len(second), o.adjacent(p), o.adjacent(q)) - 1
			done := firstOrderPair(out.Data, int(first[0]), int(second[0]), steps, o.direction(), offset.column, slope.column)
			firstOrder(out.Data, second[done:], offset.column, slope)
			first = first[done:]
		}
		firstOrder(out.Data, first, offset.column, slope)
	}
}

// firstOrderPair steps two series through adjacent rows, so that each fills the time in which the other waits for its last result.
// It returns the steps taken, or 0 if it met a NaN, which needs the care that firstOrder takes.
func firstOrderPair(out []float64, i, j, steps, direction int, offset, slope column) int {
	x, y := out[i], out[j]
	if offset.stride == 1 && slope.stride == 0 { // as in a filter with fixed coefficients, and its adjoint
		offsets, b := offset.data[:len(out)], slope.data[0]
		for end := i + steps*direction; i != end; i, j = i+direction, j+direction {
			x, y = offsets[i]+float64(b*x), offsets[j]+float64(b*y)
			out[i+direction], out[j+direction] = x, y
		}
	} else {
		offsets, slopes := offset.data, slope.data
		for end := i + steps*direction; i != end; i, j = i+direction, j+direction {
			x = offsets[i*offset.stride] + float64(slopes[i*slope.stride]*x)
			y = offsets[j*offset.stride] + float64(slopes[j*slope.stride]*y)
			out[i+direction], out[j+direction] = x, y
		}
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
			terms, total := a.sums[c], math.Copysign(0, -1) // which changes nothing that it is added to
			for i := range terms {
				p := &terms[i]
				moved := p.at(row)
				if p.variable >= 0 {
					if moved = float64(moved * state[p.variable]); math.IsNaN(moved) && p.chain {
						moved = scalar.Chain(p.at(row), state[p.variable])
					}
				}
				total += moved
			}
			next[c] = total
		}
		row = int(following)
	}
}
