package family

import (
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
)

// A Link takes the mean of y to a scale without bounds, which is the one that a loss is given.
type Link string

// The links.
const (
	Identity Link = ""
	Log      Link = "log"
	Logit    Link = "logit"
)

// Linear takes a mean to the link's scale.
func (k Link) Linear(mean graph.Expr) graph.Expr {
	switch k {
	case Log:
		return graph.Log(mean)
	case Logit:
		return graph.Log(mean).Sub(graph.Log1p(mean.Neg()))
	}
	return mean
}

// Mean is the inverse of [Link.Linear].
func (k Link) Mean(linear graph.Expr) graph.Expr {
	switch k {
	case Log:
		return graph.Exp(linear)
	case Logit:
		return graph.Sigmoid(linear)
	}
	return linear
}

// MeanAt is [Link.Mean] of a number.
func (k Link) MeanAt(linear float64) float64 {
	switch k {
	case Log:
		return math.Exp(linear)
	case Logit:
		return 1 / (1 + math.Exp(-linear))
	}
	return linear
}

// Build builds a formula for the mean on the link's scale. One that ends by undoing the link, as
// sigmoid(a + b*x) does, is unwrapped, so that it cannot round to 0 or 1.
func (k Link) Build(mean *formula.Node, scope formula.Scope) (graph.Expr, error) {
	inverse := map[Link]string{Log: "exp", Logit: "sigmoid"}[k]
	if mean.Kind == formula.Call && mean.Name == inverse && len(mean.Args) == 1 {
		return mean.Args[0].Expr(scope)
	}
	e, err := mean.Expr(scope)
	return k.Linear(e), err
}
