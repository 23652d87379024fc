package kalman

import (
	"slices"
	"unsafe"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
)

// gradient packs the adjoints in one vector: a place for each input, used by the scalars;
// then a row for each column of the series; then a row for each vector.
func (s *system) gradient(in []graph.Expr, out, adjoint graph.Expr) []graph.Expr {
	rowOf, rows := make([]int, len(in)), s.width
	for i := 1; i < len(in); i++ {
		if rowOf[i] = absent; len(in[i].Shape()) > 0 {
			rowOf[i] = rows
			rows++
		}
	}
	op := &graph.Op{
		Name: "kalman.Filter's gradient",
		Shape: func(in []graph.Shape) (graph.Shape, error) {
			return graph.Shape{len(rowOf) + rows*in[0].Rows()}, nil
		},
		Kernel: func(in []graph.Shape) graph.Kernel { return s.gradientKernel(rowOf, in[0].Rows()) },
	}
	packed := op.Apply(slices.Concat(in, []graph.Expr{out, adjoint.Slice(0, s.results())})...)
	table := packed.Slice(len(in), graph.End).Reshape(rows, -1)
	adjoints := []graph.Expr{table.Slice(0, s.width).T()}
	for i := 1; i < len(in); i++ {
		if rowOf[i] == absent {
			adjoints = append(adjoints, packed.At(i))
		} else {
			adjoints = append(adjoints, table.Slice(rowOf[i], rowOf[i]+1).Flatten())
		}
	}
	return adjoints
}

func (s *system) gradientKernel(rowOf []int, rows int) graph.Kernel {
	var table, seed []float64
	count, weights := chunks(rows), make([]float64, s.width*s.width)
	partials := make([]float64, len(rowOf)*count) // The scalars' adjoints by chunk, to be summed in a fixed order.
	b := s.newBackward(s.adjointTracks(), func(t *tape) {
		columns, inputs := t.adjoints(seed[0], weights)
		for j := range columns {
			copy(table[j*rows+t.first:], columns[j][:t.rows])
		}
		for i := 1; i < len(rowOf); i++ {
			if rowOf[i] == absent {
				partials[i*count+t.first/chunk] = simd.Sum(inputs[i][:t.rows])
			} else {
				copy(table[rowOf[i]*rows+t.first:], inputs[i][:t.rows])
			}
		}
	})
	return func(out graph.Array, in []graph.Array) error {
		table, seed = out.Data[len(rowOf):], in[len(in)-1].Data
		for i := range weights {
			weights[i] = seed[1+i] + seed[1+i%s.width*s.width+i/s.width]
		}
		b.run(in)
		for i := range rowOf {
			out.Data[i] = simd.Sum(partials[i*count:][:count])
		}
		return nil
	}
}

func (s *system) adjointTracks() int { return len(s.inputs) + s.size + 3*s.width + 1 }

// adjoints differentiates λ·log|C| + tr(G·gram) with respect to the chunk's columns and its
// other inputs. With W = G + Gᵀ and the tape's quantities, they are
//
//	y:      W·α
//	noise:  λκ - αᵀW·α/2
//	g:      (λκ + αᵀW·α/2)·h - 2λ·N·w - rᵀW·α
func (t *tape) adjoints(lambda float64, weights []float64) (columns, inputs []track) {
	inputs, columns, sum := t.work[:len(t.inputs)], t.work[len(t.inputs):][:t.width], &t.work[len(t.work)-1]
	clear(inputs[1:])
	add := func(input int, scale float64, a *track) {
		if input != absent {
			t.addScaled(&inputs[input], scale, a)
		}
	}
	t.weigh(columns, weights, t.alpha)
	t.contract(sum, t.alpha, 1, columns)
	add(t.noise, lambda, t.kappa)
	add(t.noise, -0.5, sum)
	for _, h := range t.observed {
		add(t.covariance[h], lambda, t.kappa)
		add(t.covariance[h], 0.5, sum)
	}
	for p, input := range t.covariance {
		t.contract(sum, t.r[p:], t.size, columns)
		add(input, -1, sum)
		add(input, -2*lambda, &t.nw[p])
	}
	for q := range t.size {
		t.addTransitionAdjoints(q, lambda, weights)
	}
	return columns, inputs
}

// addTransitionAdjoints adds column q of A's adjoint, which is -2λ·N·A·D + rᵀW·(r·A·D - F).
func (t *tape) addTransitionAdjoints(q int, lambda float64, weights []float64) {
	work, sum := t.work[len(t.inputs)+t.width:], &t.work[len(t.work)-1]
	ad, residual, weighted := work[:t.size], work[t.size:][:t.width], work[t.size+t.width:][:t.width]
	clear(ad)
	for p, b := range t.blocks {
		for k := b.from; k < b.to; k++ {
			if t.transition[p*t.size+k] != absent {
				t.addProduct(&ad[p], t.a[p*t.size+k], &t.d[t.upper(k, q)])
			}
		}
	}
	for j := range residual {
		t.contract(&residual[j], t.r[j*t.size:], 1, ad)
		t.addScaled(&residual[j], -1, &t.f[j*t.size+q])
	}
	t.weigh(weighted, weights, residual)
	for p := t.blocks[q].from; p < t.blocks[q].to; p++ {
		input := t.transition[p*t.size+q]
		if input == absent {
			continue
		}
		clear(sum[:])
		for k := range ad {
			t.addProduct(sum, &t.n[t.upper(p, k)], &ad[k])
		}
		t.addScaled(&t.work[input], -2*lambda, sum)
		for j := range weighted {
			t.addProduct(&t.work[input], &t.r[j*t.size+p], &weighted[j])
		}
	}
}

// weigh sets dst to W·v.
func (t *tape) weigh(dst []track, weights []float64, v []track) {
	const fewColumns = 4 // A product of matrices would not repay its set-up.
	if t.width > fewColumns {
		linalg.Gemm(false, false, 1, linalg.Matrix{Rows: t.width, Cols: t.width, Stride: t.width, Data: weights}, t.matrix(v), 0, t.matrix(dst))
		return
	}
	clear(dst)
	for j := range dst {
		for k := range v {
			t.addScaled(&dst[j], weights[j*t.width+k], &v[k])
		}
	}
}

// matrix views tracks as its rows.
func (t *tape) matrix(tracks []track) linalg.Matrix {
	const stride = len(track{})
	return linalg.Matrix{Rows: len(tracks), Cols: t.rows, Stride: stride, Data: unsafe.Slice(&tracks[0][0], len(tracks)*stride)}
}

// contract sets dst to the sum over k of a[k·stride]·b[k].
func (t *tape) contract(dst *track, a []track, stride int, b []track) {
	simd.Mul(dst[:t.rows], a[0][:t.rows], b[0][:t.rows])
	for k := 1; k < len(b); k++ {
		t.addProduct(dst, &a[k*stride], &b[k])
	}
}
