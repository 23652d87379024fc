package task

import (
	"errors"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/config"
	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/models/kernel"
)

// KernelReader reads the formulas of kernels and their noise, whose parameters are positive.
type KernelReader struct {
	Columns   []string     // Those that a kernel sees. They start as the entries of data.x.
	Unstarted []graph.Expr // The positive parameters that params gives no start.

	setup  *Setup
	params map[string]graph.Expr
}

// NewKernelReader has made no parameter yet.
func NewKernelReader(s *Setup) *KernelReader {
	return &KernelReader{Columns: frame.Names(s.First.X), setup: s, params: map[string]graph.Expr{}}
}

// Parameters lists those that the formulas named, in the config's order.
func (r *KernelReader) Parameters() (params []graph.Expr) {
	for _, name := range r.setup.Params.Names() {
		if param, ok := r.params[name]; ok {
			params = append(params, param)
		}
	}
	return params
}

// Read is kernel.Parse with its faults placed in the config.
func (r *KernelReader) Read(f config.Formula) (kernel.Kernel, error) {
	root, err := f.Parse()
	if err != nil {
		return nil, err
	}
	values, err := r.Declare(root.Names(), nil)
	if err != nil {
		return nil, err
	}
	k, err := kernel.Parse(f.Text, kernel.Scope{Columns: r.Columns, Values: values})
	return k, f.Place(err)
}

// Declare gives the parameters among some names, and makes those that are new. All but the signed are positive.
func (r *KernelReader) Declare(names, signed []string) (values map[string]graph.Expr, faults error) {
	values = map[string]graph.Expr{}
	for _, name := range names {
		entry, isParam := r.setup.Params.Get(name)
		if _, made := r.params[name]; isParam && !made {
			var options []graph.ParamOption
			if !slices.Contains(signed, name) {
				options = append(options, graph.Positive)
			}
			param, err := r.setup.NewParam(name, options...)
			if faults = errors.Join(faults, err); err != nil {
				continue
			}
			if r.params[name] = param; options != nil && entry.Start.Values() == nil {
				r.Unstarted = append(r.Unstarted, param)
			}
		}
		if isParam {
			values[name] = r.params[name]
		}
	}
	return values, faults
}
