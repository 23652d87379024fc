package inference

import (
	"sync"

	"github.com/gradfit/gradfit/graph"
)

// A Linear is a linear map that is compiled once, on first use, and is then bound to any data.
type Linear struct {
	program   func() (*graph.Program, error)
	arguments []graph.Expr
	outputs   int
}

// newLinear compiles what image makes of some arrays, which have the shapes of like.
func newLinear(like []graph.Expr, outputs int, image func(arguments []graph.Expr) []graph.Expr) Linear {
	arguments := make([]graph.Expr, len(like))
	for i, e := range like {
		arguments[i] = graph.Array{Shape: e.Shape(), Data: make([]float64, e.Shape().Size())}.Expr()
	}
	return Linear{sync.OnceValues(func() (*graph.Program, error) { return graph.Compile(arguments, image(arguments)...) }), arguments, outputs}
}

// Bind gives the map at some data and values of the parameters.
func (l Linear) Bind(with []graph.Assignment) (Product, error) {
	times, _, err := l.Movable(with)
	return times, err
}

// Movable is Bind with a way to change some of the assignments, which keeps the buffers.
func (l Linear) Movable(with []graph.Assignment) (_ Product, set func(...graph.Assignment) error, _ error) {
	program, err := l.program()
	if err != nil {
		return nil, nil, err
	}
	binding, err := program.Bind(with...)
	var image []float64
	return func(v []float64) (_ []float64, err error) {
		image, err = image[:0], binding.Run(v)
		for i := 0; i < l.outputs && err == nil; i++ {
			image = append(image, binding.Output(i).Data...)
		}
		return image, err
	}, binding.Set, err
}

// Hessian multiplies by the second derivatives of a loss (Pearlmutter's method).
func Hessian(loss graph.Expr, params []graph.Expr) Linear {
	return HessianOf(func() []graph.Expr { return graph.Gradient(loss, params...) }, params)
}

// HessianOf is like Hessian, for a caller that keeps the loss's gradient.
func HessianOf(gradient func() []graph.Expr, params []graph.Expr) Linear {
	return newLinear(params, len(params), func(tangents []graph.Expr) []graph.Expr {
		slope := graph.Const(0)
		for i, part := range gradient() {
			slope = slope.Add(graph.Sum(part.Mul(tangents[i])))
		}
		return graph.Gradient(slope, params...)
	})
}

// GaussNewton multiplies by the sum of Jᵀ·diag(weight)·J over some terms, where J is a term's Jacobian.
func GaussNewton(terms, weights, params []graph.Expr) Linear {
	return newLinear(params, len(params), func(tangents []graph.Expr) []graph.Expr {
		sum := graph.Const(0)
		for k, term := range terms {
			sum = sum.Add(graph.Sum(graph.Constant(weights[k].Mul(graph.Pushforward(term, params, tangents))).Mul(term)))
		}
		return graph.Gradient(sum, params...)
	})
}
