package sparse

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// The matrices run from diagonal to full, so that all three of sparse, dense and both are met.
func TestAgainstDenseAlgebra(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for trial := range 60 {
		n := 1 + random.IntN(120)
		a, edges := mat.NewSymDense(n, nil), [][2]int32{}
		for i := range n {
			a.SetSym(i, i, 1)
		}
		for range n * trial / 20 {
			i, j, w := random.IntN(n), random.IntN(n), random.Float64()
			v := mat.NewVecDense(n, nil)
			v.SetVec(i, 1)
			v.SetVec(j, -2)
			a.SymRankOne(a, w, v)
			edges = append(edges, [2]int32{int32(i), int32(j)})
		}
		p, err := NewPattern(n, func(yield func(i, j int32) bool) {
			for _, e := range edges {
				yield(e[0], e[1])
			}
		})
		if err != nil {
			t.Fatal(err)
		}
		values := make([]float64, p.Size())
		each := func(visit func(i, j, place int)) {
			for i := range n {
				for j := range i + 1 {
					if place := p.Place(int32(i), int32(j)); place >= 0 {
						visit(i, j, place)
					}
				}
			}
		}
		each(func(i, j, place int) { values[place] = a.At(i, j) })
		var want mat.Cholesky
		var inverse mat.SymDense
		if !want.Factorize(a) || want.InverseTo(&inverse) != nil || !p.Cholesky(values) {
			t.Fatal("no factor")
		}
		x := make([]float64, n)
		x[n/2] = 1
		if p.Solve(values, x); !floats.EqualApprox(x, mat.Row(nil, n/2, &inverse), 1e-12) || math.Abs(p.LogDet(values)-want.LogDet()) > 1e-10 {
			t.Errorf("trial %d: the solution or the determinant is wrong", trial)
		}
		p.Invert(values, slices.Clone(values))
		each(func(i, j, place int) {
			if math.Abs(values[place]-inverse.At(i, j)) > 1e-12 {
				t.Fatalf("trial %d: the inverse has %g at %d, %d, want %g", trial, values[place], i, j, inverse.At(i, j))
			}
		})
		if clear(values); p.Cholesky(values) {
			t.Error("a zero matrix has a factor")
		}
	}
}
