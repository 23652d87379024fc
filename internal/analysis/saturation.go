package analysis

import (
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// A Limit is a kind of quantity that a model can only approach.
type Limit int

// The limits.
const (
	NoLimit     Limit = iota
	Rate              // An exponential, which never reaches 0.
	Probability       // A sigmoid or a softmax, which never reaches 0 or 1.
)

// Saturation says what in a likelihood may level off as its parameters grow. It serves only to word a message.
func Saturation(loss graph.Expr) Limit {
	if SumOfSquares(loss) != nil {
		return NoLimit
	}
	limit := NoLimit
	for n := range Varying(loss) {
		switch name := n.Name(); {
		case n.Kind == ir.Leaf:
		case slices.Contains([]string{"sigmoid", "softplus", "largest", "erf", "erfc"}, name) || strings.Contains(name, "cdf"):
			return Probability
		case name == "exp":
			limit = Rate
		}
	}
	return limit
}
