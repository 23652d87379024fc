package graph

import (
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph/internal/bridge"
	"github.com/gradfit/gradfit/internal/ir"
)

// Gradient returns the derivative of a scalar in each of wrt, in that one's shape.
// The results are expressions like any other, and can be differentiated again.
//
// In the chain rule zero times anything is zero. So the branch that [Where] does not take,
// or 0 raised to a fitted power, puts no NaN in a gradient.
func Gradient(loss Expr, wrt ...Expr) []Expr {
	if loss.rank() > 0 {
		loss = Invalid(fmt.Errorf("graph: gradient: the loss has shape %v; it must be a scalar", loss.shape()))
	}
	return Pullback(loss, Const(1), wrt...)
}

// Pullback returns the gradient of Σ seed × output, with seed held constant: a vector-Jacobian product.
func Pullback(output, seed Expr, wrt ...Expr) []Expr {
	return pullbacks([]Expr{output}, []Expr{Broadcast(seed, output)}, wrt)
}

// pullbacks adds up the pullbacks of several outputs, in one pass. Each seed has its output's shape.
func pullbacks(outputs, seeds, wrt []Expr) []Expr {
	var adjoints []*ir.Node
	err := refuse(nil, slices.Concat(outputs, seeds, wrt)...).Err()
	if err == nil {
		adjoints, err = bridge.Backpropagate(nodes(outputs), nodes(seeds), nodes(wrt), derivative)
	}
	gradients := make([]Expr, len(wrt))
	for i := range gradients {
		switch {
		case err != nil:
			gradients[i] = Invalid(err)
		case adjoints[i] == nil:
			gradients[i] = zerosLike(wrt[i])
		default:
			gradients[i] = wrap(adjoints[i])
		}
	}
	return gradients
}

// Pushforward returns how output changes when each of wrt moves by its tangent: a Jacobian-vector product.
func Pushforward(output Expr, wrt, tangents []Expr) Expr {
	if len(wrt) != len(tangents) {
		return Invalid(fmt.Errorf("graph: pushforward: %d tangents for %d variables", len(tangents), len(wrt)))
	}
	// A pullback is linear in its seed, so differentiating it in the seed transposes it.
	seed, moved := Constant(zerosLike(output)), Const(0)
	for i, gradient := range Pullback(output, seed, wrt...) {
		moved = moved.Add(Sum(chain(gradient, Broadcast(tangents[i], wrt[i]))))
	}
	return Gradient(moved, seed)[0]
}

// Partials returns the derivative of output in each element of wrt, in order. Each has output's shape.
func Partials(output Expr, wrt ...Expr) []Expr {
	tangents := make([]Expr, len(wrt))
	still := make([]Assignment, len(wrt))
	for i, variable := range wrt {
		tangents[i] = Array{variable.Shape(), make([]float64, variable.shape().Size())}.Expr()
		still[i] = tangents[i].To(zerosLike(variable))
	}
	change := Pushforward(output, wrt, tangents)
	var partials []Expr
	for i, variable := range wrt {
		for k := range variable.shape().Size() {
			unit := Const(1)
			if variable.rank() > 0 {
				array := Array{variable.Shape(), make([]float64, variable.shape().Size())}
				array.Data[k] = 1
				unit = array.Expr()
			}
			partials = append(partials, Substitute(change, append(still, tangents[i].To(unit))...))
		}
	}
	return partials
}

// Jacobian returns a matrix with a row for each element of output, and a column for each element of wrt.
func Jacobian(output Expr, wrt ...Expr) Expr { return Columns(Partials(output.Flatten(), wrt...)...) }

// Hessian returns the second derivatives of a scalar, with a row and a column for each element of wrt.
func Hessian(loss Expr, wrt ...Expr) Expr {
	gradients := Gradient(loss, wrt...)
	for i, gradient := range gradients {
		gradients[i] = gradient.Flatten()
	}
	return Jacobian(Concat(gradients...), wrt...)
}
