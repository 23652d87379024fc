package graph

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/vec"
)

// Param describes a parameter. It can be used as the parameter's expression.
type Param struct {
	Expr
	Name         string
	Start        Array
	Lower, Upper float64 // Bounds on each element; infinite where there is none.
	Scale        float64 // The size of a typical change; zero when unknown.
	Positive     bool
	Fixed        bool
	NoStart      bool // Start only holds the place of the values that a fit searches for.
	Integrated   bool // It counts as Fixed too, since no method moves it.
}

// ParamOption says something more about a parameter. A nil one says nothing.
type ParamOption func(*Param)

// Positive keeps a parameter above zero, by fitting its logarithm.
func Positive(p *Param) { p.Positive = true }

// Fixed holds a parameter at its start.
func Fixed(p *Param) { p.Fixed = true }

// NoStart has a fit search for the parameter's start, so that the one given only sets its shape.
// For a scalar, [Unknown] says the same.
func NoStart(p *Param) { p.NoStart = true }

// Integrated has a fit integrate the parameter out by Laplace's approximation, as for a random effect.
// The loss must then be a negative log density, of the data and of this parameter, constants included.
// The fit lowers the negative log marginal likelihood, and gives this parameter its most probable value.
func Integrated(p *Param) { p.Integrated, p.Fixed = true, true }

// Bounds keeps a parameter within limits that the optimum may lie on. Either may be infinite.
func Bounds(lower, upper float64) ParamOption {
	return func(p *Param) { p.Lower, p.Upper = lower, upper }
}

// Scale tells the optimiser the size of a typical change, where the start does not.
func Scale(typical float64) ParamOption { return func(p *Param) { p.Scale = math.Abs(typical) } }

// NewParam returns a scalar parameter. To share it between terms, use it in each.
func NewParam(name string, start float64, options ...ParamOption) Expr {
	return NewArrayParam(name, Const(start), options...)
}

// Unknown returns a scalar parameter that has no start. A fit searches for one, unless an assignment gives it.
func Unknown(name string, options ...ParamOption) Expr {
	return NewParam(name, 1, append(slices.Clip(options), NoStart)...)
}

// NewArrayParam returns a parameter with the shape of start, and a copy of its value.
func NewArrayParam(name string, start Expr, options ...ParamOption) Expr {
	value, err := start.Value()
	p := Param{Name: name, Start: value, Lower: math.Inf(-1), Upper: math.Inf(1)}
	for _, option := range options {
		if option != nil {
			option(&p)
		}
	}
	p.Start.Data = slices.Clone(value.Data)
	if p.NoStart {
		for i := range p.Start.Data {
			p.Start.Data[i] = p.placeholder()
		}
	}
	if err == nil {
		err = p.check()
	}
	if err != nil {
		return Invalid(fmt.Errorf("parameter %q: %w", name, err))
	}
	return leaf(start.shape(), ir.Source{Name: name, Data: p.Start.Data, Param: &ir.Param{
		Lower: p.Lower, Upper: p.Upper, Scale: p.Scale, Positive: p.Positive, Fixed: p.Fixed, NoStart: p.NoStart, Integrated: p.Integrated,
	}})
}

// placeholder is 1, or else a value strictly between the bounds, where most losses are defined.
func (p Param) placeholder() float64 {
	lower := p.Lower
	if p.Positive {
		lower = max(lower, 0)
	}
	switch {
	case lower < 1 && 1 < p.Upper:
		return 1
	case vec.Finite(p.Upper - lower):
		return lower + (p.Upper-lower)/2
	case vec.Finite(lower):
		return 2 * lower
	}
	return p.Upper - max(1, math.Abs(p.Upper))/2
}

func (p Param) check() error {
	if p.Integrated && (p.Positive || !math.IsInf(p.Lower, -1) || !math.IsInf(p.Upper, 1)) {
		return errors.New("it is integrated out, so it takes no bounds; for a positive value use its exponential")
	}
	if p.Fixed && p.NoStart {
		return errors.New("it is fixed, so it needs a value")
	}
	if ordered := p.Lower <= p.Upper; !ordered || p.Positive && p.Upper <= 0 {
		return fmt.Errorf("no value that it may take lies between its bounds, %g and %g", p.Lower, p.Upper)
	}
	for _, start := range p.Start.Data {
		if !vec.Finite(start) {
			return fmt.Errorf("the start is %g; it must be finite", start)
		}
		if p.Positive && !p.Fixed && start <= 0 {
			return fmt.Errorf("the start is %g; it must be above 0", start)
		}
	}
	return nil
}

// Param describes e, if it is a parameter. Its Start is a copy.
func (e Expr) Param() (Param, bool) {
	source := e.node().Source
	if source == nil || source.Param == nil {
		return Param{}, false
	}
	p := source.Param
	start := Array{e.Shape(), slices.Clone(source.Data)}
	return Param{e, source.Name, start, p.Lower, p.Upper, p.Scale, p.Positive, p.Fixed, p.NoStart, p.Integrated}, true
}

// Params lists the parameters that the expressions use, fixed ones too, in the order they were made.
func Params(of ...Expr) []Param {
	var params []Param
	for _, e := range leaves(of) {
		if p, ok := e.Param(); ok {
			params = append(params, p)
		}
	}
	return params
}
