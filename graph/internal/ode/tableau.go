package ode

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/internal/simd"
)

const (
	// Nodes counts the start of a step and its stages.
	Nodes = simd.MaxLanes

	stages = Nodes - 1 // for order 13
	middle = Nodes / 2
	modes  = Nodes / 2 // one real eigenvalue, and one of each conjugate pair
)

// A transform multiplies each state's row from the right.
type transform [Nodes * Nodes]float64

func (t *transform) row(j int) *[Nodes]float64 { return row(t[:], j) }

// leastTile is a number of rows that a product can take at once on any processor.
const leastTile = 4

func wholeTiles(rows int) int { return (rows + leastTile - 1) / leastTile * leastTile }

// apply sets dst to scale × src × t, or adds that to it.
func (t *transform) apply(dst, src []float64, scale float64, add bool) {
	p := simd.Product{Cols: Nodes, Depth: Nodes, Alpha: scale, Add: add, B: t[:], ARowStep: Nodes, AColStep: 1, BRowStep: Nodes, CRowStep: Nodes}
	for p.A, p.C = src, dst; len(p.A) > 0; p.A, p.C = p.A[p.Rows*Nodes:], p.C[p.Rows*Nodes:] {
		p.Rows = min(simd.Lanes(), len(p.A)/Nodes)
		simd.Multiply(&p)
	}
}

// tableau describes the collocation polynomial on a unit step. It is 0 at the start, and has given increments at the stages.
type tableau struct {
	nodes      [Nodes]float64
	derivative transform // from the increments to the slopes at the stages
	integral   transform // and back, which is Butcher's matrix
	legendre   transform // from the increments to the slope at the start, and then the Legendre coefficients

	eigenvalues        [modes]complex128 // of derivative, the real one first
	toModes, toSwapped transform         // to the real and the imaginary part of each mode, and to those in reverse
	fromModes          transform
}

var radau = sync.OnceValue(func() *tableau {
	t := &tableau{nodes: radauNodes()}
	slopes, values := mat.NewDense(stages, stages, nil), mat.NewDense(stages, stages, nil)
	for j := range stages {
		t.legendre.row(j + 1)[0] = lagrangeSlope(t.nodes[:], j+1, 0)
		at, start := legendreChanges(t.nodes[j+1]-1), legendreChanges(-1)
		for i := range stages {
			slopes.Set(i, j, lagrangeSlope(t.nodes[:], j+1, i+1))
			values.Set(j, i, at[i+1]-start[i+1])
		}
	}
	var butcher, coefficients mat.Dense
	if err := errors.Join(butcher.Inverse(slopes), coefficients.Inverse(values)); err != nil {
		panic(err) // both are constants
	}
	for j := range stages {
		for i := range stages {
			t.derivative.row(j + 1)[i+1], t.integral.row(j + 1)[i+1], t.legendre.row(j + 1)[i+1] = slopes.At(i, j), butcher.At(i, j), coefficients.At(i, j)
		}
	}
	t.diagonalise(slopes)
	return t
})

// legendreChanges gives how each Legendre polynomial on a unit step changes from its end to some time after.
func legendreChanges(after float64) (changes [Nodes]float64) {
	x := 1 + 2*after
	before, now := 1.0, x
	for k := 1; k < Nodes; k++ {
		changes[k] = now - 1
		before, now = now, x*now+bonnet[k]*(x*now-before)
	}
	return changes
}

// bonnet is k/(k + 1), for Bonnet's recursion.
var bonnet = [Nodes]float64{0, 1.0 / 2, 2.0 / 3, 3.0 / 4, 4.0 / 5, 5.0 / 6, 6.0 / 7, 7.0 / 8}

// radauNodes are 0 and the zeros of Pₛ - Pₛ₋₁ in Legendre polynomials on (0, 1], by the Golub-Welsch method.
func radauNodes() (nodes [Nodes]float64) {
	jacobi := mat.NewSymDense(stages, nil)
	for k := 1; k < stages; k++ {
		jacobi.SetSym(k-1, k, float64(k)/math.Sqrt(float64(4*k*k-1)))
	}
	jacobi.SetSym(stages-1, stages-1, stages/(2*stages-1.0))
	var eigen mat.EigenSym
	eigen.Factorize(jacobi, false)
	for i, x := range eigen.Values(nil) {
		nodes[i+1] = (x + 1) / 2
	}
	nodes[stages] = 1
	return nodes
}

// lagrangeSlope is the derivative, at the i-th point, of the polynomial that is 1 at the j-th and 0 at the others.
func lagrangeSlope(points []float64, j, i int) float64 {
	sum, product := 0.0, 1/(points[j]-points[i])
	for k, x := range points {
		if k != i && k != j {
			sum, product = sum+1/(points[i]-x), product*(points[i]-x)/(points[j]-x)
		}
	}
	if i == j {
		return sum
	}
	return product
}

func (t *tableau) diagonalise(matrix *mat.Dense) {
	var eigen mat.Eigen
	var right, left mat.CDense
	eigen.Factorize(matrix, mat.EigenBoth)
	eigen.VectorsTo(&right)
	eigen.LeftVectorsTo(&left)
	values := eigen.Values(nil)
	chosen := []int{slices.IndexFunc(values, func(value complex128) bool { return imag(value) == 0 })}
	for e, value := range values {
		if imag(value) > 0 {
			chosen = append(chosen, e)
		}
	}
	for k, e := range chosen {
		var overlap complex128
		for j := range stages {
			overlap += cmplx.Conj(left.At(j, e)) * right.At(j, e)
		}
		t.eigenvalues[k] = values[e]
		for j := range stages {
			to, from := cmplx.Conj(left.At(j, e))/overlap, right.At(j, e)
			if k > 0 { // a mode and its conjugate add up to twice the real part
				from *= 2
			}
			t.toModes.row(j + 1)[2*k], t.toModes.row(j + 1)[2*k+1] = real(to), imag(to)
			t.toSwapped.row(j + 1)[2*k], t.toSwapped.row(j + 1)[2*k+1] = imag(to), real(to)
			t.fromModes.row(2 * k)[j+1], t.fromModes.row(2*k + 1)[j+1] = real(from), -imag(from)
		}
	}
}
