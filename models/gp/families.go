package gp

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/starts"
	"github.com/gradfit/gradfit/optim"
)

// Likelihood names the distribution of y about the function.
type Likelihood string

// All but Gaussian are fitted by the Laplace approximation, under any solver.
const (
	Gaussian  Likelihood = ""
	Bernoulli Likelihood = "bernoulli" // y is 0 or 1, or a share whose weight is its trials. The function is the log odds.
	Poisson   Likelihood = "poisson"   // y is a count. The function is the logarithm of its mean.
	StudentT  Likelihood = "student_t" // The noise has heavy tails, so outliers count for little.
)

// A distribution is what a Gaussian process needs of a family, besides its row in the shared table.
type distribution struct {
	name string
	// first is where the search for the mode starts, as in R's glm.
	first func(y float64) float64
	// level is the least variance of the function that the search centres on. A link gives it a natural scale.
	level float64
}

var distributions = map[Likelihood]distribution{
	Gaussian:  {"gaussian", func(y float64) float64 { return y }, 0},
	StudentT:  {"student_t", func(y float64) float64 { return y }, 0},
	Bernoulli: {"logistic", func(y float64) float64 { return math.Log((y + 0.5) / (1.5 - y)) }, 4},
	Poisson:   {"poisson", func(y float64) float64 { return math.Log(y + 0.5) }, 0.1},
}

func (l Likelihood) family() family.Loss {
	f, _ := family.Named(distributions[l].name)
	return f
}

// hasNoise holds where y is the function plus noise.
func (l Likelihood) hasNoise() bool { return l.family().Link == family.Identity }

// lossOf is the negative log likelihood of the rows, summed, each so many times, given the function at them.
// Under StudentT the noise is the square of the scale.
func (l Likelihood) lossOf(function graph.Expr, r rows, noise graph.Expr, df float64, counts graph.Expr) graph.Expr {
	f, weights := l.family(), graph.Expr{}
	if r.givenWeights != nil {
		weights = graph.Vector(r.givenWeights)
	}
	if l.hasNoise() {
		f.Scale, f.DF = graph.Sqrt(noise), graph.Const(df)
	}
	return f.Of(function, graph.Vector(r.observed), weights, counts)
}

// checkLikelihood takes y on the rows that have any weight.
func (m Model) checkLikelihood(r rows) error {
	if _, known := distributions[m.Likelihood]; !known {
		return fmt.Errorf("gp: unknown likelihood %q", m.Likelihood)
	}
	switch row, needs := m.Likelihood.family().Outside(r.observed, nil); {
	case row >= 0:
		return fmt.Errorf("gp: y is %g in row %d; the %s likelihood needs %s", r.observed[row], r.index[row]+1, m.Likelihood, needs)
	case !m.Likelihood.hasNoise() && !m.Noise.IsZero():
		return fmt.Errorf("gp: the %s likelihood has no noise; for more spread than it allows, add a kernel of short lengthscale, or group by the row", m.Likelihood)
	case m.DegreesOfFreedom != 0 && m.Likelihood != StudentT:
		return errors.New("gp: degrees of freedom belong to the student_t likelihood")
	case m.DegreesOfFreedom != 0 && !(m.DegreesOfFreedom > 2 && vec.Finite(m.DegreesOfFreedom)):
		return fmt.Errorf("gp: the degrees of freedom are %g; they must be finite, and above 2 for the noise to have a variance", m.DegreesOfFreedom)
	}
	return nil
}

// normalNodes are those of the trapezoid rule under a standard normal density, which for smooth integrands
// is as good as Gauss's. The weights sum to 1.
func normalNodes() (nodes, weights []float64) {
	const count, reach = 97, 6
	nodes = floats.Span(make([]float64, count), -reach, reach)
	for _, z := range nodes {
		weights = append(weights, distuv.UnitNormal.Prob(z))
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return nodes, weights
}

// response is the mean of y, where the function has the given means and deviations.
func (l Likelihood) response(mean, sd graph.Expr) graph.Expr {
	switch link := l.family().Link; link {
	case family.Identity:
		return mean
	case family.Log:
		return graph.Exp(mean.Add(graph.Square(sd).Times(0.5)))
	default:
		nodes, weights := normalNodes()
		means := link.Mean(graph.DotProducts(sd, graph.Vector(nodes)).Add(mean.AsColumn()))
		return graph.Min(graph.RowSums(means.Mul(graph.Vector(weights))), graph.Const(1))
	}
}

// mistakesDispersion holds if the only term of a kernel for counts has become noise.
func (t task) mistakesDispersion(fit *optim.Result) bool {
	const fewGaps = 3
	return t.Likelihood == Poisson && len(t.forms) == 1 && fit.Status == optim.Converged && slices.ContainsFunc(t.unknowns, func(u starts.Unknown) bool {
		return u.Argument == covariance.Lengthscale && u.Family != "periodic" && !u.IsVector && fit.Scalar(u.Param) < fewGaps*u.Spans[0].Low
	})
}
