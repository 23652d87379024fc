package loss

import (
	"math"

	"github.com/gradfit/gradfit/graph"
)

// L1 is Σ |x|, the lasso penalty, which sets small entries to 0.
func L1(x graph.Expr) graph.Expr { return graph.Sum(graph.Abs(x)) }

// L2 is Σ x², the ridge penalty.
func L2(x graph.Expr) graph.Expr { return graph.Sum(graph.Square(x)) }

// SlopePenalty is Σ max(0, slope) over the segments that join the heights at the knots.
// It is 0 for a curve that never rises; negate the heights for one that should never fall.
func SlopePenalty(knots, heights graph.Expr) graph.Expr {
	return graph.Sum(graph.Max(graph.Const(0), graph.Slopes(knots, heights)))
}

// NormalPrior is the negative log density of x's entries under a normal distribution.
// Adding a prior to a likelihood makes the fit the posterior's mode, in x as it is written.
func NormalPrior[T, U Setting](x graph.Expr, mean T, sd U) graph.Expr {
	return Gaussian(expr(mean), x, sd)
}

// LogNormalPrior is the prior under which log x is normal, with mean mu and standard deviation sigma.
func LogNormalPrior[T, U Setting](x graph.Expr, mu T, sigma U) graph.Expr {
	return NormalPrior(graph.Log(x), mu, sigma).Add(graph.Sum(graph.Log(x)))
}

// StudentTPrior is a prior with heavy tails; with a df of 1 it is Cauchy's.
func StudentTPrior[T, U, V Setting](x graph.Expr, location T, scale U, df V) graph.Expr {
	return StudentT(expr(location), x, scale, df)
}

// LaplacePrior is the prior whose density falls as exp(-|x - location|/scale).
func LaplacePrior[T, U Setting](x graph.Expr, location T, scale U) graph.Expr {
	s := positive("the Laplace prior's scale", scale)
	return graph.Sum(graph.Abs(x.Sub(expr(location))).Div(s).Add(graph.Log(s).Plus(math.Ln2)))
}

// GammaPrior is a prior for positive x, with mean shape/rate; with a shape of 1 it is the exponential.
func GammaPrior[T, U Setting](x graph.Expr, shape T, rate U) graph.Expr {
	a, b := positive("the gamma prior's shape", shape), positive("the gamma prior's rate", rate)
	logDensity := times(a.Plus(-1), graph.Log(x)).Sub(b.Mul(x)).Add(a.Mul(graph.Log(b)).Sub(graph.Lgamma(a)))
	return graph.Sum(logDensity).Neg()
}

// BetaPrior is a prior for x between 0 and 1, with mean alpha/(alpha + beta).
func BetaPrior[T, U Setting](x graph.Expr, alpha T, beta U) graph.Expr {
	a, b := positive("the beta prior's alpha", alpha), positive("the beta prior's beta", beta)
	logBeta := graph.Lgamma(a).Add(graph.Lgamma(b)).Sub(graph.Lgamma(a.Add(b)))
	return graph.Sum(logBeta.Sub(times(a.Plus(-1), graph.Log(x))).Sub(times(b.Plus(-1), graph.Log1p(x.Neg()))))
}
