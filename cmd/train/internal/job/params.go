package job

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/optim"
)

// makeParams makes the parameters that formulas share. One with no start is a fault
// only where a formula uses it, since a kernel can take its start from the data.
func (s *setup) makeParams() {
	s.params = map[string]graph.Expr{}
	for _, name := range s.Params.Names() {
		param, err := s.newParam(name, graph.Expr{})
		if err != nil {
			param = graph.Invalid(err)
		}
		s.params[name] = param
	}
}

// parameters lists the shared parameters that have a start, in the config's order.
func (s *setup) parameters() (params []graph.Expr) {
	for _, name := range s.Params.Names() {
		if s.params[name].Err() == nil {
			params = append(params, s.params[name])
		}
	}
	return params
}

// newParam makes a parameter of its own from an entry of params. If that has no
// start it takes the fallback, moved inside the bounds.
func (s *setup) newParam(name string, fallback graph.Expr, opts ...graph.ParamOption) (graph.Expr, error) {
	entry, ok := s.Params.Get(name)
	if !ok {
		return graph.Expr{}, fmt.Errorf("unknown name %q: it is not under params%s", name, suggest.Hint(name, s.Params.Names()))
	}
	lower, upper := float64(entry.Min), float64(entry.Max)
	start, isList := slices.Clone(entry.Start.Values()), entry.Start.List != nil
	if start == nil {
		if fallback.IsZero() {
			return graph.Expr{}, fmt.Errorf("the parameter %q needs a start under params", name)
		}
		value, err := fallback.Value()
		if err != nil {
			return graph.Expr{}, err
		}
		isList = len(value.Shape) > 0
		for _, v := range value.Data {
			start = append(start, min(max(v, lower), upper))
		}
	}
	if opts = slices.Clip(opts); !math.IsInf(lower, -1) || !math.IsInf(upper, 1) {
		opts = append(opts, graph.Bounds(lower, upper))
	}
	if entry.Fixed || lower == upper {
		opts = append(opts, graph.Fixed)
	}
	param := graph.NewParam(name, start[0], opts...)
	if isList {
		param = graph.NewArrayParam(name, graph.Vector(start), opts...)
	}
	if err := param.Err(); err != nil {
		return graph.Expr{}, s.Errorf("params."+name, "%w", err)
	}
	return param, nil
}

// prior sums the negative log priors that the config gives these parameters. It is zero if none has one.
func (s *setup) prior(params ...graph.Expr) (sum graph.Expr, err error) {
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
		switch term, err := priorLoss(call, e); {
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

// estimatesOf reads parameters from a fit. The uncertainty may be nil.
func estimatesOf(fit *optim.Result, u *optim.Uncertainty, params ...graph.Expr) (estimates []estimate, err error) {
	gradients := make([]graph.Array, len(params))
	if fit.Status != optim.Interrupted { // An interrupted run has no time for another evaluation.
		if gradients, err = fit.Gradients(params...); err != nil {
			return nil, err
		}
	}
	for i, e := range params {
		param, _ := e.Param()
		next := estimate{name: param.Name, gradient: gradients[i]}
		if next.value, err = fit.Value(e); err == nil && u != nil && slices.Contains(u.Params, e) {
			next.stdError, err = u.StdError(e)
		}
		if err != nil {
			return nil, err
		}
		estimates = append(estimates, next)
	}
	return estimates, nil
}
