package kalman

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/simd"
)

// smoothKernel fills a row of out with the means given each column, and the last with the variance.
func (s *system) smoothKernel() graph.Kernel {
	var table graph.Array
	b := s.newBackward(s.size+2, func(t *tape) { t.predict(table) })
	return func(out graph.Array, in []graph.Array) error {
		table = out
		b.run(in)
		return nil
	}
}

// predict uses u, the covariance of the state with the wanted sum given the earlier rows.
// An unobserved row explains nothing, so D and F after it are those before it, moved.
func (t *tape) predict(table graph.Array) {
	u, sum, nu := t.work[:t.size], &t.work[t.size], &t.work[t.size+1]
	after := func(of *track) []float64 { return of[1 : t.rows+1] }
	for p, b := range t.blocks {
		if u[p] = (track{}); slices.Contains(t.wanted, b.from) {
			u[p] = *t.g[p]
		}
		for _, h := range t.wanted {
			simd.Sub(u[p][:t.rows], u[p][:t.rows], after(&t.d[t.upper(p, h)]))
		}
	}
	for j := range t.width {
		t.contract(sum, t.r[j*t.size:], 1, u)
		for _, h := range t.wanted {
			simd.Add(sum[:t.rows], sum[:t.rows], after(&t.f[j*t.size+h]))
		}
		copy(table.Row(j)[t.first:], sum[:t.rows])
	}
	clear(sum[:])
	for p := range u {
		clear(nu[:])
		for q := range u {
			t.addProduct(nu, &t.n[t.upper(p, q)], &u[q])
		}
		t.addProduct(sum, nu, &u[p])
	}
	for _, h := range t.wanted {
		t.addScaled(sum, -1, &u[h])
	}
	variance := table.Row(t.width)[t.first:][:t.rows]
	simd.Neg(variance, sum[:t.rows])
	t.maskRounding(variance, u)
}

// maskRounding sets NaN where the later rows explain nearly all that the earlier ones left. Rounding in N
// is then magnified by u², past the few roundings of the prior variance that any method leaves.
func (t *tape) maskRounding(variance []float64, u []track) {
	const epsilon, mostShrinkage = 0x1p-52, 1e3
	for i := range variance {
		left, prior := 0.0, 0.0
		for _, h := range t.observed {
			left += math.Abs(u[h][i])
		}
		for _, h := range t.wanted {
			prior += t.g[h][i]
		}
		if size := math.Abs(variance[i]) + epsilon*prior; left > mostShrinkage*size && left*left > mostShrinkage*size*prior {
			variance[i] = math.NaN()
		}
	}
}
