package vecchia

import (
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/simd"
)

// condition regresses the last row of each block on the others, given the kernel over the pairs and the noise
// over the rows. The residual is the sum of the rows times the coefficients, of which the last is 1.
// A row of infinite noise gets 0.
func (l layout) condition(entries, noise graph.Expr) (coefficients, variance graph.Expr) {
	factor := op("vecchia's factorisation", l.pairs(), l.factorKernel, nil)
	regress := op("vecchia's regression", l.rows()+lanes, func() graph.Kernel { return l.regress }, nil)
	adjoint := op("vecchia's adjoint", l.pairs(), l.adjointKernel, nil)
	both := graph.WithGradient(regress.Apply(factor.Apply(entries, noise)), []graph.Expr{entries, noise},
		func(in []graph.Expr, out, g graph.Expr) []graph.Expr {
			byEntries := adjoint.Apply(factor.Apply(in...), out, g)
			return []graph.Expr{byEntries, byEntries.Slice(0, l.rows())}
		})
	return both.Slice(0, l.rows()), both.Slice(l.rows(), graph.End)
}

// factorKernel is the factorisation L·D·Lᵀ, by outer products. It leaves D on the main diagonal, and -L below.
func (l layout) factorKernel() graph.Kernel {
	column, multipliers, reciprocal, minusOne := make([]float64, l.rows()), make([]float64, l.rows()), make([]float64, lanes), []float64{-1}
	return func(out graph.Array, in []graph.Array) error {
		a, pivots := out.Data, l.diagonal(out.Data, 0)
		copy(a, in[0].Data)
		simd.Add(pivots, pivots, in[1].Data)
		for k := range int(l) - 1 {
			below := int(l) - 1 - k
			simd.Div(reciprocal, minusOne, lane(pivots, k))
			for i := range below {
				entry := lane(l.diagonal(a, i+1), k)
				copy(lane(column, i), entry)
				simd.Mul(entry, entry, reciprocal)
				copy(lane(multipliers, i), entry)
			}
			for offset := range below {
				trailing := l.diagonal(a, offset)[(k+1)*lanes:]
				simd.MulAdd(trailing, column[offset*lanes:][:len(trailing)], multipliers[:len(trailing)], trailing)
			}
		}
		// The last pivot is a variance that may be 0, or a little less by rounding.
		if slices.ContainsFunc(pivots[:l.rows()-lanes], func(pivot float64) bool { return !(pivot > 0) }) {
			return fmt.Errorf("the covariance of a row's neighbours: %w", graph.ErrNotPositiveDefinite)
		}
		return nil
	}
}

// substituteBack sets v to L⁻ᵀ·v.
func (l layout) substituteBack(factor, v []float64) {
	for i := int(l) - 1; i > 0; i-- {
		for j := range i {
			simd.MulAdd(lane(v, j), lane(l.diagonal(factor, i-j), j), lane(v, i), lane(v, j))
		}
	}
}

// substitute sets v to L⁻¹·v.
func (l layout) substitute(factor, v []float64) {
	for j := range int(l) {
		for i := j + 1; i < int(l); i++ {
			simd.MulAdd(lane(v, i), lane(l.diagonal(factor, i-j), j), lane(v, j), lane(v, i))
		}
	}
}

// regress gives the last row of L⁻¹, and then the last pivot.
func (l layout) regress(out graph.Array, in []graph.Array) error {
	last := int(l) - 1
	clear(out.Data)
	simd.Fill(lane(out.Data, last), 1)
	l.substituteBack(in[0].Data, out.Data)
	copy(lane(out.Data, last+1), lane(in[0].Data, last))
	return nil
}

// adjointKernel takes the factor, the regression and its adjoint. With coefficients u, variance d and
// the neighbours' covariance N, the adjoint of the block's covariance is (d̄·u - N⁻¹·ū)·uᵀ.
func (l layout) adjointKernel() graph.Kernel {
	w := make([]float64, l.rows())
	return func(out graph.Array, in []graph.Array) error {
		factor, u, g := in[0].Data, in[1].Data[:l.rows()], in[2].Data
		simd.Neg(w, g[:l.rows()])
		l.substitute(factor, w)
		simd.Div(w, w, l.diagonal(factor, 0))
		copy(lane(w, int(l)-1), lane(g, int(l))) // u is the last column of L⁻ᵀ.
		l.substituteBack(factor, w)
		for offset := range int(l) {
			d := l.diagonal(out.Data, offset)
			if simd.Mul(d, down.of(w, offset), across.of(u, offset)); offset > 0 {
				simd.MulAdd(d, across.of(w, offset), down.of(u, offset), d)
			}
		}
		return nil
	}
}
