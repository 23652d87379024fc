// Package peak finds standard errors and profile intervals at the maximum of a likelihood, from a few of its gradients.
//
// Package optim does the same from second derivatives, which most solvers of a Gaussian process lack, and by whole refits,
// which would take many times as long as the fit.
package peak

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/internal/vec"
)

// A Loss is a negative log likelihood and its gradient, after a step from the estimate. It is NaN where it is undefined.
type Loss func(step []float64) (value float64, gradient []float64)

// An Axis is one coordinate of the steps.
type Axis struct {
	IsLogarithm bool    // Its natural unit is then 1.
	Size        float64 // Of its value, otherwise.
}

// A Peak is a loss with its curvature at the minimum.
type Peak struct {
	loss       Loss
	lowest     float64
	units      []float64
	covariance *mat.Dense // Nil if the curvature is not finite.
}

// A flat direction counts as a deviation of 10 units. A coordinate with half that is undetermined.
const flat, undetermined = 10.0, 5.0

// Measure takes about one gradient for each axis, and calls advance as each is done.
func Measure(loss Loss, axes []Axis, advance func()) *Peak {
	// An axis that is no logarithm has no natural unit, so it takes many times the error that it would have alone.
	const aloneUnits = 100
	n := len(axes)
	p := &Peak{loss: loss, units: slices.Repeat([]float64{1}, n)}
	hessian := p.differences(axes, advance)
	for i, axis := range axes {
		if !axis.IsLogarithm && hessian.At(i, i) > 0 {
			p.units[i] = aloneUnits / math.Sqrt(hessian.At(i, i))
		}
	}
	scaled := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i + 1 {
			scaled.SetSym(i, j, (hessian.At(i, j)+hessian.At(j, i))/2*p.units[i]*p.units[j])
		}
	}
	var eigen mat.EigenSym
	if !vec.Finite(mat.Sum(scaled)) || !eigen.Factorize(scaled, true) {
		return p
	}
	var factor mat.Dense
	factor.Apply(func(i, k int, v float64) float64 {
		return p.units[i] * v / math.Sqrt(max(eigen.RawValues()[k], 1/(flat*flat)))
	}, eigen.RawQ())
	p.covariance = new(mat.Dense)
	p.covariance.Mul(&factor, factor.T())
	return p
}

// differences gives the Hessian.
func (p *Peak) differences(axes []Axis, advance func()) *mat.Dense {
	// A step is small beside any peak but a period's, and is shortened if it climbs more than so many nats.
	const firstStep, mostRise = 1e-3, 1e-3
	var here []float64
	p.lowest, here = p.loss(make([]float64, len(axes)))
	hessian := mat.NewDense(len(axes), len(axes), nil)
	for i, axis := range axes {
		step := make([]float64, len(axes))
		if step[i] = firstStep; !axis.IsLogarithm {
			step[i] *= cmp.Or(axis.Size, 1)
		}
		_, there := p.loss(step)
		if rise := math.Abs(there[i]-here[i]) * step[i] / 2; rise > 100*mostRise {
			step[i] *= math.Sqrt(mostRise / rise)
			_, there = p.loss(step)
		}
		floats.Sub(there, here)
		hessian.SetRow(i, floats.ScaleTo(there, 1/step[i], there))
		advance()
	}
	return hessian
}

// StdError is NaN along an axis that the likelihood does not determine.
func (p *Peak) StdError(i int) float64 {
	if p.covariance == nil || math.Sqrt(p.covariance.At(i, i)) >= undetermined*p.units[i] {
		return math.NaN()
	}
	return math.Sqrt(p.covariance.At(i, i))
}
