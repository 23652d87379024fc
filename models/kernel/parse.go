package kernel

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/suggest"
)

// Scope says what the names in a kernel's formula stand for. A formula that uses none needs none.
type Scope struct {
	Columns []string              // The names of the columns of x, for the argument "columns".
	Values  map[string]graph.Expr // The parameters and constants that other arguments may use.
}

// Parse reads a kernel as configs write it, such as "rbf() + rbf() * periodic(period=1)".
// Its error joins a [formula.Error] for each fault, with the position in the text.
//
// A number or a parameter in place of a kernel is a [Constant]. A number that multiplies a kernel
// does not fix that kernel's variance, so "1.0 * rbf()" learns it, as it does in scikit-learn.
func Parse(text string, scope Scope) (Kernel, error) {
	root, err := formula.Parse(text)
	if err != nil {
		return nil, err
	}
	return scope.kernel(root)
}

func (s Scope) kernel(n *formula.Node) (Kernel, error) {
	_, isValue := s.Values[n.Name]
	switch {
	case isNumber(n) || n.Kind == formula.Name && isValue:
		variance, err := n.Expr(formula.Scope{Values: s.Values})
		return Constant{Variance: variance}, err
	case n.Kind == formula.Operator && len(n.Args) == 2 && (n.Name == "+" || n.Name == "*"):
		left, first := s.kernel(n.Args[0])
		right, second := s.kernel(n.Args[1])
		if n.Name == "+" {
			return Sum(left, right), errors.Join(first, second)
		}
		if isNumber(n.Args[0]) { // It is the first factor that gets a variance.
			left, right = right, left
		}
		return Product(left, right), errors.Join(first, second)
	case n.Kind == formula.Call || n.Kind == formula.Name:
		return s.builtin(n)
	}
	return nil, n.Errorf("%q is no kernel: kernels such as rbf() can only be added and multiplied", n.Source)
}

// isNumber holds for arithmetic on numbers alone, such as 0.5^2.
func isNumber(n *formula.Node) bool {
	return n.Kind == formula.Number || n.Kind == formula.Operator && !slices.ContainsFunc(n.Args, func(arg *formula.Node) bool { return !isNumber(arg) })
}

func (s Scope) builtin(call *formula.Node) (Kernel, error) {
	known, err := covariance.Arguments(call.Name)
	if err != nil && strings.HasPrefix(strings.ToLower(call.Name), "white") {
		return nil, call.Errorf("white noise is no kernel here: a Gaussian process has a noise of its own, which is learned unless it is given")
	} else if err != nil {
		return nil, call.Errorf("%w", err)
	}
	names := []string{"columns"}
	for _, argument := range known {
		names = append(names, string(argument))
	}
	for i, arg := range call.Args {
		if isLabel := call.Name == "group" && i == 0; arg.Keyword == nil && !isLabel {
			return nil, arg.Errorf("a kernel's argument needs its name, as in %s(%s=%s)", call.Name, names[min(2, len(known))], arg.Source)
		}
	}
	given, err := call.Arguments(names...)
	if err == nil && call.Name == "group" && given["columns"] == nil {
		err = call.Errorf("group needs the column that holds the levels, as in group(subject)")
	}
	columns, fault := s.columns(given["columns"])
	faults, arguments := []error{err, fault}, map[covariance.Argument]graph.Expr{}
	for _, argument := range known {
		if n := given[string(argument)]; n != nil {
			arguments[argument], fault = n.Expr(formula.Scope{Values: s.Values})
			faults = append(faults, fault)
		}
	}
	k, err := covariance.New(call.Name, columns, arguments)
	return k, errors.Join(append(faults, err)...)
}

// columns reads columns of x, by name or else by place from 0.
func (s Scope) columns(n *formula.Node) (places []int, err error) {
	if n == nil {
		return nil, nil
	}
	items := []*formula.Node{n}
	if n.Kind == formula.List {
		items = n.Args
	}
	places = []int{}
	for _, item := range items {
		name := item.Source
		if item.Kind == formula.Name || item.Kind == formula.Text {
			name = item.Name
		}
		isPlace := item.Kind == formula.Number && item.Value == math.Floor(item.Value) && item.Value >= 0
		switch place := slices.Index(s.Columns, name); {
		case place >= 0:
			places = append(places, place)
		case isPlace && (s.Columns == nil || item.Value < float64(len(s.Columns))):
			places = append(places, int(item.Value))
		default:
			err = errors.Join(err, item.Errorf("%q is not among the columns of x%s", name, suggest.Hint(name, s.Columns)))
		}
	}
	return places, err
}
