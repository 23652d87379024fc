package family

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/loss"
)

// priorFamily is a distribution that a parameter's prior can name.
type priorFamily struct {
	arguments []string
	located   bool // The first argument may be negative.
	of        func(x graph.Expr, args []graph.Expr) graph.Expr
}

func twoArguments(prior func(x, a, b graph.Expr) graph.Expr) func(graph.Expr, []graph.Expr) graph.Expr {
	return func(x graph.Expr, args []graph.Expr) graph.Expr { return prior(x, args[0], args[1]) }
}

var priorFamilies = map[string]priorFamily{
	"normal":    {[]string{"mean", "sd"}, true, twoArguments(loss.NormalPrior)},
	"lognormal": {[]string{"mu", "sigma"}, true, twoArguments(loss.LogNormalPrior)},
	"laplace":   {[]string{"location", "scale"}, true, twoArguments(loss.LaplacePrior)},
	"gamma":     {[]string{"shape", "rate"}, false, twoArguments(loss.GammaPrior)},
	"beta":      {[]string{"alpha", "beta"}, false, twoArguments(loss.BetaPrior)},
	"exponential": {[]string{"rate"}, false, func(x graph.Expr, args []graph.Expr) graph.Expr {
		return loss.GammaPrior(x, 1, args[0])
	}},
	"cauchy": {[]string{"location", "scale"}, true, func(x graph.Expr, args []graph.Expr) graph.Expr {
		return loss.StudentTPrior(x, args[0], args[1], 1)
	}},
	"student_t": {[]string{"location", "scale", "df"}, true, func(x graph.Expr, args []graph.Expr) graph.Expr {
		return loss.StudentTPrior(x, args[0], args[1], args[2])
	}},
}

// Prior is the negative log density of param under a prior such as normal(0, 1).
func Prior(call *formula.Node, param graph.Expr) (graph.Expr, error) {
	if err := checkChoice(call, "prior", slices.Sorted(maps.Keys(priorFamilies))); err != nil {
		return graph.Expr{}, err
	}
	family := priorFamilies[call.Name]
	given, err := call.Arguments(family.arguments...)
	if err != nil {
		return graph.Expr{}, err
	}
	if len(given) < len(family.arguments) {
		return graph.Expr{}, call.Errorf("this prior is written %s(%s)", call.Name, strings.Join(family.arguments, ", "))
	}
	args := make([]graph.Expr, len(given))
	for i, name := range family.arguments {
		lower := 0.0
		if i == 0 && family.located {
			lower = math.Inf(-1)
		}
		value, fault := numberIn(given[name], name, lower, math.Inf(1))
		args[i], err = graph.Const(value), errors.Join(err, fault)
	}
	return family.of(param, args), err
}
