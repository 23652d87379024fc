package covariance

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/suggest"
)

// Argument names an argument of a built-in kernel.
type Argument string

// The arguments, as configs spell them.
const (
	Variance    Argument = "variance"
	Lengthscale Argument = "lengthscale"
	Alpha       Argument = "alpha"
	Period      Argument = "period"
)

// family defines a built-in kernel.
type family struct {
	arguments []Argument                               // Variance first.
	formula   func(t term, a, b graph.Expr) graph.Expr // At variance 1, of the chosen columns.
}

var (
	plain  = []Argument{Variance}
	scaled = []Argument{Variance, Lengthscale}
)

var families = map[string]family{
	"rbf":      {scaled, radial(gaussian)},
	"matern12": {scaled, radial(matern12)},
	"matern32": {scaled, radial(matern32)},
	"matern52": {scaled, radial(matern52)},
	"sinc":     {scaled, radial(func(r2 graph.Expr) graph.Expr { return graph.Sinc(graph.Root(r2)) })},
	"rq":       {[]Argument{Variance, Lengthscale, Alpha}, rationalQuadratic},
	"periodic": {[]Argument{Variance, Lengthscale, Period}, periodic},
	"linear":   {plain, func(_ term, a, b graph.Expr) graph.Expr { return graph.DotProducts(a, b) }},
	"linear2":  {plain, func(_ term, a, b graph.Expr) graph.Expr { return graph.Square(graph.DotProducts(a, b)) }},
	"brownian": {plain, func(_ term, a, b graph.Expr) graph.Expr { return graph.Min(a, b.T()) }},
	"energy":   {plain, func(_ term, a, b graph.Expr) graph.Expr { return graph.Root(graph.SquaredDistances(a, b)).Neg() }},
	"group":    {plain, func(_ term, a, b graph.Expr) graph.Expr { return graph.SquaredDistances(a, b).Equal(graph.Const(0)) }},
	"constant": {plain, func(_ term, a, b graph.Expr) graph.Expr {
		return graph.Broadcast(graph.Const(1), graph.SquaredDistances(a, b))
	}},
}

// IsStationary holds if k is known to depend only on the difference between two points.
func IsStationary(k Kernel) bool {
	return !slices.ContainsFunc(leaves(k), func(leaf Kernel) bool {
		b, ok := leaf.(builtin)
		return !ok || !slices.Contains(families[b.term().name].arguments, Lengthscale) && b.term().name != "constant"
	})
}

func radial(profile func(r2 graph.Expr) graph.Expr) func(t term, a, b graph.Expr) graph.Expr {
	return func(t term, a, b graph.Expr) graph.Expr {
		return profile(graph.ScaledSquaredDistances(a, b, t.value(Lengthscale)))
	}
}

func gaussian(r2 graph.Expr) graph.Expr { return graph.Exp(r2.Times(-0.5)) }

func matern12(r2 graph.Expr) graph.Expr { return graph.Exp(graph.Root(r2).Neg()) }

func matern32(r2 graph.Expr) graph.Expr {
	u := graph.Root(r2.Times(3))
	return u.Plus(1).Mul(graph.Exp(u.Neg()))
}

func matern52(r2 graph.Expr) graph.Expr {
	u := graph.Root(r2.Times(5))
	return r2.Times(5.0 / 3).Add(u).Plus(1).Mul(graph.Exp(u.Neg()))
}

func rationalQuadratic(t term, a, b graph.Expr) graph.Expr {
	r2, alpha := graph.ScaledSquaredDistances(a, b, t.value(Lengthscale)), t.value(Alpha)
	return graph.Exp(graph.Log1p(r2.Mul(graph.Const(0.5).Div(alpha))).Mul(alpha.Neg()))
}

// periodic is an RBF kernel between points on circles, which needs no sine for each pair.
// Angles are measured from one of the points, so that timestamps keep their digits.
func periodic(t term, a, b graph.Expr) graph.Expr {
	origin, lengthscale := graph.Constant(b.Slice(0, 1)), t.value(Lengthscale)
	wind := func(x graph.Expr) graph.Expr {
		angle := x.Sub(origin).Div(t.value(Period)).Times(2 * math.Pi)
		return graph.Columns(graph.Cos(angle), graph.Sin(angle))
	}
	if len(lengthscale.Shape()) > 0 {
		lengthscale = graph.Concat(lengthscale, lengthscale)
	}
	return gaussian(graph.ScaledSquaredDistances(wind(a), wind(b), lengthscale))
}

// term is any built-in kernel, in the one form that the rest of the package works on.
type term struct {
	name      string
	columns   []int
	arguments map[Argument]graph.Expr
}

// builtin is a kernel that has a term.
type builtin interface{ term() term }

func newTerm(name string, columns []int, values ...graph.Expr) term {
	t := term{name, columns, map[Argument]graph.Expr{}}
	for i, argument := range families[name].arguments {
		t.arguments[argument] = values[i]
	}
	return t
}

// Arguments lists the arguments of the built-in kernel that configs call name, such as "rbf".
func Arguments(name string) ([]Argument, error) {
	f, ok := families[name]
	if !ok {
		return nil, fmt.Errorf("unknown kernel %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(families))))
	}
	return slices.Clone(f.arguments), nil
}

// New returns a built-in kernel by name.
func New(name string, columns []int, arguments map[Argument]graph.Expr) (Kernel, error) {
	known, err := Arguments(name)
	if err != nil {
		return nil, err
	}
	for argument := range arguments {
		if !slices.Contains(known, argument) {
			return nil, fmt.Errorf("kernel %s has no %s", name, argument)
		}
	}
	return term{name, slices.Clone(columns), maps.Clone(arguments)}, nil
}

func (t term) term() term { return t }

func (t term) value(argument Argument) graph.Expr {
	if value := t.arguments[argument]; !value.IsZero() {
		return value
	}
	return graph.Const(1)
}

// pick gives the columns of x that t reads.
func (t term) pick(x graph.Expr) graph.Expr {
	if t.columns == nil {
		return x.AsColumn()
	}
	return x.AsColumn().SelectCols(t.columns...)
}

func (t term) Matrix(a, b graph.Expr) graph.Expr {
	return families[t.name].formula(t, t.pick(a), t.pick(b)).Mul(t.value(Variance))
}
