// Package mixed has the parts of a model with random effects that need no fit: the Cholesky factor of the effects'
// covariance, the degrees of freedom that their levels leave, and the variance that their errors give a prediction.
package mixed

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
)

// NearlyOne bounds a correlation, since at 1 the Cholesky factor has no slope in it.
const NearlyOne = 1 - 1e-10

// A Row is one effect's row of the Cholesky factor of its column's covariance.
type Row struct {
	Spread       graph.Expr
	Correlations []graph.Expr // Partial ones, with each earlier effect of the column.
	Plain        []graph.Expr // The correlations with those after the first.
	direction    []graph.Expr // The entries for a spread of 1, up to the diagonal.
	Entries      []graph.Expr // Those times the spread.
	Free         []graph.Expr // The same entries as parameters of their own.
	earlier      []*Row
}

// NewRow builds the entries as Lewandowski, Kurowicka and Joe do.
func NewRow(spread graph.Expr, correlations []graph.Expr, earlier []*Row) *Row {
	r, left := &Row{Spread: spread, Correlations: correlations, earlier: earlier}, graph.Const(1)
	for _, rho := range correlations {
		r.direction, left = append(r.direction, left.Mul(rho)), left.Mul(graph.Sqrt(graph.Square(rho).Neg().Plus(1)))
	}
	r.direction = append(r.direction, left)
	param, _ := spread.Param()
	for j, share := range r.direction {
		r.Entries, r.Free = append(r.Entries, spread.Mul(share)), append(r.Free, graph.NewParam(fmt.Sprint(param.Name, ".", j), 0))
	}
	for j := 1; j < len(earlier); j++ { // The first partial correlation is a plain one.
		r.Plain = append(r.Plain, r.CorrelationWith(earlier[j]))
	}
	return r
}

// CorrelationWith is that with an earlier effect.
func (r *Row) CorrelationWith(other *Row) graph.Expr {
	sum := graph.Const(0)
	for j := 0; j < len(other.direction) && slices.Contains(r.earlier, other); j++ {
		sum = sum.Add(r.direction[j].Mul(other.direction[j]))
	}
	return sum
}

// FromFree gives the spread and the correlations that the fitted values of Free stand for.
func (r *Row) FromFree(fitted func(graph.Expr) float64) []graph.Assignment {
	entries := make([]float64, len(r.Free))
	for j, e := range r.Free {
		entries[j] = fitted(e)
	}
	values := []graph.Assignment{r.Spread.To(graph.Const(floats.Norm(entries, 2)))}
	for j, rho := range r.Correlations {
		value := 0.0
		if left := floats.Norm(entries[j:], 2); left > 0 { // A column's sign is arbitrary, and its diagonal is taken to be positive.
			value = entries[j] / math.Copysign(left, fitted(r.earlier[j].Free[j]))
		}
		values = append(values, rho.To(graph.Const(min(max(value, -NearlyOne), NearlyOne))))
	}
	return values
}
