package ode

import (
	"slices"

	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

// newton is the simplified Newton iteration. The eigenvectors of the tableau split it into a small
// complex system for each mode, which all the blocks of the state share. The modes fill one vector.
type newton struct {
	shifts *[modes]complex128
	rows   [][]entry // of λ - hJ beside the identity, which becomes its inverse

	// The product with the inverse is code on this memory. A complex product is z·(re, re) + swapped·(-im, im).
	solve           simd.Code
	memory, inverse []float64

	residual, split, splitSwapped, correct *simd.Mixer
}

// An entry has a number for each mode.
type entry [modes]complex128

func newNewton(c *collocation, block int, weights []float64) *newton {
	n, length := &newton{shifts: &c.eigenvalues}, len(c.points)
	for range block {
		n.rows = append(n.rows, make([]entry, 2*block, 2*block+1))
	}
	const plain, swapped, solved, residuals, inverse = 0, 1, 2, 3, 4 // the arrays in memory
	allocate(inverse*length+2*block*block*Nodes, &n.memory)
	array := func(k int) []float64 { return n.memory[k*length:][:length] }
	n.inverse = n.memory[inverse*length:]
	n.residual = simd.NewMixer(array(residuals), c.increments, c.memory, c.rates, &c.integral, nil)
	n.split = mixer(array(plain), nil, array(residuals), &c.toModes, nil)
	n.splitSwapped = mixer(array(swapped), nil, array(residuals), &c.toSwapped, nil)
	n.correct = mixer(c.points, c.points, array(solved), &c.fromModes, weights)
	for j := range block {
		for _, part := range []int{plain, swapped} {
			for i := range c.rates {
				dst, factor := solved*length+i*Nodes, inverse*length+(2*(i%block*block+j)+part)*Nodes
				in := simd.Instruction{Op: simd.OpAddMul, Dst: dst, A: dst, B: part*length + (i-i%block+j)*Nodes, C: factor}
				if j == 0 && part == plain {
					in.Op, in.A = simd.OpMul, factor
				}
				n.solve.Append(in)
			}
		}
	}
	return n
}

// invert is Gaussian elimination. It needs no pivoting, since it only steers the iteration:
// where that fails, the step shortens and the diagonal comes to dominate.
func (n *newton) invert(jacobian []float64, h float64) {
	size := len(n.rows)
	for i, r := range n.rows {
		clear(r)
		for j, slope := range jacobian[i*size:][:size] {
			if z := complex(-h*slope, 0); vec.Finite(slope) {
				r[j] = entry{z, z, z, z}
			}
		}
		r[size+i] = entry{1, 1, 1, 1}
	}
	for k, top := range n.rows {
		var scale entry
		for m, shift := range n.shifts {
			pivot := top[k][m] + shift
			norm := 1 / (real(pivot)*real(pivot) + imag(pivot)*imag(pivot))
			scale[m] = complex(real(pivot)*norm, -imag(pivot)*norm)
		}
		rest := top[k+1:][:size] // beyond this the identity has only zeros
		for j := range rest {
			a := &rest[j]
			a[0], a[1], a[2], a[3] = a[0]*scale[0], a[1]*scale[1], a[2]*scale[2], a[3]*scale[3]
		}
		for _, below := range n.rows[k+1:] {
			subtract(below[k+1:], &below[k], rest)
		}
	}
	for k, bottom := range slices.Backward(n.rows) {
		for _, above := range n.rows[:k] {
			subtract(above[size:], &above[k], bottom[size:])
		}
		for j := range size {
			reals, imaginaries := row(n.inverse, 2*(k*size+j)), row(n.inverse, 2*(k*size+j)+1)
			for m, z := range &bottom[size+j] {
				reals[2*m], reals[2*m+1], imaginaries[2*m], imaginaries[2*m+1] = real(z), real(z), -imag(z), imag(z)
			}
		}
	}
}

// subtract takes factor × x from dst.
func subtract(dst []entry, factor *entry, x []entry) {
	if factor[1] == 0 { // most Jacobians are sparse
		return
	}
	for j := range dst[:len(x)] {
		a, b := &dst[j], &x[j]
		a[0] -= factor[0] * b[0]
		a[1] -= factor[1] * b[1]
		a[2] -= factor[2] * b[2]
		a[3] -= factor[3] * b[3]
	}
}

// improve corrects the points, given their increments and rates. It returns the weighted sum of the changes.
func (n *newton) improve(h float64) (change float64) {
	n.residual.Run(-h)
	n.split.Run(1)
	n.splitSwapped.Run(1)
	n.solve.Run(n.memory, Nodes)
	return n.correct.Run(-1)
}

// filter is the i-th number of (1 - hJ/λ)⁻¹ times the first of each row. Unlike a defect it is bounded for a stiff state.
func (n *newton) filter(defects []float64, i int) (sum float64) {
	size := len(n.rows)
	within := i % size
	for j := range size {
		sum += real(n.rows[within][size+j][0]) * defects[(i-within+j)*Nodes]
	}
	return sum * real(n.shifts[0])
}
