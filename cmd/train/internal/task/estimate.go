package task

import (
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim"
)

// LongestList is the most entries of a parameter that tables show. result.json has them all.
const LongestList = 20

// Estimate is a parameter's entry in params, std_errors and gradient. An array with no data is left out.
type Estimate struct {
	Name                      string
	Value, StdError, Gradient graph.Array
	Levels                    []string // If given, they name the entries of a list.
}

// EntryName is "w" for a number, "w[2]" for an entry of a list, and `w["north"]` for that of a level.
func (e Estimate) EntryName(i int) string {
	switch {
	case e.Levels != nil:
		return fmt.Sprintf("%s[%q]", e.Name, e.Levels[i])
	case len(e.Value.Shape) == 0:
		return e.Name
	}
	return fmt.Sprintf("%s[%d]", e.Name, i)
}

// EstimatesOf reads parameters from a fit. The uncertainty may be nil.
func EstimatesOf(fit *optim.Result, u *optim.Uncertainty, params ...graph.Expr) (estimates []Estimate, err error) {
	gradients := make([]graph.Array, len(params))
	if fit.Status != optim.Interrupted { // An interrupted run has no time for another evaluation.
		if gradients, err = fit.Gradients(params...); err != nil {
			return nil, err
		}
	}
	for i, e := range params {
		param, _ := e.Param()
		next := Estimate{Name: param.Name, Gradient: gradients[i]}
		if next.Value, err = fit.Value(e); err == nil && u != nil && slices.Contains(u.Params, e) {
			next.StdError, err = u.StdError(e)
		}
		if err != nil {
			return nil, err
		}
		estimates = append(estimates, next)
	}
	return estimates, nil
}

// WithFree adds a fit's free parameters to those that the config names.
func WithFree(named []graph.Expr, fit *optim.Result) []graph.Expr {
	params := slices.Clone(named)
	for _, param := range fit.Params {
		vec.IndexOrAdd(&params, param.Expr)
	}
	return params
}

// Vector is a list as an array.
func Vector(values []float64) graph.Array {
	return graph.Array{Shape: graph.Shape{len(values)}, Data: values}
}
