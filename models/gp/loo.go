package gp

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
)

// LeaveOneOut predicts each noisy row from all the others. The hyperparameters are held, and
// the coefficients estimated afresh.
type LeaveOneOut struct {
	// Mean and Variance are NaN for a row of weight 0, or one that a coefficient needs to itself.
	// Under a likelihood that is not Gaussian they are the function's, without noise.
	Mean, Variance []float64

	RMSE       float64 // The root mean square error.
	LogDensity float64 // The sum of the rows' log predictive densities.
	Coverage   float64 // The share of rows inside their 95% intervals. It is NaN unless the likelihood is Gaussian.
}

// LeaveOneOut costs about one step of the fit.
func (p *Posterior) LeaveOneOut() (*LeaveOneOut, error) {
	if p.rows.y == nil {
		return nil, errors.New("gp: leave-one-out needs the fit's own posterior, not one that was loaded")
	}
	values, err := p.heldOut()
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
	if p.Likelihood != Gaussian {
		err = p.scoreObservations(loo)
	}
	return loo, err
}

// solveHeldOut gives α = P·y and the diagonal of P, the precision of y. That is all that Rasmussen and Williams' equation 5.12 needs.
// Under any solver, the loss has the derivatives αᵢ in yᵢ and (Pᵢᵢ - αᵢ²)/2 in row i's noise.
func (p *Posterior) solveHeldOut() ([]graph.Array, error) {
	s := p.system()
	extra := graph.Vector(make([]float64, p.rows.count()))
	s.Noise = s.Noise.Add(extra)
	r := p.solver.Likelihood(s)
	r.TraceTerm = graph.Expr{}
	loss, _ := p.trend.integrate(r)
	gradients := graph.Gradient(loss, s.Columns, extra)
	alpha := gradients[0].Col(p.trend.size())
	return graph.EvalAll([]graph.Expr{alpha, gradients[1].Times(2).Add(graph.Square(alpha))})
}

// scoreObservations turns the predictions of pseudo-observations into those of the function, and scores y under them.
func (p *Posterior) scoreObservations(loo *LeaveOneOut) error {
	r := p.rows
	for i, row := range r.index {
		loo.Variance[row] = max(loo.Variance[row]-p.Noise/r.Weights[i], 0)
	}
	mean, sd := graph.Vector(vec.Take(loo.Mean, r.index)), graph.Sqrt(graph.Vector(vec.Take(loo.Variance, r.index)))
	node, counts := graph.Vector([]float64{0}), graph.Vector(slices.Repeat([]float64{1}, r.count()))
	losses := graph.Gradient(p.Likelihood.lossOf(mean.Add(sd.Mul(node.At(0))), r, r.noise.Expr(), p.DegreesOfFreedom, counts), counts)[0]
	program, err := graph.Compile([]graph.Expr{node}, losses, p.Likelihood.response(mean, sd))
	if err != nil {
		return err
	}
	binding, err := program.Bind()
	nodes, weights := normalNodes()
	densities := slices.Repeat([]float64{math.Inf(-1)}, r.count()) // Their logarithms.
	for k := 0; k < len(nodes) && err == nil; k++ {
		err = binding.Run(nodes[k : k+1])
		for i, loss := range binding.Output(0).Data {
			densities[i] = floats.LogSumExp([]float64{densities[i], math.Log(weights[k]) - loss})
		}
	}
	if err != nil {
		return err
	}
	squares, count := 0.0, 0.0
	loo.LogDensity, loo.Coverage = 0, math.NaN()
	for i, expected := range binding.Output(1).Data {
		if miss := r.observed[i] - expected; !math.IsNaN(miss) {
			loo.LogDensity, squares, count = loo.LogDensity+densities[i], squares+miss*miss, count+1
		}
	}
	loo.RMSE = math.Sqrt(squares / count)
	return nil
}
