package loss

import (
	"math"

	"github.com/gradfit/gradfit/graph"
)

// GaussianProcess is the negative log marginal likelihood of y at the rows of x, under a Gaussian
// process of mean zero and covariance k. The noise is a variance, one number or one for each row.
// For another mean, subtract it from y.
func GaussianProcess[T Setting](k Kernel, x, y graph.Expr, noise T) graph.Expr {
	covariance := graph.AddDiagonal(k.Matrix(x, x), expr(noise))
	misfit := graph.QuadForm(covariance, y.Flatten())
	return misfit.Add(graph.LogDet(covariance)).Add(y.Count().Times(math.Log(2 * math.Pi))).Times(0.5)
}
