package ode

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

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
type transform = [Nodes * Nodes]float64

// row returns the numbers of the i-th state, or a row of a transform.
func row(array []float64, i int) *[Nodes]float64 { return (*[Nodes]float64)(array[i*Nodes:]) }

// mixer sets dst to origin + scale × src × t when it is run.
func mixer(dst, origin, src []float64, t *transform, weights []float64) *simd.Mixer {
	rows := make([]int, len(dst)/Nodes)
	for i := range rows {
		rows[i] = i * Nodes
	}
	return simd.NewMixer(dst, origin, src, rows, t, weights)
}

// tableau describes the collocation polynomial on a unit step. It is 0 at the start, and has given increments at the stages.
type tableau struct {
	nodes    [Nodes]float64
	integral transform // from the slopes at the stages to the increments, which is Butcher's matrix
	legendre transform // from the increments to the slope at the start, and then the Legendre coefficients
	taylor   transform // from those to the coefficients of the powers of the time since the end
	powers   transform // of the nodes

	eigenvalues        [modes]complex128 // of the inverse of integral, the real one first
	toModes, toSwapped transform         // from increments to the real and the imaginary part of each mode of their slopes, and to those in reverse
	fromModes          transform
}

var radau = sync.OnceValue(func() *tableau {
	t := &tableau{nodes: radauNodes()}
	slopes, values := mat.NewDense(stages, stages, nil), mat.NewDense(stages, stages, nil)
	for j := range stages {
		row(t.legendre[:], j+1)[0] = lagrangeSlope(t.nodes[:], j+1, 0)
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
			row(t.integral[:], j+1)[i+1], row(t.legendre[:], j+1)[i+1] = butcher.At(i, j), coefficients.At(i, j)
		}
	}
	for k := 1; k < Nodes; k++ {
		for m := 1; m <= k; m++ {
			row(t.taylor[:], k)[m] = float64(combin.Binomial(k, m) * combin.Binomial(k+m, m))
		}
		for j, node := range t.nodes {
			row(t.powers[:], k)[j] = math.Pow(node, float64(k))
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
			to, from := values[e]*cmplx.Conj(left.At(j, e))/overlap, right.At(j, e)
			if k > 0 { // a mode and its conjugate add up to twice the real part
				from *= 2
			}
			row(t.toModes[:], j+1)[2*k], row(t.toModes[:], j+1)[2*k+1] = real(to), imag(to)
			row(t.toSwapped[:], j+1)[2*k], row(t.toSwapped[:], j+1)[2*k+1] = imag(to), real(to)
			row(t.fromModes[:], 2*k)[j+1], row(t.fromModes[:], 2*k+1)[j+1] = real(from), -imag(from)
		}
	}
}
