package task

import (
	"errors"
	"math"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/models/kernel"
)

// KernelReader reads the formulas of a kernel and its noise, whose parameters are all positive.
type KernelReader struct {
	*Setup
	positive  map[string]graph.Expr
	Unstarted []graph.Expr // Those that params gives no start.
}

func NewKernelReader(s *Setup) *KernelReader {
	return &KernelReader{Setup: s, positive: map[string]graph.Expr{}}
}

// Parameters lists those that the formulas named, in the config's order.
func (r *KernelReader) Parameters() (params []graph.Expr) {
	for _, name := range r.Params.Names() {
		if param, ok := r.positive[name]; ok {
			params = append(params, param)
		}
	}
	return params
}

func (r *KernelReader) Read(f config.Formula) (kernel.Kernel, error) {
	root, err := f.Parse()
	if err != nil {
		return nil, err
	}
	k, err := r.kernel(root)
	return k, f.Place(err)
}

func (r *KernelReader) kernel(n *formula.Node) (kernel.Kernel, error) {
	_, isParam := r.Params.Get(n.Name)
	switch {
	case n.Kind == formula.Operator && len(n.Args) == 2 && (n.Name == "+" || n.Name == "*"):
		left, first := r.kernel(n.Args[0])
		right, second := r.kernel(n.Args[1])
		if n.Name == "+" {
			return kernel.Sum(left, right), errors.Join(first, second)
		}
		return kernel.Product(left, right), errors.Join(first, second)
	case n.Kind == formula.Number || n.Kind == formula.Name && isParam:
		variance, err := r.Argument(n)
		return kernel.Constant{Variance: variance}, err
	case n.Kind == formula.Call || n.Kind == formula.Name:
		return r.builtin(n)
	}
	return nil, n.Errorf("%q is no kernel: kernels such as rbf() can only be added and multiplied", n.Source)
}

func (r *KernelReader) builtin(call *formula.Node) (kernel.Kernel, error) {
	known, err := kernel.Arguments(call.Name)
	if err != nil {
		return nil, call.Errorf("%w", err)
	}
	names := []string{"columns"}
	for _, argument := range known {
		names = append(names, string(argument))
	}
	if i := slices.IndexFunc(call.Args, func(arg *formula.Node) bool { return arg.Keyword == nil }); i >= 0 {
		return nil, call.Args[i].Errorf("a kernel's argument needs its name, as in %s(%s=%s)", call.Name, names[min(2, len(known))], call.Args[i].Source)
	}
	given, err := call.Arguments(names...)
	columns, fault := r.columns(given["columns"])
	faults, arguments := []error{err, fault}, map[kernel.Argument]graph.Expr{}
	for _, argument := range known {
		if n := given[string(argument)]; n != nil {
			arguments[argument], fault = r.Argument(n)
			faults = append(faults, fault)
		}
	}
	k, err := kernel.New(call.Name, columns, arguments)
	return k, errors.Join(append(faults, err)...)
}

// columns reads entries of data.x, by name or else by place from 0.
func (r *KernelReader) columns(n *formula.Node) (places []int, err error) {
	if n == nil {
		return nil, nil
	}
	items, names := []*formula.Node{n}, frame.Names(r.First.X)
	if n.Kind == formula.List {
		items = n.Args
	}
	places = []int{}
	for _, item := range items {
		name := item.Source
		if item.Kind == formula.Name || item.Kind == formula.Text {
			name = item.Name
		}
		switch place := slices.Index(names, name); {
		case place >= 0:
			places = append(places, place)
		case item.Kind == formula.Number && item.Value == math.Floor(item.Value) && item.Value >= 0 && item.Value < float64(len(names)):
			places = append(places, int(item.Value))
		default:
			err = errors.Join(err, item.Errorf("%q is not among the columns of data.x%s", name, suggest.Hint(name, names)))
		}
	}
	return places, err
}

// Argument builds a number, a list, a parameter, or a formula of parameters.
func (r *KernelReader) Argument(n *formula.Node) (graph.Expr, error) {
	for _, name := range n.Names() {
		entry, isParam := r.Params.Get(name)
		if _, made := r.positive[name]; made || !isParam && name == "pi" {
			continue
		}
		param, err := r.NewParam(name, graph.Positive)
		if _, isPlaced := errors.AsType[*config.Error](err); isPlaced {
			return graph.Expr{}, err
		} else if err != nil {
			return graph.Expr{}, n.Errorf("%w", err)
		}
		if r.positive[name] = param; entry.Start.Values() == nil {
			r.Unstarted = append(r.Unstarted, param)
		}
	}
	return n.Expr(formula.Scope{Values: r.positive})
}
