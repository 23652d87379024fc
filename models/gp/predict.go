package gp

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/kernel"
)

// Predict gives the mean and variance of the noise-free function, trend included, at each row of x.
// It takes the rows in blocks, so their number does not matter to its working memory.
func (p *Posterior) Predict(x graph.Expr) (mean, variance []float64, err error) {
	return p.predict(x, kernel.Terms(p.Kernel), nil, true)
}

// Trend is Predict for the basis functions' part alone.
func (p *Posterior) Trend(x graph.Expr) (mean, variance []float64, err error) {
	return p.predict(x, nil, nil, true)
}

// Component is Predict for one of kernel.Terms(p.Kernel) alone. The components' means
// and the trend's add up to that of Predict.
func (p *Posterior) Component(term int, x graph.Expr) (mean, variance []float64, err error) {
	terms := kernel.Terms(p.Kernel)
	if term < 0 || term >= len(terms) {
		return nil, nil, fmt.Errorf("gp: there is no term %d; the kernel has terms 0 to %d", term, len(terms)-1)
	}
	return p.predict(x, terms[term:term+1], slices.Concat(terms[:term], terms[term+1:]), false)
}

// Covariance is that of the noise-free function between the rows of x.
func (p *Posterior) Covariance(x graph.Expr) (*mat.SymDense, error) {
	_, covariance, err := p.joint(x)
	if err != nil {
		return nil, err
	}
	for i := range covariance.Shape.Rows() {
		covariance.Row(i)[i] = max(covariance.At(i, i), 0)
	}
	return mat.NewSymDense(covariance.Shape.Rows(), covariance.Data), nil
}

// readPoints also returns the columns that the kernel sees.
func (p *Posterior) readPoints(x graph.Expr) (points, inputs graph.Array, err error) {
	if points, err = readMatrix("x", x); err != nil {
		return points, inputs, err
	}
	if got, want := points.Shape.Cols(), len(p.trend.Centre)+p.trend.Covariates; got != want {
		return points, inputs, fmt.Errorf("gp: x has %d columns, and the fit had %d", got, want)
	}
	if inputs, err = p.trend.inputs(points.Expr()).Value(); err != nil {
		return points, inputs, err
	}
	return points, inputs, covariance.Check(p.Kernel, inputs)
}

// withCoefficients completes a prediction from the process's means given each of rows.Columns, as in
// Rasmussen and Williams' equation 2.41. The result is to add to the process's covariance.
func (p *Posterior) withCoefficients(means, x graph.Expr, withTrend bool) (mean, covariance graph.Expr) {
	size := p.trend.size()
	if mean = means.Col(size); size == 0 {
		return mean, graph.Expr{}
	}
	unexplained := firstColumns(means, size).Neg()
	if withTrend {
		features, shift := p.trend.at(x)
		mean, unexplained = mean.Add(shift), unexplained.Add(features)
	}
	precision, pull := p.trend.normalEquations(p.gram.Expr())
	spread := graph.SolveLower(graph.Cholesky(precision), unexplained.T())
	return mean.Add(unexplained.MatMul(graph.Solve(precision, pull))), spread.T().MatMul(spread)
}

func (p *Posterior) predict(x graph.Expr, wanted, others []kernel.Kernel, withTrend bool) (mean, variance []float64, err error) {
	points, inputs, err := p.readPoints(x)
	if err != nil {
		return nil, nil, err
	}
	// Each of these tables has a row for each point, and is fed to the program a block at a time.
	tables, block := []graph.Array{points}, 1<<14
	switch {
	case len(wanted) == 0:
		tables = append(tables, newMatrix(points.Shape.Rows(), p.trend.size()+1), graph.Array{Shape: points.Shape[:1], Data: make([]float64, points.Shape.Rows())})
	case p.Solver == StateSpace:
		means, variance, err := p.smooth(wanted, others, inputs, p.rows.Columns)
		if err == nil {
			err = p.mendVariances(kernel.Sum(wanted...), inputs, variance.Data)
		}
		if err != nil {
			return nil, nil, err
		}
		tables = append(tables, means, variance)
	default:
		const blockElements, leastBlock = 1 << 19, 512
		block = min(block, max(blockElements/p.factors.points.Shape().Rows(), leastBlock))
	}
	values, err := inBlocks(tables, block, func(in []graph.Expr) []graph.Expr {
		if len(in) == 1 {
			means, covariance := p.factors.condition(kernel.Sum(wanted...), p.trend.inputs(in[0]))
			in = append(in, means, graph.Diagonal(covariance))
		}
		mean, extra := p.withCoefficients(in[1], in[0], withTrend)
		if !extra.IsZero() {
			extra = graph.Diagonal(extra)
		}
		return []graph.Expr{mean, graph.Max(plus(in[2], extra), graph.Const(0))}
	})
	if err != nil {
		return nil, nil, err
	}
	return values[0], values[1], nil
}

// inBlocks evaluates vectors that have an entry for each row of the tables, so many rows at a time.
func inBlocks(tables []graph.Array, block int, build func(in []graph.Expr) []graph.Expr) ([][]float64, error) {
	rows := tables[0].Shape.Rows()
	blockAt := func(from int) (parts []graph.Expr) {
		for _, table := range tables {
			shape, width := slices.Clone(table.Shape), table.Shape.Cols()
			shape[0] = min(block, rows-from)
			parts = append(parts, graph.Array{Shape: shape, Data: table.Data[from*width:][:shape[0]*width]}.Expr())
		}
		return parts
	}
	inputs := blockAt(0)
	outputs := build(slices.Clip(inputs))
	program, err := graph.Compile(nil, outputs...)
	if err != nil {
		return nil, err
	}
	binding, err := program.Bind()
	values := make([][]float64, len(outputs))
	for from := 0; from < rows && err == nil; from += block {
		var with []graph.Assignment
		for i, part := range blockAt(from) {
			with = append(with, inputs[i].To(part))
		}
		if err = binding.Set(with...); err == nil {
			err = binding.Run(nil)
		}
		for i := range values {
			values[i] = append(slices.Grow(values[i], rows-from), binding.Output(i).Data...)
		}
	}
	return values, err
}

// joint gives the mean at the rows of x and their whole covariance.
func (p *Posterior) joint(x graph.Expr) (mean, covariance graph.Array, err error) {
	points, inputs, err := p.readPoints(x)
	if err != nil {
		return mean, covariance, err
	}
	if err := checkMemory(points.Shape.Rows(), 0, "points"); err != nil {
		return mean, covariance, fmt.Errorf("gp: %w", err)
	}
	var means, own graph.Expr
	if p.Solver == StateSpace {
		smoothed, _, err := p.smooth(kernel.Terms(p.Kernel), nil, inputs, p.rows.Columns)
		if err == nil {
			own, err = p.seriesCovariance(inputs)
		}
		if means = smoothed.Expr(); err != nil {
			return mean, covariance, err
		}
	} else {
		means, own = p.factors.condition(p.Kernel, inputs.Expr())
	}
	m, extra := p.withCoefficients(means, points.Expr(), true)
	values, err := graph.EvalAll([]graph.Expr{m, plus(own, extra)})
	if err != nil {
		return mean, covariance, err
	}
	return values[0], values[1], nil
}
