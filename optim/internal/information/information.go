// Package information finds the curvature of a loss at a minimum, and inverts it.
package information

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/inference"
	"github.com/gradfit/gradfit/optim/internal/curvature"
	"github.com/gradfit/gradfit/optim/internal/laplace"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

const (
	// mostDense bounds the entries that belong to no level, whose cost is cubic.
	mostDense = 1000
	// fewLevels is the most entries with levels that are still quicker to treat like any others.
	fewLevels = 32
)

// Layout is that of the problem's levels, if it has enough of them to be worth their structure.
func Layout(p *objective.Problem) inference.Layout {
	layout, _ := objective.Cached(p, "layout", func() (inference.Layout, error) {
		if layout := inference.LayoutOf(p.Loss, p.Leaves); layout.Entries() > fewLevels {
			return layout, nil
		}
		return inference.Layout{}, nil
	})
	return layout
}

// Hessian multiplies by the second derivatives of the problem's loss.
func Hessian(p *objective.Problem) inference.Linear {
	hessian, _ := objective.Cached(p, "hessian", func() (inference.Linear, error) { return inference.HessianOf(p.Gradient, p.Leaves), nil })
	return hessian
}

// A Site is a minimum: the start of its Objective.
type Site struct {
	*objective.Objective
	Active      []graph.Expr // The constraints that hold it there.
	Multipliers []float64    // Of their entries.
	Measured    [][]float64  // The Hessian in the coordinates, if the fit has taken its differences already.
}

// layout is the problem's, unless constraints tie its levels together.
func (o Site) layout() inference.Layout {
	if o.Active != nil || o.Resized() {
		return inference.Layout{}
	}
	return Layout(o.Problem)
}

// arrow finds a matrix in the site's layout, or in full if it does not have that.
func arrow(o Site, times inference.Product) (*inference.Arrow, error) {
	entries := len(o.Entries)
	if layout := o.layout(); layout.Levels > 0 && entries-layout.Entries() <= mostDense {
		a, err := inference.NewArrow(times, layout, entries)
		if err != nil {
			return nil, err
		}
		if matches, err := a.Matches(times); matches || err != nil {
			return a, err
		}
	}
	if entries > mostDense {
		return nil, fmt.Errorf("optim: standard errors can be had for %d parameters, or more if they are gathered by level and no constraint is active, and not for %d", mostDense, entries)
	}
	return inference.NewArrow(times, inference.Layout{}, entries)
}

// minimum describes o's start. The gradient is in the parameters' values, and is divided by dispersion.
func minimum(o Site, gradient []float64, dispersion float64) (m inference.Minimum, err error) {
	for k, param := range o.Params {
		declared := o.Problem.Params[k].Start.Data
		for i, value := range param.Start.Data {
			m.Entries = append(m.Entries, inference.Entry{
				Value: value, Start: declared[min(i, len(declared)-1)], Slope: gradient[len(m.Entries)] / dispersion,
				OnBound: value <= param.Lower || value >= param.Upper, Positive: param.Positive,
			})
		}
	}
	if o.Active != nil {
		m.Constraints, err = inference.NewFunction(graph.Concat(o.Active...), o.Problem.Leaves).At(o.With).Gradients(len(o.Multipliers))
	}
	return m, err
}

// lagrangian turns a product with the loss's Hessian into one with the Lagrangian's.
func lagrangian(o Site, times inference.Product) (inference.Product, error) {
	if o.Active == nil {
		return times, nil
	}
	bend, err := inference.Hessian(graph.Dot(graph.Vector(o.Multipliers), graph.Concat(o.Active...)), o.Problem.Leaves).Bind(o.With)
	return plus(times, -1, bend), err
}

// evaluate gives o's start, and the gradient there in the parameters' values.
func evaluate(o Site) (at *objective.Point, gradient []float64, err error) {
	at = o.StartingPoint()
	if err := o.Evaluate(at); err != nil || !at.Defined() {
		return nil, nil, cmp.Or(err, errors.New("optim: the loss has no gradient at the fitted values"))
	}
	gradient = slices.Clone(at.Gradient)
	for i := range gradient {
		gradient[i] /= o.Stretch(i)
	}
	return at, gradient, nil
}

// InvertHessian gives the inverse of the observed information at o's start, and the loss there.
func InvertHessian(o Site) (_ inference.Normal, loss float64, err error) {
	at, gradient, err := evaluate(o)
	if err != nil {
		return inference.Normal{}, 0, err
	}
	var times inference.Product
	accuracy := inference.Exact
	if o.Measured == nil { // Differentiating again would cost a small fit as much as all its steps.
		times, err = Hessian(o.Problem).Bind(o.With)
	}
	if o.Measured != nil || err != nil || o.Resized() { // An op may have no second derivatives.
		accuracy = inference.Differenced
		if times, err = approximateHessian(o, at); err != nil {
			return inference.Normal{}, 0, err
		}
	}
	if times, err = lagrangian(o, times); err != nil {
		return inference.Normal{}, 0, err
	}
	m, err := minimum(o, gradient, 1)
	if err != nil {
		return inference.Normal{}, 0, err
	}
	hessian, err := arrow(o, times)
	if err != nil {
		return inference.Normal{}, 0, err
	}
	normal, err := m.FromHessian(hessian, accuracy)
	return normal, at.Loss, err
}

// approximateHessian takes differences, except of a marginal likelihood's penalty if they might straddle its kink.
func approximateHessian(o Site, at *objective.Point) (inference.Product, error) {
	a := laplace.Of(o.Problem)
	if a == nil || !o.Problem.Kinked() || o.Measured != nil {
		return differences(o, at)
	}
	exact, err := inference.Hessian(a.Penalty, o.Problem.Leaves).Bind(o.With)
	if err != nil {
		return nil, err
	}
	if o.Objective, err = o.Problem.Derive(o.Problem.Loss.Sub(a.Penalty)).Bind(o.With); err != nil {
		return nil, err
	}
	if at, _, err = evaluate(o); err != nil {
		return nil, err
	}
	smooth, err := differences(o, at)
	return plus(smooth, 1, exact), err
}

// plus multiplies by one matrix and a multiple of another.
func plus(first inference.Product, multiple float64, second inference.Product) inference.Product {
	return func(v []float64) ([]float64, error) {
		product, err := first(v)
		if err != nil {
			return nil, err
		}
		more, err := second(v)
		if err == nil {
			floats.AddScaled(product, multiple, more)
		}
		return product, err
	}
}

// differences multiplies by a finite-difference Hessian, in the parameters' values.
func differences(o Site, at *objective.Point) (_ inference.Product, err error) {
	if o.Measured == nil {
		_, err = curvature.MeasureScales(o.Objective, at)
	}
	return func(v []float64) ([]float64, error) {
		o.ValuesAt(at.X)
		direction, stretches, length := slices.Clone(v), make([]float64, len(v)), 0.0
		for i := range v {
			stretches[i] = o.Stretch(i)
			direction[i] /= stretches[i]
			length = max(length, max(direction[i], -direction[i])/o.Magnitude(at.X, i))
		}
		if o.Measured != nil {
			product := make([]float64, len(v))
			for i, row := range o.Measured {
				product[i] = floats.Dot(row, direction) / stretches[i]
			}
			return product, nil
		}
		along, err := curvature.Along(o.Objective, at, floats.ScaleTo(direction, 1/length, direction))
		if err != nil {
			return nil, err
		}
		floats.Scale(length, along.Change)
		floats.Div(along.Change, stretches)
		return along.Change, nil
	}, err
}

// first runs a program of the problem at o's start.
func first(o Site, name string, outputs func() []graph.Expr) (*graph.Binding, error) {
	binding, err := o.BindProgram(name, outputs)
	if err != nil {
		return nil, err
	}
	return binding, binding.Run(o.ValuesAt(o.StartingPoint().X))
}
