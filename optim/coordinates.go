package optim

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
)

const (
	epsilon = 0x1p-52
	// logRange keeps a positive parameter within a factor of 1e100 of its
	// start, so that it never rounds to zero or infinity.
	logRange = 230
	// longestLogStep lets one step change a positive parameter about
	// 1000-fold. Longer ones land where the gradient has vanished.
	longestLogStep = 7
)

// An entry is one number of a free parameter.
type entry struct {
	param *graph.Param
	start float64
}

// bind lays the free parameters end to end, at the starts and sizes that with gives them.
func (p *Problem) bind(opts *Options, with []graph.Assignment) (*Objective, error) {
	if p.err != nil {
		return nil, p.err
	}
	o := &Objective{ctx: context.Background(), problem: p, opts: opts, given: with, with: with, params: slices.Clone(p.params)}
	size := 0
	for i := range o.params {
		param := &o.params[i]
		if value := assigned(param.Expr, with); value != param.Expr {
			var err error
			if param.Start, err = value.Value(); err != nil {
				return nil, err
			}
		}
		size += len(param.Start.Data)
	}
	o.entries, o.values = make([]entry, 0, size), make([]float64, size)
	o.Lower, o.Upper, o.Scale = make([]float64, 0, size), make([]float64, 0, size), make([]float64, 0, size)
	for i := range o.params {
		if err := o.addEntries(&o.params[i]); err != nil {
			return nil, err
		}
	}
	return o, nil
}

// assigned gives the last value that with assigns to leaf, or leaf itself.
func assigned(leaf graph.Expr, with []graph.Assignment) graph.Expr {
	for _, a := range slices.Backward(with) {
		if a.Target == leaf {
			return a.Value
		}
	}
	return leaf
}

func (o *Objective) addEntries(param *graph.Param) error {
	starts := param.Start.Data
	scale := param.Scale
	if param.Positive {
		scale = 1
	} else if scale == 0 {
		scale = min(floats.Norm(starts, 2)/math.Sqrt(float64(len(starts))), param.Upper-param.Lower)
	}
	for _, given := range starts {
		start, lower, upper := clamp(given, param.Lower, param.Upper), param.Lower, param.Upper
		if !finite(given) {
			return fmt.Errorf("optim: %s starts at %v; a start must be finite", param.Name, given)
		}
		if param.Positive {
			if start <= 0 {
				return fmt.Errorf("optim: %s starts at %v, but it must stay above 0", param.Name, given)
			}
			o.positive = append(o.positive, len(o.entries))
			lower, upper = max(math.Log(max(lower, 0)/start), -logRange), min(math.Log(upper/start), logRange)
		}
		o.entries = append(o.entries, entry{param, start})
		o.Lower, o.Upper, o.Scale = append(o.Lower, lower), append(o.Upper, upper), append(o.Scale, scale)
	}
	return nil
}

func (o *Objective) startingPoint() *Point {
	at := &Point{X: make([]float64, len(o.entries)), Loss: math.NaN()}
	for i, e := range o.entries {
		if !e.param.Positive {
			at.X[i] = e.start
		}
	}
	return at
}

// valuesAt gives the parameters' values at x, in a buffer that the next call reuses.
func (o *Objective) valuesAt(x []float64) []float64 {
	copy(o.values, x)
	for _, i := range o.positive {
		switch e := o.entries[i]; {
		case x[i] <= o.Lower[i] && x[i] > -logRange:
			o.values[i] = e.param.Lower
		case x[i] >= o.Upper[i] && x[i] < logRange:
			o.values[i] = e.param.Upper
		default:
			o.values[i] = clamp(e.start*math.Exp(x[i]), e.param.Lower, e.param.Upper)
		}
	}
	return o.values
}

// stretch is the derivative of entry i's value in its coordinate, at the last valuesAt.
func (o *Objective) stretch(i int) float64 {
	if o.entries[i].param.Positive {
		return o.values[i]
	}
	return 1
}

// entryName is "b" for a scalar and "w[3]" for an entry of an array.
func (o *Objective) entryName(i int) string {
	param := o.entries[i].param
	if len(param.Start.Shape) == 0 {
		return param.Name
	}
	first := slices.IndexFunc(o.entries, func(e entry) bool { return e.param == param })
	return fmt.Sprintf("%s[%d]", param.Name, i-first)
}

// resized reports whether a free parameter has been given another shape.
func (o *Objective) resized() bool {
	return slices.ContainsFunc(o.params, func(p graph.Param) bool { return !slices.Equal(p.Start.Shape, p.Shape()) })
}

// blocked reports whether a bound stops coordinate i of x from moving in the given direction.
func (o *Objective) blocked(x []float64, i int, direction float64) bool {
	return direction <= 0 && x[i] <= o.Lower[i] || direction >= 0 && x[i] >= o.Upper[i]
}

// move sets dst to x + step·direction, kept within the bounds, and reports whether they cut it short.
func (o *Objective) move(dst, x []float64, step float64, direction []float64) (clipped bool) {
	floats.AddScaledTo(dst, x, step, direction)
	for i, v := range dst {
		if v < o.Lower[i] || v > o.Upper[i] {
			dst[i], clipped = clamp(v, o.Lower[i], o.Upper[i]), true
		}
	}
	return clipped
}

// magnitude is the size against which a change in coordinate i counts as large or small.
func (o *Objective) magnitude(x []float64, i int) float64 {
	return cmp.Or(max(math.Abs(x[i]), o.Scale[i]), 1)
}

// within reports whether step changes no coordinate of x by more than the given share.
func (o *Objective) within(x, step []float64, share float64) bool {
	for i, d := range step {
		if !(math.Abs(d) <= share*o.magnitude(x, i)) {
			return false
		}
	}
	return true
}

// nudged gives a point a hundredth of a scale from x, in no special direction.
func (o *Objective) nudged(x, scale []float64) []float64 {
	nudged := make([]float64, len(x))
	for i := range nudged {
		nudged[i] = clamp(x[i]+math.Sin(float64(i+1))*cmp.Or(scale[i], 1)/100, o.Lower[i], o.Upper[i])
	}
	return nudged
}

// nearStart is a nudged start that does not depend on what the fit has measured since.
func (o *Objective) nearStart() []float64 {
	x := o.startingPoint().X
	return o.nudged(x, x)
}

func clamp[T int | float64](v, lower, upper T) T { return min(max(v, lower), upper) }

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// assign pairs parameters with their stretches of x.
func assign(params []graph.Param, x []float64) []graph.Assignment {
	assignments := make([]graph.Assignment, len(params))
	for i, param := range params {
		size := param.Start.Shape.Size()
		assignments[i] = param.To(graph.Array{Shape: param.Start.Shape, Data: x[:size:size]}.Expr())
		x = x[size:]
	}
	return assignments
}
