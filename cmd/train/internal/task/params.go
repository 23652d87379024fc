package task

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/suggest"
)

// makeParams makes the parameters that formulas share.
func (s *Setup) makeParams() {
	s.params = map[string]graph.Expr{}
	for _, name := range s.Params.Names() {
		param, err := s.NewParam(name)
		if err != nil {
			param = graph.Invalid(err)
		}
		s.params[name] = param
	}
}

// Parameters lists the shared parameters, in the config's order.
func (s *Setup) Parameters() (params []graph.Expr) {
	for _, name := range s.Params.Names() {
		if s.params[name].Err() == nil {
			params = append(params, s.params[name])
		}
	}
	return params
}

// NewParam makes a parameter of its own from an entry of params.
func (s *Setup) NewParam(name string, opts ...graph.ParamOption) (graph.Expr, error) {
	entry, ok := s.Params.Get(name)
	if !ok {
		return graph.Expr{}, fmt.Errorf("unknown name %q: it is not under params%s", name, suggest.Hint(name, s.Params.Names()))
	}
	lower, upper := float64(entry.Min), float64(entry.Max)
	if opts = slices.Clip(opts); !math.IsInf(lower, -1) || !math.IsInf(upper, 1) {
		opts = append(opts, graph.Bounds(lower, upper))
	}
	if entry.Fixed || lower == upper {
		opts = append(opts, graph.Fixed)
	}
	var param graph.Expr
	switch {
	case entry.Start.List != nil:
		param = graph.NewArrayParam(name, graph.Vector(entry.Start.List), opts...)
	case entry.Start.One != nil:
		param = graph.NewParam(name, *entry.Start.One, opts...)
	case lower == upper:
		param = graph.NewParam(name, lower, opts...)
	default:
		param = graph.Unknown(name, opts...)
	}
	if err := param.Err(); err != nil {
		return graph.Expr{}, s.Errorf("params."+name, "%w", err)
	}
	return param, nil
}

// Prior sums the negative log priors that the config gives these parameters. It is zero if none has one.
func (s *Setup) Prior(params ...graph.Expr) (sum graph.Expr, err error) {
	var faults []error
	for _, e := range params {
		param, _ := e.Param()
		entry, _ := s.Params.Get(param.Name)
		if entry.Prior.IsZero() {
			continue
		}
		call, err := entry.Prior.Parse()
		if err != nil {
			return sum, err
		}
		switch term, err := family.Prior(call, e); {
		case err != nil:
			faults = append(faults, entry.Prior.Place(err))
		case sum.IsZero():
			sum = term
		default:
			sum = sum.Add(term)
		}
	}
	return sum, errors.Join(faults...)
}
