package formula_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
)

func scope() formula.Scope {
	return formula.Scope{
		Values: map[string]graph.Expr{
			"x": graph.Vector([]float64{1, 2, 4}), "site": graph.Vector([]float64{0, 1, 0}),
			"vmax": graph.NewParam("vmax", 3), "w": graph.NewArrayParam("w", graph.Vector([]float64{10, 20})),
			"dose (mM)": graph.Const(5), "0": graph.Const(6), "a`b": graph.Const(7), "Sepal.Length": graph.Const(8), "λ₁": graph.Const(9),
			"twice": graph.Invalid(errors.New("twice is ambiguous")),
		},
		Text: func(_, text string) (_, _ graph.Expr, err error) {
			code := slices.Index([]string{"north", "it's"}, text)
			if code < 0 {
				err = fmt.Errorf("no site is %q", text)
			}
			return graph.Vector([]float64{0, 1, 0}), graph.Const(float64(code)), err
		},
	}
}

var values = map[string][]float64{
	"1 + 2*3 - 4/8":        {6.5},
	"1 - 2 - 3":            {-4},
	"8/4/2":                {1},
	"-2^2":                 {-4},
	"(-2)^2":               {4},
	"-x**2":                {-1, -4, -16},
	"2^3^2":                {512},
	"2^-1*4":               {2},
	"2*-x + +1":            {-1, -3, -7},
	"1e-3 + .5 + 2. + 1E2": {102.501},
	"-7 % 3":               {2},
	"2 × 3 − 1":            {5},
	"cos(pi)\n\t+ 1":       {0},

	"`dose (mM)` + `0` + `a``b` + Sepal.Length + λ₁": {35},

	"x >= 2":                      {0, 1, 1},
	"1 < x <= 2":                  {0, 1, 0},
	"0 < x - 1 < 5 != 5":          {0, 0, 0},
	"(1 < x) < 1":                 {1, 0, 0},
	"not x == 2":                  {1, 0, 1},
	"x == 1 or x == 2 and x == 4": {1, 0, 0},
	"x > 1 & !(x > 2) | 0":        {0, 1, 0},
	"2 and -3":                    {1},
	`site == "north"`:             {1, 0, 1},
	`'it''s' != site and x > 1`:   {0, 0, 1},

	"where(x > 1, log2(x), -1)":          {-1, 1, 2},
	"log10(1000) + ln(1)":                {3},
	"x - mean(x)*3 + sum(w)":             {24, 25, 27},
	"max(x) - min(x)":                    {3},
	"min(x, vmax, 2.5)":                  {1, 2, 2.5},
	"cumsum(x)":                          {1, 3, 7},
	"diff(x)":                            {1, 2},
	"exp(logsumexp(log(x)))":             {7},
	"logsumexp(1000, 1000) - 1000":       {math.Ln2},
	"exp(logsumexp(log(0), 0, log(x)))":  {2, 3, 5},
	"exp(logsumexp([0, log(x)]))":        {2, 3, 5},
	"sum([x, 1]) + mean([x, 3*x])":       {4, 7, 13},
	"w[0] + w[-1]*x":                     {30, 50, 90},
	"w[site]":                            {10, 20, 10},
	"x[1:] - x[:-1]":                     {1, 2},
	"[1, x] @ w":                         {30, 50, 90},
	"[[1, 2], [3, 4],] @ [1, vmax]":      {7, 15},
	strings.Repeat("vmax+", 999) + "1e3": {3997},
}

func TestValues(t *testing.T) {
	for text, want := range values {
		e, err := formula.Build(text, scope())
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		got, err := e.Value()
		if err != nil || !slices.EqualFunc(got.Data, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
			t.Errorf("%s = %v, %v; want %v", text, got.Data, err, want)
		}
	}
}

func TestEveryFunctionOfTheGraphCanBeCalled(t *testing.T) {
	for name, f := range graph.Functions() {
		e, err := formula.Build(name+"("+strings.Repeat("0.5,", f.Arity)+")", formula.Scope{})
		got, _ := e.Value()
		want, _ := f.Apply(slices.Repeat([]graph.Expr{graph.Const(0.5)}, f.Arity)...).Value()
		if err != nil || !slices.Equal(got.Data, want.Data) {
			t.Errorf("%s gave %v, %v; want %v", name, got.Data, err, want.Data)
		}
	}
}

func TestLogSumExpIsSmoothAtATie(t *testing.T) {
	a := graph.NewParam("a", 0)
	e, _ := formula.Build("logsumexp(a, 0)", formula.Scope{Values: map[string]graph.Expr{"a": a}})
	got, err := graph.EvalAll([]graph.Expr{graph.Gradient(e, a)[0], graph.Hessian(e, a)})
	if err != nil || got[0].Data[0] != 0.5 || got[1].Data[0] != 0.25 {
		t.Errorf("slope and curvature are %v, %v; want 0.5 and 0.25", got, err)
	}
}

// faults gives the start of each line of the error.
var faults = map[string][]string{
	"":                    {`1:1: expected a number, a name or "(", but found the end`},
	"vmx*x +\n  epx(λ1)":  {`1:1: unknown name "vmx"; did you mean "vmax"?`, `2:3: unknown function "epx"; did you mean "exp"?`, `2:7: unknown name "λ1"; did you mean "λ₁"?`},
	"e^x":                 {`1:1: unknown name "e"; write exp(x)`},
	"2x + (1 + * 3":       {`1:2: expected an operator before "x"`, `1:6: this "(" is never closed`, `1:11: expected a number`},
	"x $ 2 + $":           {`1:3: unexpected character "$"`, `1:9: unexpected character "$"`},
	"(x))*2 + 1,5":        {`1:4: unexpected ")"`, `1:11: unexpected ","`},
	"exp(x]":              {`1:6: expected ")", but found "]"`},
	"x = 2":               {`1:3: unexpected "="; write == to compare`},
	"where(x = 2, 1, 0)":  {`1:14: an argument without a name`, `1:17: an argument without a name`},
	"exp(x=2)":            {`1:5: exp takes no named arguments`},
	"`x + 1":              {"1:1: this ` is never closed"},
	"1e999":               {"1:1: 1e999 is too large"},
	"exp(1, 2) + max()":   {"1:1: exp takes 1 argument, not 2", "1:13: this function needs an argument"},
	"vmax(1 - x)":         {`1:1: "vmax" is not a function; write * to multiply`},
	"1 + x*w":             {"1:6: "},
	"w[2] + w[0.5] + []":  {"1:3: w has 2 entries, numbered from 0 to 1", "1:10: the index 0.5", "1:17: the list is empty"},
	"w[]":                 {"1:3: expected a number"},
	`"x" + twice`:         {"1:1: text can only be compared", "1:7: twice is ambiguous"},
	`site == "south"`:     {`1:9: no site is "south"`},
	`sit == "north"`:      {`1:1: unknown name "sit"; did you mean "site"?`},
	"0 < nothing < 1":     {`1:5: unknown name "nothing"`},
	nested("(", ")", 201): {"1:201: the formula is nested more than 200"},
	nested("-", "", 9999): {"1:201: the formula is nested more than 200"},
	nested("x^", "", 999): {"1:402: the formula is nested more than 200"},
	nested("1+", "", 5e4): {"1:1: the formula is 100001 bytes long; the limit is 100000"},
}

func nested(open, closer string, depth int) string {
	return strings.Repeat(open, depth) + "x" + strings.Repeat(closer, depth)
}

func TestFaults(t *testing.T) {
	for text, want := range faults {
		_, err := formula.Build(text, scope())
		matches := func(e *formula.Error, start string) bool { return strings.HasPrefix(e.Error(), start) }
		list := formula.Errors(fmt.Errorf("wrapped: %w", err))
		if first := new(formula.Error); !slices.EqualFunc(list, want, matches) || !errors.As(err, &first) || first != list[0] {
			t.Errorf("%.40s: got\n%v\nwant\n%s", text, err, strings.Join(want, "\n"))
		}
	}
}

// Each level shares its middle between two comparisons, so a plain walk would take 2^200 steps.
func TestDeepestChainOfComparisons(t *testing.T) {
	n, err := formula.Parse(nested("0<(", ")<2", formula.MaxDepth))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := n.Expr(scope()); err != nil || !slices.Equal(n.Names(), []string{"x"}) {
		t.Errorf("got names %q and error %v", n.Names(), err)
	}
}

func TestNames(t *testing.T) {
	n, _ := formula.Parse("f(b, key=`a b`)[i:] + b*pi + ('x' == site)")
	if got, want := n.Names(), []string{"b", "a b", "i", "pi", "site"}; !slices.Equal(got, want) {
		t.Errorf("Names = %q, want %q", got, want)
	}
	if got := n.TextNames(); !slices.Equal(got, []string{"site"}) {
		t.Errorf("TextNames = %q, want site", got)
	}
}

func TestArgumentFaults(t *testing.T) {
	for text, want := range map[string]string{
		"huber(1, 2)":       "1:10: too many arguments: huber takes delta",
		"huber(delt=2)":     `1:7: unknown argument "delt": huber takes delta; did you mean "delta"?`,
		"huber(1, delta=2)": "1:10: delta is given twice",
	} {
		n, _ := formula.Parse(text)
		if _, err := n.Arguments("delta"); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzBuild(f *testing.F) {
	const longestSeed = 100
	for text := range values {
		f.Add(text[:min(len(text), longestSeed)])
	}
	for text := range faults {
		f.Add(text[:min(len(text), longestSeed)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := formula.Build(text, scope())
		if err == nil {
			_, _ = e.Value() // An index out of range is an error here; only a panic is a fault.
		} else if list := formula.Errors(err); len(list) == 0 || list[len(list)-1].Offset > len(text) {
			t.Errorf("the error has no place in the text: %v", err)
		}
		if n, err := formula.Parse(formula.Quote(text)); len(text) < formula.MaxLength/3 && (err != nil || n.Kind != formula.Name || n.Name != text) {
			t.Errorf("Quote gave %s, which reads back as %+v, %v", formula.Quote(text), n, err)
		}
	})
}
