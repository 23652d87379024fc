package gp

import (
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/starts"
	"github.com/gradfit/gradfit/optim"
)

// A coordinate is one entry of a free parameter. A positive one moves in its logarithm.
type coordinate struct {
	graph.Param
	name string
	of   *starts.Unknown // Nil for a parameter that the caller started.
	// The prior is even in the logarithm from low to high, and falls off as a power beyond. They are 0
	// if the caller gave a prior, or the parameter is not positive.
	low, high float64
	// tilt makes it in proportion to this power of the value over that range. For a noise that is ½: few rows cannot rule
	// out that there is none, and an even prior would put most of its weight there. For a lengthscale it is -½,
	// since few rows make a function look smoother than it is.
	tilt float64
}

func (t task) coordinates(fit *optim.Result) (all []coordinate) {
	const plausible = 100 // How far, as a factor, a variance may lie from y's, or another parameter from its estimate.
	for _, param := range fit.Params {
		i := t.unknowns.Index(param.Expr)
		for j := range param.Start.Data {
			c, value := coordinate{Param: param, name: param.Name}, fit.X[len(all)]
			if len(param.Start.Shape) > 0 {
				c.name = fmt.Sprintf("%s[%d]", param.Name, j)
			}
			if i >= 0 {
				c.of = &t.unknowns[i]
			}
			switch {
			case !param.Positive || !t.Prior.IsZero() && t.Prior.DependsOn(param.Expr):
			case i < 0:
				c.low, c.high = value/plausible, value*plausible
			case c.is(covariance.Variance):
				s := c.of.Spans[0]
				c.low, c.high = min(s.Low, s.High/plausible), s.High*plausible
			default:
				s := c.of.Spans[min(j, len(c.of.Spans)-1)]
				if c.low, c.high = s.Low, s.High; c.of.IsNoise() {
					c.low, c.tilt = 0, 0.5
				} else if c.is(covariance.Lengthscale) {
					c.tilt = -0.5
				}
			}
			all = append(all, c)
		}
	}
	return all
}

func (c coordinate) is(argument covariance.Argument) bool {
	return c.of != nil && c.of.Argument == argument
}

// moved is a value after a step in its coordinate.
func (c coordinate) moved(value, step float64) float64 {
	if c.Positive {
		return value * math.Exp(step)
	}
	return value + step
}

// slope is that of the value in its coordinate.
func (c coordinate) slope(value float64) float64 {
	if c.Positive {
		return value
	}
	return 1
}

// moved is a point after a step in each coordinate.
func moved(coordinates []coordinate, x, steps []float64) []float64 {
	x = slices.Clone(x)
	for i, step := range steps {
		x[i] = coordinates[i].moved(x[i], step)
	}
	return x
}

// energy is the negative log prior density of the coordinate, apart from the caller's.
func (c coordinate) energy(value float64) float64 {
	switch {
	case value < c.Lower || value > c.Upper:
		return math.Inf(1)
	case c.high > 0:
		return math.Log(max(c.low/value, value/c.high, 1)) - c.tilt*math.Log(min(max(value, c.low), c.high)/c.high)
	case c.Positive:
		return -math.Log(value) // The caller's density is of the value itself.
	}
	return 0
}

// bindAt compiles outputs whose variables are a fit's free parameters.
func bindAt(fit *optim.Result, outputs ...graph.Expr) (*graph.Binding, error) {
	program, err := graph.Compile(exprsOf(fit.Params), outputs...)
	if err != nil {
		return nil, err
	}
	return program.Bind(fit.Assignments()...)
}

func exprsOf(params []graph.Param) (exprs []graph.Expr) {
	for _, param := range params {
		exprs = append(exprs, param.Expr)
	}
	return exprs
}

func endToEnd(arrays []graph.Expr) graph.Expr {
	flat := make([]graph.Expr, len(arrays))
	for i, a := range arrays {
		flat[i] = a.Flatten()
	}
	return graph.Concat(flat...)
}
