// Package loss has common losses, likelihoods, penalties and priors.
//
// Each is an ordinary [graph.Expr] that holds one number, so they add, scale and nest:
//
//	total := loss.Huber(curve, y, 1.345).Add(loss.L2(coefficients).Times(0.1))
//
// A loss is summed over the rows, not averaged. Weights are optional, and multiply each row's
// share. Likelihoods and priors are negative logs with all their constants, so fits of different
// families can be compared.
//
// A setting out of range, like a shape that does not fit, is an error that travels with the expression.
package loss

import (
	"fmt"
	"math"

	"github.com/gradfit/gradfit/graph"
)

// Setting is a plain number, or an expression for a setting that is learned or differs by row.
type Setting interface{ int | float64 | graph.Expr }

func expr[T Setting](setting T) graph.Expr {
	switch value := any(setting).(type) {
	case int:
		return graph.Const(float64(value))
	case float64:
		return graph.Const(value)
	}
	return any(setting).(graph.Expr)
}

// positive reads a setting that must be above 0. Only a plain number can be checked ahead of a fit.
func positive[T Setting](name string, setting T) graph.Expr {
	switch value := any(setting).(type) {
	case int:
		return positive(name, float64(value))
	case float64:
		if !(value > 0) || math.IsInf(value, 1) {
			return graph.Invalid(fmt.Errorf("loss: %s is %g; it must be finite and above 0", name, value))
		}
	}
	return expr(setting)
}

// total sums the rows' shares, each times its weights. A zero Expr is no weight.
func total(shares graph.Expr, weights []graph.Expr) graph.Expr {
	for _, weight := range weights {
		if !weight.IsZero() {
			shares = byRow(weight, shares).Mul(shares)
		}
	}
	return graph.Sum(shares)
}

// times is factor·x, but 0 where factor is 0, whatever x is.
func times(factor, x graph.Expr) graph.Expr {
	return graph.Where(factor, factor.Mul(x), graph.Const(0))
}

// byRow lines a vector up with the rows of a matrix. Broadcasting would line it up with the
// columns, and so make an n×n table of an n×1 prediction and n observations.
func byRow(e, other graph.Expr) graph.Expr {
	if len(e.Shape()) == 1 && len(other.Shape()) == 2 {
		return e.AsColumn()
	}
	return e
}

// aligned lines predictions and observations up row by row.
func aligned(predicted, observed graph.Expr) (_, _ graph.Expr) {
	return byRow(predicted, observed), byRow(observed, predicted)
}

func residuals(predicted, observed graph.Expr) graph.Expr {
	predicted, observed = aligned(predicted, observed)
	return observed.Sub(predicted)
}
