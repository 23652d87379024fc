package custom

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/loss"
)

// namedLoss is a loss that compares a prediction with y, such as huber(delta=2).
type namedLoss struct {
	name  string
	scale graph.Expr // Huber's delta, the Gaussian's sd and so on; zero if left out.
	df    graph.Expr
	tau   float64
	lossFamily
}

type lossFamily struct {
	arguments  []string
	tuning     float64 // A scale that is left out is this many robust deviations of the residuals; 0 if there is none.
	likelihood bool
}

// Huber's and Cauchy's tunings keep 95% of the efficiency of least squares on Gaussian noise.
var lossFamilies = map[string]lossFamily{
	"squared":   {},
	"absolute":  {},
	"quantile":  {arguments: []string{"tau"}},
	"huber":     {arguments: []string{"delta"}, tuning: 1.345},
	"cauchy":    {arguments: []string{"scale"}, tuning: 2.385},
	"gaussian":  {arguments: []string{"sd"}, tuning: 1, likelihood: true},
	"student_t": {arguments: []string{"scale", "df"}, tuning: 1, likelihood: true},
	"logistic":  {likelihood: true},
	"poisson":   {likelihood: true},
	"softmax":   {likelihood: true},
}

// of builds the loss. For logistic and poisson, predicted is the logit or the log of y's mean.
func (l namedLoss) of(predicted, y, weight graph.Expr) graph.Expr {
	switch l.name {
	case "absolute":
		return loss.Absolute(predicted, y, weight)
	case "quantile":
		return loss.Quantile(predicted, y, l.tau, weight)
	case "huber":
		return loss.Huber(predicted, y, l.scale, weight)
	case "cauchy":
		return loss.Cauchy(predicted, y, l.scale, weight)
	case "gaussian":
		return loss.Gaussian(predicted, y, l.scale, weight)
	case "student_t":
		return loss.StudentT(predicted, y, l.scale, l.df, weight)
	case "logistic":
		return loss.Logistic(predicted, y, weight)
	case "poisson":
		return loss.Poisson(predicted, y, weight)
	case "softmax":
		return loss.Softmax(predicted, y, weight)
	}
	return loss.Squared(predicted, y, weight)
}

// needsScale reports whether the scale must be set, from the residuals, before the loss is built.
func (l namedLoss) needsScale() bool { return l.tuning > 0 && l.scale.IsZero() }

// isRobust reports whether the loss is of the residuals alone, and not their squares.
func (l namedLoss) isRobust() bool { return l.name != "" && l.name != "squared" && !l.likelihood }

// readLoss reads one of the named losses, squared by default. Its arguments may use what is in scope.
func readLoss(f config.Formula, scope formula.Scope, names ...string) (namedLoss, error) {
	if f.IsZero() {
		return namedLoss{name: "squared"}, nil
	}
	call, err := f.Parse()
	if err != nil {
		return namedLoss{}, err
	}
	if err := checkChoice(call, "loss", names); err != nil {
		return namedLoss{}, f.Place(err)
	}
	const defaultDF = 4 // Heavy enough to shrug off outliers, with a finite variance.
	l := namedLoss{name: call.Name, tau: 0.5, df: graph.Const(defaultDF), lossFamily: lossFamilies[call.Name]}
	args, err := call.Arguments(l.arguments...)
	for _, name := range l.arguments {
		switch arg := args[name]; {
		case arg == nil:
		case name == "tau":
			l.tau = numberIn(arg, name, 0, 1, &err)
		case name == "df":
			l.df = positiveArgument(arg, name, scope, &err)
		default:
			l.scale = positiveArgument(arg, name, scope, &err)
		}
	}
	return l, f.Place(err)
}

// checkChoice refuses a node that is not one of the names, bare or called.
func checkChoice(call *formula.Node, what string, names []string) error {
	if call.Kind != formula.Call && call.Kind != formula.Name || !slices.Contains(names, call.Name) {
		hint := cmp.Or(suggest.Hint(call.Name, names), "; the choices are "+strings.Join(names, ", "))
		return call.Errorf("unknown %s %q%s", what, call.Source, hint)
	}
	return nil
}

// numberIn reads an argument that must be a number strictly between lower and upper, or adds to faults.
func numberIn(arg *formula.Node, name string, lower, upper float64, faults *error) float64 {
	value, err := arg.Constant()
	if err == nil && len(value.Shape) == 0 && lower < value.Scalar() && value.Scalar() < upper {
		return value.Scalar()
	}
	rule := fmt.Sprintf("between %g and %g", lower, upper)
	if math.IsInf(upper, 1) {
		rule = fmt.Sprintf("above %g", lower)
	}
	*faults = errors.Join(*faults, arg.Errorf("%s is %s; it must be a number %s", name, arg.Source, rule))
	return math.NaN()
}

// positiveArgument reads a formula, which if it is a plain number must be above 0, or adds to faults.
func positiveArgument(arg *formula.Node, name string, scope formula.Scope, faults *error) graph.Expr {
	if len(arg.Names()) == 0 {
		return graph.Const(numberIn(arg, name, 0, math.Inf(1), faults))
	}
	e, err := arg.Expr(scope)
	*faults = errors.Join(*faults, err)
	return e
}

// settleScale finds the scale that agrees with the residuals of its own fit. It starts from the
// residuals of least squares; refit fits at the given scale and returns the new ones, or nil to stop.
func (l namedLoss) settleScale(residuals, weights []float64, refit func(scale float64) ([]float64, error)) (scale float64, err error) {
	// The scale is itself uncertain by more than the tolerance. It settles in about five rounds,
	// unless most rows fit exactly, when it shrinks for ever and the fit no longer moves.
	const tolerance, maxRounds = 1e-4, 30
	for round := 0; round < maxRounds && residuals != nil && err == nil; round++ {
		next := l.tuning * robustDeviation(residuals, weights)
		if math.Abs(next-scale) <= tolerance*next {
			break
		}
		scale = next
		residuals, err = refit(scale)
	}
	return scale, err
}

// robustDeviation estimates the standard deviation of residuals from their median size, over the rows
// that carry weight. If most are 0 it is their mean size, and if all are, when any scale will do, 1.
func robustDeviation(residuals, weights []float64) float64 {
	sizes := make([]float64, 0, len(residuals))
	for i, r := range residuals {
		if weights == nil || weights[i] > 0 {
			sizes = append(sizes, math.Abs(r))
		}
	}
	if len(sizes) == 0 {
		return 1
	}
	slices.Sort(sizes)
	median := (sizes[(len(sizes)-1)/2] + sizes[len(sizes)/2]) / 2
	return cmp.Or(median/distuv.UnitNormal.Quantile(0.75), stat.Mean(sizes, nil), 1)
}
