package loss

import (
	"fmt"

	"github.com/gradfit/gradfit/graph"
)

// Squared is Σ r², where r is observed - predicted. Its minimum follows the mean.
func Squared(predicted, observed graph.Expr, weights ...graph.Expr) graph.Expr {
	return total(graph.Square(residuals(predicted, observed)), weights)
}

// Absolute is Σ |r|. Its minimum follows the median.
func Absolute(predicted, observed graph.Expr, weights ...graph.Expr) graph.Expr {
	return total(graph.Abs(residuals(predicted, observed)), weights)
}

// Huber sums r²/2 where |r| ≤ delta, and delta·(|r| - delta/2) beyond, which caps an outlier's pull.
// A delta of 1.345 standard deviations of the noise loses 5% of efficiency when the noise is Gaussian.
func Huber[T Setting](predicted, observed graph.Expr, delta T, weights ...graph.Expr) graph.Expr {
	r := residuals(predicted, observed)
	limit := byRow(positive("Huber's delta", delta), r)
	pull := graph.Min(graph.Max(r, limit.Neg()), limit)
	return total(pull.Mul(r.Sub(pull.Times(0.5))), weights)
}

// Cauchy is Σ scale²/2 · log(1 + (r/scale)²). A far outlier has almost no pull, but the loss is not
// convex, so it needs a fair start. A scale of 2.385 standard deviations loses 5% of efficiency.
func Cauchy[T Setting](predicted, observed graph.Expr, scale T, weights ...graph.Expr) graph.Expr {
	r := residuals(predicted, observed)
	s := byRow(positive("Cauchy's scale", scale), r)
	return total(graph.Log1p(graph.Square(r.Div(s))).Mul(graph.Square(s).Times(0.5)), weights)
}

// Quantile is Σ max(tau·r, (tau-1)·r). At its minimum a share tau of the observations lie below the prediction.
func Quantile(predicted, observed graph.Expr, tau float64, weights ...graph.Expr) graph.Expr {
	if !(tau > 0 && tau < 1) {
		return graph.Invalid(fmt.Errorf("loss: the quantile's tau is %g; it must be between 0 and 1", tau))
	}
	r := residuals(predicted, observed)
	return total(graph.Max(r.Times(tau), r.Times(tau-1)), weights)
}
