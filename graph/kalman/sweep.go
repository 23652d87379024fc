package kalman

import (
	"fmt"

	"github.com/gradfit/gradfit/internal/simd"
)

//go:generate go run ./internal/unroll

// sweeps are the two recursions over a chunk. carry holds N and r.
type sweeps struct {
	filter func(t *tape)
	smooth func(t *tape, carry []float64)
}

// sweepsFor returns unrolled sweeps where there are some for processes of these sizes.
func sweepsFor(sizes []int) sweeps {
	if s, ok := unrolled[fmt.Sprint(sizes)]; ok {
		return s
	}
	return sweeps{filter, smooth}
}

// scratch holds one row's matrices and vectors.
type scratch struct{ a, half, full, u, moved, scalar []float64 }

func newScratch(size int) scratch {
	floats := func(n int) []float64 { return make([]float64, n) }
	return scratch{floats(size * size), floats(size * size), floats(size * size), floats(size), floats(size), floats(1)}
}

// filter takes each row in turn through
//
//	D = A·D·Aᵀ    u = g - D·h    pivot = hᵀu + noise    w = u/pivot    D += w·uᵀ
//	F = A·F       z = y - hᵀF    F += w·z
func filter(t *tape) {
	size, d, u, f := t.size, t.scratch.full, t.scratch.u, t.scratch.moved
	for i := range d {
		d[i] = t.d[t.upper(i/size, i%size)][0]
	}
	for i := range t.rows {
		t.gatherTransition(i, size, 1)
		t.moveMatrix(d)
		for p := range u {
			u[p] = t.g[p][i] - t.observe(d[p*size:])
		}
		t.pivot[i] = t.observe(u) + t.v[i]
		for p := range u {
			w := u[p] / t.pivot[i]
			t.w[p][i] = w
			for q := p; q < size; q++ {
				d[p*size+q] += w * u[q]
				d[q*size+p], t.d[p*size+q][i+1] = d[p*size+q], d[p*size+q]
			}
		}
		for j := range t.y {
			mean := t.f[j*size:][:size]
			for p := range u {
				u[p] = mean[p][i]
			}
			t.moveVector(f, u)
			t.z[j][i] = t.y[j][i] - t.observe(f)
			for p := range f {
				mean[p][i+1] = f[p] + t.w[p][i]*t.z[j][i]
			}
		}
	}
}

// smooth takes each row, last first, through
//
//	α = z/pivot - wᵀr      r += h·α                             r = Aᵀ·r
//	κ = 1/pivot + wᵀN·w    N += κ·h·hᵀ - h·(N·w)ᵀ - (N·w)·hᵀ    N = Aᵀ·N·A
//
// and records r and N between the second step and the third.
func smooth(t *tape, carry []float64) {
	size, n, w, u := t.size, carry[:len(t.n)], t.scratch.u, t.scratch.moved
	for i := t.rows - 1; i >= 0; i-- {
		t.gatherTransition(i, 1, size)
		for p := range w {
			w[p] = t.w[p][i]
		}
		for j := range t.y {
			r := carry[len(n)+j*size:][:size]
			t.alpha[j][i] = t.z[j][i]/t.pivot[i] - dot(w, r)
			copy(u, r)
			for _, h := range t.observed {
				u[h] += t.alpha[j][i]
			}
			for p := range u {
				t.r[j*size+p][i] = u[p]
			}
			t.moveVector(r, u)
		}
		for p := range u {
			u[p] = dot(w, n[p*size:])
			t.nw[p][i] = u[p]
		}
		t.kappa[i] = 1/t.pivot[i] + dot(w, u)
		for _, h := range t.observed {
			for p := range u {
				n[h*size+p] -= u[p]
				n[p*size+h] -= u[p]
			}
			for _, p := range t.observed {
				n[h*size+p] += t.kappa[i]
			}
		}
		for p := range size {
			for q := p; q < size; q++ {
				t.n[p*size+q][i] = n[p*size+q]
			}
		}
		t.moveMatrix(n)
	}
}

// gatherTransition copies row i's A to the scratch space, or with the strides exchanged, Aᵀ.
func (t *tape) gatherTransition(i, rowStride, colStride int) {
	for p, b := range t.blocks {
		for q := b.from; q < b.to; q++ {
			t.scratch.a[p*rowStride+q*colStride] = t.a[p*t.size+q][i]
		}
	}
}

// moveVector multiplies v by the gathered transition.
func (t *tape) moveVector(dst, v []float64) {
	for p, b := range t.blocks {
		dst[p] = dot(v[b.from:b.to], t.scratch.a[p*t.size+b.from:])
	}
}

// moveMatrix multiplies the symmetric m on both sides by the gathered transition.
func (t *tape) moveMatrix(m []float64) {
	const leastForVectors = 12
	size, half := t.size, t.scratch.half
	if size >= leastForVectors {
		whole, moved := simd.Matrix{Rows: size, Cols: size, Stride: size, Data: m}, simd.Matrix{Rows: size, Cols: size, Stride: size, Data: half}
		for range 2 { // A·(A·M)ᵀ
			clear(half)
			for p, b := range t.blocks {
				simd.VecMat(moved.Row(p), 1, t.scratch.a[p*size+b.from:p*size+b.to], whole.Slice(b.from, b.to, 0, size))
			}
			simd.Transpose(whole, moved)
		}
		return
	}
	for p, b := range t.blocks {
		a := t.scratch.a[p*size+b.from : p*size+b.to]
		for q := range b.to {
			half[p*size+q] = dot(a, m[q*size+b.from:])
		}
	}
	for q, b := range t.blocks {
		a := t.scratch.a[q*size+b.from : q*size+b.to]
		for p := q; p < size; p++ {
			m[p*size+q] = dot(a, half[p*size+b.from:])
			m[q*size+p] = m[p*size+q]
		}
	}
}

// observe returns hᵀv.
func (t *tape) observe(v []float64) (sum float64) {
	for _, h := range t.observed {
		sum += v[h]
	}
	return sum
}

// dot is for vectors too short to repay a call to assembly. b may be the longer.
func dot(a, b []float64) (sum float64) {
	b = b[:len(a)]
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
