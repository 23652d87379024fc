package family

import (
	"math"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// A Link takes the mean of y to a scale without bounds, which is the one that a loss is given.
type Link string

// The links.
const (
	Identity Link = ""
	Log      Link = "log"
	Logit    Link = "logit"
)

// LinkOf is the link that an expression ends by undoing: Logit for sigmoid(a + b*x), and Log for exp(a + b*x).
func LinkOf(mean graph.Expr) Link {
	if fn := ir.Ref(mean).Node().Fn; fn != nil {
		return map[string]Link{"exp": Log, "sigmoid": Logit}[fn.Name]
	}
	return Identity
}

// Linear takes a mean to the link's scale. One that ends by undoing the link is unwrapped, so that
// it cannot round to 0 or 1.
func (k Link) Linear(mean graph.Expr) graph.Expr {
	switch {
	case k == Identity:
		return mean
	case k == LinkOf(mean):
		return graph.Expr(ir.RefTo(ir.Ref(mean).Node().Args[0]))
	case k == Log:
		return graph.Log(mean)
	}
	return graph.Log(mean).Sub(graph.Log1p(mean.Neg()))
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

// Interval is mean ± half, but symmetric on the link's scale, so that it stays within the mean's range.
func (k Link) Interval(mean, half float64) (lower, upper float64) {
	linear := mean
	switch {
	case half == 0:
		return mean, mean
	case k == Log:
		linear, half = math.Log(mean), half/mean
	case k == Logit:
		linear, half = math.Log(mean/(1-mean)), half/(mean*(1-mean))
	}
	return k.MeanAt(linear - half), k.MeanAt(linear + half)
}
