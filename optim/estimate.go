package optim

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gradfit/gradfit/internal/suggest"
)

// An Estimate is a fitted number with its standard error and confidence interval, as every model reports it.
// What it does not have is NaN, and the end of an interval that goes on for ever is infinite.
type Estimate struct {
	Name                          string // Such as km, w[2] or top["p3"].
	Value, StdError, Lower, Upper float64
}

func (e Estimate) String() string {
	return fmt.Sprintf("%s = %.4g ± %.2g [%.4g, %.4g]", e.Name, e.Value, e.StdError, e.Lower, e.Upper)
}

// Estimates are those of one fit.
type Estimates []Estimate

// Named finds an estimate. If there is none of that name, its numbers are NaN.
func (all Estimates) Named(name string) (Estimate, error) {
	var names []string
	for _, e := range all {
		if e.Name == name {
			return e, nil
		}
		names = append(names, e.Name)
	}
	nan := math.NaN()
	return Estimate{name, nan, nan, nan, nan},
		fmt.Errorf("optim: there is no estimate %q%s", name, cmp.Or(suggest.Hint(name, names), "; the fit has "+suggest.List(names, 12)))
}
