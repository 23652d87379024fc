package ode

import "math"

// complexLU solves with λI - J by Gaussian elimination with partial pivoting. Gonum has no complex LU.
type complexLU struct {
	lu     []complex128 // with the reciprocals of U's diagonal
	pivots []int
}

func newComplexLU(size int) complexLU {
	return complexLU{make([]complex128, size*size, size*size+padding), make([]int, size, size+padding)}
}

// factorise leaves infinities if the matrix is singular, and they reject the step.
func (l *complexLU) factorise(shift complex128, jacobian []float64) {
	n := len(l.pivots)
	row := func(i int) []complex128 { return l.lu[i*n:][:n] }
	size := func(z complex128) float64 { return math.Abs(real(z)) + math.Abs(imag(z)) }
	for i, slope := range jacobian {
		l.lu[i] = complex(-slope, 0)
	}
	for i := range n {
		row(i)[i] += shift
	}
	for k := range n {
		l.pivots[k] = k
		for i := k + 1; i < n; i++ {
			if size(row(i)[k]) > size(row(l.pivots[k])[k]) {
				l.pivots[k] = i
			}
		}
		top, pivot := row(k), row(l.pivots[k])
		for j := k; j < n; j++ {
			top[j], pivot[j] = pivot[j], top[j]
		}
		top[k] = 1 / top[k]
		for i := k + 1; i < n; i++ {
			below := row(i)
			if below[k] *= top[k]; below[k] != 0 {
				for j := k + 1; j < n; j++ {
					below[j] -= below[k] * top[j]
				}
			}
		}
	}
}

func (l *complexLU) solve(b []complex128) {
	n := len(b)
	for k, pivot := range l.pivots {
		b[k], b[pivot] = b[pivot], b[k]
		for i := k + 1; i < n; i++ {
			b[i] -= l.lu[i*n+k] * b[k]
		}
	}
	for k := n - 1; k >= 0; k-- {
		rest := b[k]
		for j := k + 1; j < n; j++ {
			rest -= l.lu[k*n+j] * b[j]
		}
		b[k] = rest * l.lu[k*n+k]
	}
}
