package gp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/array"
)

// trend restates the basis in features that are orthogonal on the rows, and y as a residual from
// least squares. The model is the same, but no digit is lost to the origin or units of x and y.
type trend struct {
	Centre     []float64   `json:"centre"` // Of each column that the kernel sees.
	Covariates int         `json:"covariates"`
	Transform  graph.Array `json:"transform"`           // The features are the basis times this.
	Shift      []float64   `json:"shift"`               // The least-squares coefficients of the basis.
	Labels     []int       `json:"labels,omitempty"`    // The kernel's columns that name groups.
	PriorGram  graph.Array `json:"prior_gram,omitzero"` // What a Gaussian prior adds to the Gram matrix of rows.Columns.

	basis    Basis
	constant float64 // The part of twice the loss that no parameter changes.
}

func (t *trend) size() int { return len(t.Shift) }

// inputs is the columns of x that the kernel sees.
func (t *trend) inputs(x graph.Expr) graph.Expr { return array.FirstColumns(x, len(t.Centre)) }

// measured lists those of them that are no labels.
func (t *trend) measured() []int {
	return slices.DeleteFunc(vec.Sequence(len(t.Centre)), func(j int) bool { return slices.Contains(t.Labels, j) })
}

// functions has a column for each basis function. It is zero if there is none.
func (t *trend) functions(x graph.Expr) graph.Expr {
	columns := t.basis.columns(t.inputs(x), t.measured(), t.Centre)
	if t.Covariates > 0 {
		columns = append(columns, x.SelectCols(vec.Sequence(x.Shape().Cols())[len(t.Centre):]...))
	}
	if len(columns) == 0 {
		return graph.Expr{}
	}
	return graph.Columns(columns...)
}

// at gives the features at x, and the part of the mean that was taken out of y.
func (t *trend) at(x graph.Expr) (features, shift graph.Expr) {
	h := t.functions(x)
	return h.MatMul(t.Transform.Expr()), h.MatMul(graph.Vector(t.Shift))
}

// original turns coefficients of functions into those of the basis as the caller knows it.
func (t *trend) original(coefficients []float64) []float64 {
	if p, ok := t.basis.(Polynomial); ok {
		p.uncentre(coefficients, vec.Take(t.Centre, t.measured()))
	}
	return coefficients
}

// newTrend also returns rows.Columns.
func (m Model) newTrend(x graph.Array, y []float64) (t *trend, columns graph.Array, err error) {
	t = &trend{basis: m.Basis, Covariates: m.Covariates, Labels: m.labels, constant: float64(len(y)) * math.Log(2*math.Pi)}
	for j := range x.Shape.Cols() - m.Covariates {
		values := array.Column(x, j)
		t.Centre = append(t.Centre, floats.Min(values)/2+floats.Max(values)/2)
	}
	functions := t.functions(x.Expr())
	if functions.IsZero() {
		if m.BasisMean != nil || m.BasisVariance != nil {
			err = errors.New("gp: a prior on the coefficients needs a basis")
		}
		return t, graph.Array{Shape: graph.Shape{len(y), 1}, Data: slices.Clone(y)}, err
	}
	table, err := readMatrix("the basis", graph.Columns(functions, graph.Vector(y)))
	if err != nil {
		return nil, columns, err
	}
	prior, err := t.priorRows(m.BasisMean, m.BasisVariance, table.Shape.Cols()-1)
	if err != nil {
		return nil, columns, err
	}
	// y's spread stands in for the covariance, to weigh the rows against the prior's.
	floats.Scale(1/cmp.Or(stat.PopStdDev(y, nil), 1), table.Data)
	if err := t.orthogonalise(append(table.Data, prior.Data...), table.Shape.Cols()); err != nil {
		return nil, columns, err
	}
	restate := func(functions, y graph.Expr) graph.Expr {
		return graph.Columns(functions.MatMul(t.Transform.Expr()), y.Sub(functions.MatMul(graph.Vector(t.Shift))))
	}
	if prior.Data != nil {
		p := restate(array.FirstColumns(prior.Expr(), t.size()), prior.Expr().Col(t.size()))
		if t.PriorGram, err = p.T().MatMul(p).Value(); err != nil {
			return nil, columns, err
		}
	}
	if columns, err = restate(functions, graph.Vector(y)).Value(); err == nil && prior.Data == nil && m.Likelihood == Bernoulli {
		t.setWeakPrior(columns)
	}
	return t, columns, err
}

// setWeakPrior replaces the vague prior by one that lets each feature move the log odds by about 10. Under a vague one,
// the likelihood of classes rises for ever with the kernel's variance, as more offsets then fit them.
func (t *trend) setWeakPrior(columns graph.Array) {
	const variance = 10 * 10
	n := float64(columns.Shape.Rows())
	t.PriorGram, t.constant = array.Zeros(t.size()+1, t.size()+1), n*math.Log(2*math.Pi)
	for j := range t.size() {
		feature := array.Column(columns, j)
		precision := floats.Dot(feature, feature) / n / variance
		t.PriorGram.Row(j)[j], t.constant = precision, t.constant-math.Log(precision)
	}
}

// priorRows writes a Gaussian prior as one more observation of each coefficient, with unit
// noise: a row of the functions and then y. A vague prior has no rows.
func (t *trend) priorRows(means, variances []float64, size int) (rows graph.Array, err error) {
	if variances == nil {
		if t.constant -= float64(size) * math.Log(2*math.Pi); means != nil {
			err = errors.New("gp: the coefficients' prior has a mean, so it needs a variance")
		}
		return rows, err
	}
	if means == nil {
		means = []float64{0}
	}
	for _, given := range [][]float64{means, variances} {
		if len(given) != 1 && len(given) != size {
			return rows, fmt.Errorf("gp: the coefficients' prior lists %d numbers, but the basis has %d functions", len(given), size)
		}
	}
	rows = array.Zeros(size, size+1)
	for j := range size {
		unit := make([]float64, size)
		unit[j] = 1
		for i, v := range t.original(unit) {
			rows.Row(i)[j] = v
		}
	}
	for i := range size {
		mean, variance := means[i%len(means)], variances[i%len(variances)]
		if !(variance > 0) || math.IsNaN(mean*0+variance*0) {
			return rows, fmt.Errorf("gp: a coefficient's prior has mean %g and variance %g; both must be finite, and the variance above 0", mean, variance)
		}
		rows.Row(i)[size] = mean
		floats.Scale(1/math.Sqrt(variance), rows.Row(i))
		t.constant += math.Log(variance)
	}
	return rows, nil
}

// orthogonalise sets Transform and Shift from the QR factorisation of a table of the functions and y.
func (t *trend) orthogonalise(table []float64, width int) error {
	const rounding = 1e-12 // A function with less than this share of its own is collinear.
	a, size := blas64.General{Rows: len(table) / width, Cols: width, Stride: width, Data: table}, width-1
	if a.Rows < size {
		return fmt.Errorf("gp: the basis has %d functions, so it needs as many rows, not %d; or give the coefficients a prior", size, a.Rows)
	}
	lapack64.Geqrf(a, make([]float64, min(a.Rows, width)), make([]float64, width), width)
	t.Transform, t.Shift = array.Zeros(size, size), make([]float64, size)
	for i := range size {
		copy(t.Transform.Row(i)[i:], table[i*width+i:])
		t.Shift[i] = table[i*width+size]
	}
	for j := range size {
		own := math.Abs(t.Transform.At(j, j))
		if !(own > rounding*floats.Norm(array.Column(t.Transform, j), 2)) {
			return &CollinearError{j}
		}
		t.constant += 2 * math.Log(own)
	}
	r := blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: size, Stride: size, Data: t.Transform.Data}
	blas64.Trsv(blas.NoTrans, r, blas64.Vector{N: size, Inc: 1, Data: t.Shift})
	lapack64.Trtri(r)
	return nil
}
