package family

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/suggest"
)

// Parse reads a call such as huber(delta=2), which must be of one of the named families, or of any
// if none is named. Its arguments may use what is in scope. Faults are [*formula.Error]s.
func Parse(call *formula.Node, scope formula.Scope, names ...string) (Loss, error) {
	if len(names) == 0 {
		names = Names()
	}
	if err := checkChoice(call, "loss", names); err != nil {
		return Loss{}, err
	}
	l, _ := Named(call.Name)
	args, err := call.Arguments(l.Arguments...)
	for _, name := range l.Arguments {
		var fault error
		switch arg := args[name]; {
		case arg == nil:
		case name == "tau":
			l.Tau, fault = numberIn(arg, name, 0, 1)
		case name == "df":
			l.DF, fault = positive(arg, name, scope)
		case name == "trials":
			l.Trials, fault = positive(arg, name, scope)
		default:
			l.Scale, fault = positive(arg, name, scope)
		}
		err = errors.Join(err, fault)
	}
	return l, err
}

// checkChoice refuses a node that is not one of the names, bare or called.
func checkChoice(call *formula.Node, what string, names []string) error {
	if call.Kind != formula.Call && call.Kind != formula.Name || !slices.Contains(names, call.Name) {
		hint := cmp.Or(suggest.Hint(call.Name, names), "; the choices are "+strings.Join(slices.Sorted(slices.Values(names)), ", "))
		return call.Errorf("unknown %s %q%s", what, call.Source, hint)
	}
	return nil
}

// numberIn reads an argument that must be a number strictly between lower and upper.
func numberIn(arg *formula.Node, name string, lower, upper float64) (float64, error) {
	value, err := arg.Constant()
	if err == nil && len(value.Shape) == 0 && lower < value.Scalar() && value.Scalar() < upper {
		return value.Scalar(), nil
	}
	rule := fmt.Sprintf("between %g and %g", lower, upper)
	if math.IsInf(upper, 1) {
		rule = fmt.Sprintf("above %g", lower)
	}
	return math.NaN(), arg.Errorf("%s is %s; it must be a number %s", name, arg.Source, rule)
}

// positive reads a formula, which if it is a plain number must be above 0.
func positive(arg *formula.Node, name string, scope formula.Scope) (graph.Expr, error) {
	if len(arg.Names()) > 0 {
		return arg.Expr(scope)
	}
	value, err := numberIn(arg, name, 0, math.Inf(1))
	return graph.Const(value), err
}
