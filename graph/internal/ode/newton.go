package ode

import (
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

// newton is the simplified Newton iteration. The eigenvectors of the tableau split it into a small
// complex system for each mode, which all the blocks of the state share. The modes fill one vector.
type newton struct {
	block, size int
	inverse     [][modes]complex128 // of λ - hJ

	// The product with the inverse is code on this memory. A complex product is a·(re, re) + swapped·(-im, im).
	code                            simd.Code
	memory                          []float64
	residuals, swapped, corrections []float64
	entries                         []float64
}

// prepare waits until the system proves stiff.
func (n *newton) prepare() {
	length := wholeTiles(n.size) * Nodes
	n.inverse = make([][modes]complex128, n.block*n.block, n.block*n.block+1)
	allocate(3*length+2*len(n.inverse)*Nodes, &n.memory)
	n.residuals, n.swapped, n.corrections, n.entries = n.memory[:length], n.memory[length:2*length], n.memory[2*length:3*length], n.memory[3*length:]
	for j := range n.block {
		for part := range 2 {
			for i := range n.size {
				dst, entry := 2*length+i*Nodes, 3*length+(2*(i%n.block*n.block+j)+part)*Nodes
				residual := part*length + (i-i%n.block+j)*Nodes
				if j == 0 && part == 0 {
					n.code.Append(simd.Instruction{Op: simd.OpMul, Dst: dst, A: entry, B: residual})
				} else {
					n.code.Append(simd.Instruction{Op: simd.OpAddMul, Dst: dst, A: dst, B: entry, C: residual})
				}
			}
		}
	}
}

// invert is Gauss-Jordan elimination. It needs no pivoting, since it only steers the iteration:
// where that fails, the step shortens and the diagonal comes to dominate.
func (n *newton) invert(t *tableau, jacobian []float64, h float64) {
	if n.inverse == nil {
		n.prepare()
	}
	for e, slope := range jacobian {
		if !vec.Finite(slope) {
			slope = 0
		}
		entry := complex(-h*slope, 0)
		n.inverse[e] = [modes]complex128{entry, entry, entry, entry}
	}
	for k := range n.block {
		top := n.inverse[k*n.block:][:n.block]
		var reciprocal [modes]complex128
		for m, shift := range t.eigenvalues {
			pivot := top[k][m] + shift
			scale := 1 / (real(pivot)*real(pivot) + imag(pivot)*imag(pivot))
			reciprocal[m], top[k][m] = complex(real(pivot)*scale, -imag(pivot)*scale), 1
		}
		for j := range top {
			a := &top[j]
			a[0], a[1], a[2], a[3] = a[0]*reciprocal[0], a[1]*reciprocal[1], a[2]*reciprocal[2], a[3]*reciprocal[3]
		}
		for i := range n.block {
			if i != k {
				eliminate(n.inverse[i*n.block:][:n.block], top, k)
			}
		}
	}
	for e := range n.inverse {
		reals, imaginaries := row(n.entries, 2*e), row(n.entries, 2*e+1)
		for m, z := range &n.inverse[e] {
			reals[2*m], reals[2*m+1], imaginaries[2*m], imaginaries[2*m+1] = real(z), real(z), -imag(z), imag(z)
		}
	}
}

func eliminate(other, top [][modes]complex128, k int) {
	factor := other[k]
	if factor[1] == 0 { // most Jacobians are sparse
		return
	}
	other[k] = [modes]complex128{}
	for j := range top {
		a, b := &other[j], &top[j]
		a[0] -= factor[0] * b[0]
		a[1] -= factor[1] * b[1]
		a[2] -= factor[2] * b[2]
		a[3] -= factor[3] * b[3]
	}
}

// improve corrects the increments. It spoils the rates at the stages.
func (n *newton) improve(t *tableau, increments, rates []float64, h float64) {
	t.derivative.apply(rates, increments, -1/h, true)
	t.toModes.apply(n.residuals, rates, h, false)
	t.toSwapped.apply(n.swapped, rates, h, false)
	n.code.Run(n.memory, Nodes)
	t.fromModes.apply(increments, n.corrections, 1, true)
}

// filter is the i-th number of (1 - hJ/λ)⁻¹ times the first of each row. Unlike a defect it is bounded for a stiff state.
func (n *newton) filter(t *tableau, defects []float64, i int) (sum float64) {
	within := i % n.block
	for j := range n.block {
		sum += real(n.inverse[within*n.block+j][0]) * defects[(i-within+j)*Nodes]
	}
	return sum * real(t.eigenvalues[0])
}
