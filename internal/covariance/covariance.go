// Package covariance defines the kernels that package kernel makes public, and what the models need
// besides: their arguments as slots to fill, their state-space forms, and their form as plain data.
package covariance

import (
	"errors"
	"slices"

	"github.com/gradfit/gradfit/graph"
)

// Kernel is a covariance function.
type Kernel interface {
	// Matrix returns the kernel between each row of a and each row of b. A vector is a set of
	// points with one column.
	Matrix(a, b graph.Expr) graph.Expr
}

// Func is a kernel of the caller's own. Any parameters in it are trained with the model's.
type Func func(a, b graph.Expr) graph.Expr

// Matrix calls f.
func (f Func) Matrix(a, b graph.Expr) graph.Expr { return f(a, b) }

// Sum adds kernels: the covariance of a sum of independent functions.
func Sum(terms ...Kernel) Kernel {
	var flat sum
	for _, k := range terms {
		flat = append(flat, Terms(k)...)
	}
	return flat
}

// Product multiplies kernels. Only the first factor needs a variance.
func Product(factors ...Kernel) Kernel { return product(slices.Clone(factors)) }

// Terms lists the kernels that k adds up: k alone if it is no [Sum].
func Terms(k Kernel) []Kernel {
	if terms, ok := k.(sum); ok {
		return slices.Clone(terms)
	}
	return []Kernel{k}
}

type (
	sum     []Kernel
	product []Kernel
)

func (s sum) Matrix(a, b graph.Expr) graph.Expr     { return fold(s, a, b, graph.Expr.Add) }
func (p product) Matrix(a, b graph.Expr) graph.Expr { return fold(p, a, b, graph.Expr.Mul) }

func fold(parts []Kernel, a, b graph.Expr, combine func(x, y graph.Expr) graph.Expr) graph.Expr {
	if len(parts) == 0 || slices.Contains(parts, nil) {
		return graph.Invalid(errors.New("kernel: a sum or product is empty or holds nil"))
	}
	result := parts[0].Matrix(a, b)
	for _, k := range parts[1:] {
		result = combine(result, k.Matrix(a, b))
	}
	return result
}

// rewrite replaces each kernel in k that is no sum or product, in order. It tells f
// whether that kernel lies in a product's second factor or a later one.
func rewrite(k Kernel, laterFactor bool, f func(k Kernel, laterFactor bool) Kernel) Kernel {
	switch k := k.(type) {
	case sum:
		terms := make(sum, len(k))
		for i := range k {
			terms[i] = rewrite(k[i], laterFactor, f)
		}
		return terms
	case product:
		factors := make(product, len(k))
		for i := range k {
			factors[i] = rewrite(k[i], laterFactor || i > 0, f)
		}
		return factors
	}
	return f(k, laterFactor)
}

// leaves lists the kernels in k that are no sum or product.
func leaves(k Kernel) (found []Kernel) {
	rewrite(k, false, func(k Kernel, _ bool) Kernel {
		found = append(found, k)
		return k
	})
	return found
}
