package gp

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
)

// Intervals describe the noise-free function at some points, and a new observation at each.
type Intervals struct {
	Mean, SD, Lower, Upper                   []float64
	SDObserved, LowerObserved, UpperObserved []float64
}

// Intervals predicts at the rows of x, with intervals of a level such as 0.95. The noise is the variance of
// a new observation, one number or one for each row. Left out, it is p.Noise.
func (p *Posterior) Intervals(x, noise graph.Expr, level float64) (*Intervals, error) {
	z, err := normalQuantile(level)
	if err != nil {
		return nil, err
	}
	mean, variance, err := p.Predict(x)
	if err != nil {
		return nil, err
	}
	noise = cmp.Or(noise, graph.Const(p.Noise))
	if p.draws != nil && p.Noise > 0 {
		d, _ := p.draws() // Predict has had them.
		noise = noise.Times(d.meanNoise() / p.Noise)
	}
	m, sd, observed := graph.Vector(mean), graph.Sqrt(graph.Vector(variance)), graph.Sqrt(graph.Vector(variance).Add(noise))
	v, err := graph.EvalAll([]graph.Expr{sd, m.Sub(sd.Times(z)), m.Add(sd.Times(z)), observed, m.Sub(observed.Times(z)), m.Add(observed.Times(z))})
	if err != nil {
		return nil, fmt.Errorf("gp: the noise: %w", err)
	}
	return &Intervals{mean, v[0].Data, v[1].Data, v[2].Data, v[3].Data, v[4].Data, v[5].Data}, nil
}

// normalQuantile is the half-width of a standard normal's central interval.
func normalQuantile(level float64) (float64, error) {
	if !(level > 0 && level < 1) {
		return 0, fmt.Errorf("gp: the level is %g; it must be between 0 and 1", level)
	}
	return distuv.UnitNormal.Quantile((1 + level) / 2), nil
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
		return graph.Array{}, fmt.Errorf("gp: a grid of %d values in each of %d columns has %.3g rows; it needs from 2 to %d", count, len(measured), rows, mostMadeRows)
	}
	grid, run := newMatrix(int(rows), len(measured)), int(rows)
	for k, j := range measured {
		values := floats.Span(make([]float64, count), p.extents[j].Low, p.extents[j].High)
		run /= count
		for i := range grid.Shape.Rows() {
			grid.Row(i)[k] = values[i/run%count]
		}
	}
	return grid, nil
}
