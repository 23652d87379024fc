package gp

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/confidence"
	"github.com/gradfit/gradfit/models/gp/internal/array"
)

// Intervals describe the noise-free function at some points, and a new observation at each.
type Intervals struct {
	Mean, SD, Lower, Upper                   []float64
	SDObserved, LowerObserved, UpperObserved []float64 // Nil under Bernoulli and Poisson.
	// Response is the expected y: a probability, a mean count, or else Mean. The others are the function's interval on that scale.
	Response, ResponseLower, ResponseUpper []float64
}

// Intervals predicts at the rows of x, with intervals of a level such as 0.95. The noise is the variance of
// a new observation, or under StudentT its squared scale: one number or one for each row. Left out, it is p.Noise.
func (p *Posterior) Intervals(x, noise graph.Expr, level float64) (*Intervals, error) {
	if err := confidence.Check("gp", level); err != nil {
		return nil, err
	}
	z := confidence.Normal(level)
	mean, variance, err := p.Predict(x)
	if err != nil {
		return nil, err
	}
	noise = cmp.Or(noise, graph.Const(p.Noise))
	if p.draws != nil && p.Noise > 0 {
		d, _ := p.draws() // Predict has had them.
		noise = noise.Times(d.meanNoise() / p.Noise)
	}
	spread, quantile := 1.0, z // Of the noise: its variance over its squared scale, and the end of its interval.
	if df := p.DegreesOfFreedom; p.Likelihood == StudentT {
		spread, quantile = df/(df-2), confidence.Student(level, df)
	}
	m, v, link := graph.Vector(mean), graph.Vector(variance), p.Likelihood.family().Link
	sd, half := graph.Sqrt(v), graph.Sqrt(v.Times(z*z).Add(noise.Times(quantile*quantile)))
	lower, upper := m.Sub(sd.Times(z)), m.Add(sd.Times(z))
	a, err := graph.EvalAll([]graph.Expr{
		sd, lower, upper, graph.Sqrt(v.Add(noise.Times(spread))), m.Sub(half), m.Add(half), p.Likelihood.response(m, sd), link.Mean(lower), link.Mean(upper),
	})
	if err != nil {
		return nil, fmt.Errorf("gp: the noise: %w", err)
	}
	if !p.Likelihood.hasNoise() {
		clear(a[3:6])
	}
	return &Intervals{mean, a[0].Data, a[1].Data, a[2].Data, a[3].Data, a[4].Data, a[5].Data, a[6].Data, a[7].Data, a[8].Data}, nil
}

// Ahead lists the next count values after the last row of a series, at its usual step.
// The kernel must see one column, apart from any that label groups.
func (p *Posterior) Ahead(count int) ([]float64, error) {
	measured := p.trend.measured()
	switch {
	case count < 1 || count > mostMadeRows:
		return nil, fmt.Errorf("gp: cannot go %d steps ahead; the number must be from 1 to %d", count, mostMadeRows)
	case len(measured) != 1:
		return nil, fmt.Errorf("gp: a forecast needs one column of x, not %d", len(measured))
	case p.extents[measured[0]].Step == 0:
		return nil, errors.New("gp: the model knows no step to forecast by")
	}
	e, values := p.extents[measured[0]], make([]float64, count)
	for i := range values {
		values[i] = e.High + float64(i+1)*e.Step
	}
	return values, nil
}

// mostMadeRows guards the memory against a slip of the finger.
const mostMadeRows = 10_000_000

// Grid spans the range of each column that the kernel sees, apart from any that label groups, with count even
// values. It has a row for every combination, and the last column changes fastest.
func (p *Posterior) Grid(count int) (graph.Array, error) {
	measured := p.trend.measured()
	rows := math.Pow(float64(count), float64(len(measured)))
	if count < 2 || rows > mostMadeRows || len(measured) == 0 {
		return graph.Array{}, fmt.Errorf("gp: cannot make a grid with a side of %d; it needs a column of x, a side of at least 2, and at most %d rows in all", count, mostMadeRows)
	}
	grid, run := array.Zeros(int(rows), len(measured)), int(rows)
	for k, j := range measured {
		values := floats.Span(make([]float64, count), p.extents[j].Low, p.extents[j].High)
		run /= count
		for i := range grid.Shape.Rows() {
			grid.Row(i)[k] = values[i/run%count]
		}
	}
	return grid, nil
}
