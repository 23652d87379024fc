package gp

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
	"github.com/gradfit/gradfit/models/kernel"
)

// draws are samples from the posterior of the hyperparameters.
type draws struct {
	// Values has a row for each draw: the arguments of the built-in kernels, any parameters of the caller's own
	// kernels, and last the noise, which is one number or one for each row.
	Values    graph.Array `json:"values"`
	NoiseSize int         `json:"noise_size"`
	// Weights divide that noise, as the model's do. The rows' own also hold how a formula varies it.
	Weights []float64 `json:"weights,omitempty"`

	kernel    kernel.Kernel // In terms of the variables.
	variables []graph.Expr
	visited   [][]float64 // The free parameters after each sweep of the chain. They are not saved.
}

// parametrise puts an input in place of each argument of k's built-in kernels. It also returns what each
// variable stands for.
func (d *draws) parametrise(k kernel.Kernel, x graph.Array) (meanings []graph.Expr) {
	add := func(meaning graph.Expr) graph.Expr {
		d.variables = append(d.variables, graph.Array{Shape: meaning.Shape(), Data: make([]float64, meaning.Shape().Size())}.Expr())
		meanings = append(meanings, meaning)
		return d.variables[len(d.variables)-1]
	}
	d.kernel = covariance.Fill(k, func(slot covariance.Slot) graph.Expr { return add(cmp.Or(slot.Value, graph.Const(1))) })
	for _, param := range graph.Params(d.kernel.Matrix(x.Expr(), x.Expr())) {
		d.variables, meanings = append(d.variables, param.Expr), append(meanings, param.Expr)
	}
	return meanings
}

func (d *draws) meanNoise() (mean float64) {
	for i := range d.Values.Shape.Rows() {
		row := d.Values.Row(i)
		mean += stat.Mean(row[len(row)-d.NoiseSize:], nil)
	}
	return mean / float64(d.Values.Shape.Rows())
}

// average takes the mean over the draws of some linear function of the matrix of squared errors that the given
// mean has at the points. The rows are few, so it solves exactly, with one program for all the draws.
func (p *Posterior) average(points graph.Array, s selection, mean []float64, reduce func(errors graph.Expr) graph.Expr) (graph.Array, error) {
	d, err := p.draws()
	if err != nil {
		return graph.Array{}, err
	}
	x, noise := points.Expr(), graph.Vector(make([]float64, d.NoiseSize))
	drawn := p.system()
	drawn.Kernel, drawn.Noise = d.kernel, perRow(noise.Reshape([]int{d.NoiseSize}[:min(d.NoiseSize-1, 1)]...), d.Weights)
	gram, means, between := solver.Dense(drawn, s.of(d.kernel), p.trend.inputs(x))
	m, extra := p.trend.complete(p.trend.withPrior(gram), means, x, s)
	bias := m.Sub(graph.Vector(mean))
	program, err := graph.Compile(append(slices.Clone(d.variables), noise), reduce(between.Add(extra).Add(graph.DotProducts(bias, bias))))
	if err != nil {
		return graph.Array{}, err
	}
	binding, err := program.Bind()
	if err != nil {
		return graph.Array{}, err
	}
	total, count := graph.Array{Shape: binding.Output(0).Shape, Data: make([]float64, binding.Output(0).Shape.Size())}, 0.0
	for i := range d.Values.Shape.Rows() {
		if err = binding.Run(d.Values.Row(i)); err == nil { // A draw may be singular to this solver and not to the fit's.
			floats.Add(total.Data, binding.Output(0).Data)
			count++
		}
	}
	if count == 0 {
		return total, err
	}
	floats.Scale(1/count, total.Data)
	return total, nil
}

func (p *Posterior) averageVariance(points graph.Array, s selection, mean []float64) (variance []float64, err error) {
	block := solver.Block(p.rows.count())
	for from := 0; from < len(mean); from += block {
		to := min(from+block, len(mean))
		values, err := p.average(array.RowRange(points, from, to), s, mean[from:to], graph.Diagonal)
		if err != nil {
			return nil, err
		}
		for _, v := range values.Data {
			variance = append(variance, max(v, 0))
		}
	}
	return variance, nil
}
