package ode

import (
	"math"
	"math/cmplx"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"
)

const (
	stages = 7                // for order 13
	modes  = (stages + 1) / 2 // one real eigenvalue, and one of each conjugate pair
)

// tableau describes a collocation method by the derivatives of its polynomial, which is 0 at
// the start of a unit step and has given increments at the nodes.
type tableau struct {
	nodes       [stages]float64
	derivative  [stages][stages]float64    // at each node; the inverse of Butcher's matrix
	startSlope  [stages]float64            // at the start
	eigenvalues [modes]complex128          // of derivative, the real one first
	toModes     [2 * modes][stages]float64 // the real and the imaginary part of each mode
	fromModes   [stages][stages]float64    // from the same, less the first mode's imaginary part
}

var radau = sync.OnceValue(func() *tableau {
	t := &tableau{nodes: radauNodes()}
	points := append([]float64{0}, t.nodes[:]...)
	matrix := mat.NewDense(stages, stages, nil)
	for j := range stages {
		t.startSlope[j] = lagrangeSlope(points, j+1, 0)
		for i := range stages {
			t.derivative[i][j] = lagrangeSlope(points, j+1, i+1)
			matrix.Set(i, j, t.derivative[i][j])
		}
	}
	t.diagonalise(matrix)
	return t
})

// radauNodes are the zeros of Pₛ - Pₛ₋₁ in Legendre polynomials on (0, 1], by the Golub-Welsch method.
func radauNodes() (nodes [stages]float64) {
	jacobi := mat.NewSymDense(stages, nil)
	for k := 1; k < stages; k++ {
		jacobi.SetSym(k-1, k, float64(k)/math.Sqrt(float64(4*k*k-1)))
	}
	jacobi.SetSym(stages-1, stages-1, stages/(2*stages-1.0))
	var eigen mat.EigenSym
	eigen.Factorize(jacobi, false)
	for i, x := range eigen.Values(nil) {
		nodes[i] = (x + 1) / 2
	}
	nodes[stages-1] = 1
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
			t.toModes[2*k][j], t.toModes[2*k+1][j] = real(to), imag(to)
			if k == 0 {
				t.fromModes[j][0] = real(from)
			} else { // a mode and its conjugate add up to twice the real part
				t.fromModes[j][2*k-1], t.fromModes[j][2*k] = 2*real(from), -2*imag(from)
			}
		}
	}
}
