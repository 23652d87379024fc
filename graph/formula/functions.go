package formula

import (
	"errors"
	"maps"
	"sync"

	"github.com/gradfit/gradfit/graph"
)

var operators = map[string]func(a, b graph.Expr) graph.Expr{
	"+": graph.Expr.Add, "-": graph.Expr.Sub, "*": graph.Expr.Mul, "/": graph.Expr.Div,
	"^": graph.Expr.Pow, "@": graph.Expr.MatMul,
	"<": graph.Expr.Less, "<=": graph.Expr.LessEqual, ">": graph.Expr.Greater, ">=": graph.Expr.GreaterEqual,
	"==": graph.Expr.Equal, "!=": graph.Expr.NotEqual,
	"%":   func(a, b graph.Expr) graph.Expr { return a.Sub(graph.Floor(a.Div(b)).Mul(b)) },
	"and": func(a, b graph.Expr) graph.Expr { return truth(a).Mul(truth(b)) },
	"or":  func(a, b graph.Expr) graph.Expr { return graph.Max(truth(a), truth(b)) },
}

func truth(x graph.Expr) graph.Expr { return x.NotEqual(graph.Const(0)) }

// builtin is the graph's elementwise functions, and those that work along a list.
var builtin = sync.OnceValue(func() map[string]graph.Function {
	sum, largest := along(graph.Sum, graph.RowSums), along(graph.Largest, graph.RowLargest)
	mean := along(graph.Mean, func(m graph.Expr) graph.Expr { return graph.RowSums(m).Div(graph.Const(float64(m.Shape().Cols()))) })
	functions := map[string]graph.Function{
		"ln":        unary(graph.Log),
		"sum":       unary(sum),
		"mean":      unary(mean),
		"cumsum":    unary(graph.CumSum),
		"diff":      unary(func(x graph.Expr) graph.Expr { return x.Slice(1, graph.End).Sub(x.Slice(0, -1)) }),
		"logsumexp": across(along(graph.LogSumExp, graph.RowLogSumExp), logAddExp),
	}
	maps.Copy(functions, graph.Functions())
	functions["max"] = across(largest, graph.Max)
	functions["min"] = across(func(x graph.Expr) graph.Expr { return largest(x.Neg()).Neg() }, graph.Min)
	return functions
})

func unary(f func(graph.Expr) graph.Expr) graph.Function {
	return graph.Function{Arity: 1, Apply: func(x ...graph.Expr) graph.Expr { return f(x[0]) }}
}

// along reduces a vector to a number, and a matrix to a number for each row, so that
// sum([a, b]) is a + b whether a and b are numbers or columns.
func along(whole, byRow func(graph.Expr) graph.Expr) func(graph.Expr) graph.Expr {
	return func(x graph.Expr) graph.Expr {
		if len(x.Shape()) == 2 {
			return byRow(x)
		}
		return whole(x)
	}
}

// across makes a function that reduces one argument, and combines several entry by entry.
func across(reduce func(graph.Expr) graph.Expr, combine func(a, b graph.Expr) graph.Expr) graph.Function {
	return graph.Function{Arity: -1, Apply: func(args ...graph.Expr) graph.Expr {
		switch len(args) {
		case 0:
			return graph.Invalid(errors.New("this function needs an argument"))
		case 1:
			return reduce(args[0])
		}
		result := args[0]
		for _, arg := range args[1:] {
			result = combine(result, arg)
		}
		return result
	}}
}

// logAddExp is log(exp(a) + exp(b)). Starting from the larger keeps every digit, and allows log(0).
func logAddExp(a, b graph.Expr) graph.Expr {
	aLarger := a.Greater(b)
	larger, smaller := graph.Where(aLarger, a, b), graph.Where(aLarger, b, a)
	return larger.Add(graph.Softplus(smaller.Sub(larger)))
}
