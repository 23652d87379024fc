package gp

import (
	"errors"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
)

// LeaveOneOut predicts each noisy row from all the others. The hyperparameters are held, and
// the coefficients estimated afresh.
type LeaveOneOut struct {
	// Mean and Variance are NaN for a row of weight 0, or one that a coefficient needs to itself.
	Mean, Variance []float64

	RMSE       float64 // The root mean square error.
	LogDensity float64 // The sum of the rows' log predictive densities.
	Coverage   float64 // The share of rows inside their 95% intervals.
}

// LeaveOneOut costs about one step of the fit.
func (p *Posterior) LeaveOneOut() (*LeaveOneOut, error) {
	if p.rows.y == nil {
		return nil, errors.New("gp: leave-one-out needs the fit's own posterior, not one that was loaded")
	}
	// With P the precision of y and α = P·y, the loss has the derivatives αᵢ in yᵢ and (Pᵢᵢ - αᵢ²)/2
	// in row i's noise. That is all that Rasmussen and Williams' equation 5.12 needs, under any solver.
	s := p.system()
	extra := graph.Vector(make([]float64, p.rows.count()))
	s.noise = s.noise.Add(extra)
	r := p.solver.likelihood(s)
	r.traceTerm = graph.Expr{}
	loss, _ := p.trend.integrate(r)
	gradients := graph.Gradient(loss, s.columns, extra)
	alpha := gradients[0].Col(p.trend.size())
	values, err := graph.EvalAll([]graph.Expr{alpha, gradients[1].Times(2).Add(graph.Square(alpha))})
	if err != nil {
		return nil, err
	}
	missing := slices.Repeat([]float64{math.NaN()}, p.rows.given)
	loo, count, rounding := &LeaveOneOut{Mean: missing, Variance: slices.Clone(missing)}, 0.0, 1e-12*slices.Max(values[1].Data)
	for i, precision := range values[1].Data {
		if precision <= rounding {
			continue
		}
		miss := values[0].Data[i] / precision
		loo.Mean[p.rows.index[i]], loo.Variance[p.rows.index[i]] = p.rows.y[i]-miss, 1/precision
		loo.RMSE += miss * miss
		loo.LogDensity -= (miss*miss*precision + math.Log(2*math.Pi/precision)) / 2
		const z95 = 1.959963984540054
		if count++; math.Abs(miss)*math.Sqrt(precision) <= z95 {
			loo.Coverage++
		}
	}
	loo.RMSE, loo.Coverage = math.Sqrt(loo.RMSE/count), loo.Coverage/count
	return loo, nil
}
