package gp

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/array"
)

// rows is the data as the solvers take it.
type rows struct {
	X       graph.Array `json:"x"`                 // The columns that the kernel sees.
	Columns graph.Array `json:"columns"`           // The trend's features, and then y less its least-squares fit.
	Weights []float64   `json:"weights,omitempty"` // Nil means 1.

	// Under a likelihood that is not Gaussian, y is on the function's scale, and the next two hold what was given.
	y, observed, givenWeights []float64
	nearMode                  []float64   // Where to start the search for the mode, if not at y.
	noise                     graph.Array // The likelihood's own, once the rows hold pseudo-observations. It is not reordered.

	index []int // Where each was among the rows given.
	given int   // How many those were.
}

func (m Model) read(x, y graph.Expr) (r rows, _ *trend, err error) {
	if r.X, err = readMatrix("x", x); err != nil {
		return r, nil, err
	}
	r.given = r.X.Shape.Rows()
	if r.y, err = readVector("y", y, r.given); err != nil {
		return r, nil, err
	}
	if m.Covariates < 0 || m.Covariates >= r.X.Shape.Cols() {
		return r, nil, fmt.Errorf("gp: Covariates is %d; it must leave the kernel one of the %d columns of x", m.Covariates, r.X.Shape.Cols())
	}
	if r.index = vec.Sequence(r.given); !m.Weights.IsZero() {
		if r, err = r.weighted(m.Weights); err != nil {
			return r, nil, err
		}
	}
	if m.Likelihood != Gaussian {
		r.observed, r.givenWeights, r.y = r.y, r.Weights, make([]float64, len(r.y))
	}
	if err := m.checkLikelihood(r); err != nil {
		return r, nil, err
	}
	for i, y := range r.observed {
		r.y[i] = distributions[m.Likelihood].first(y)
	}
	t, columns, err := m.newTrend(r.X, r.y)
	if err != nil {
		return r, nil, err
	}
	r.Columns = columns
	r.X, err = t.inputs(r.X.Expr()).Value()
	return r, t, err
}

func (r rows) weighted(weights graph.Expr) (_ rows, err error) {
	if r.Weights, err = readVector("the weight", weights, r.given); err != nil {
		return r, err
	}
	if i := slices.IndexFunc(r.Weights, func(w float64) bool { return w < 0 }); i >= 0 {
		return r, fmt.Errorf("gp: the weight of row %d is %g; it must not be negative", i+1, r.Weights[i])
	}
	kept := slices.DeleteFunc(vec.Sequence(r.given), func(i int) bool { return r.Weights[i] == 0 })
	if len(kept) == 0 {
		return r, errors.New("gp: every weight is 0")
	}
	return r.take(kept), nil
}

// readMatrix evaluates data that has a point in each row.
func readMatrix(name string, e graph.Expr) (graph.Array, error) {
	if e.IsZero() {
		return graph.Array{}, fmt.Errorf("gp: %s is not given", name)
	}
	a, err := e.Value()
	switch {
	case err != nil:
		return a, fmt.Errorf("gp: %s: %w", name, err)
	case len(a.Data) == 0:
		return a, fmt.Errorf("gp: %s is empty; a column of text has no Values, and table.Binary gives two labels as 0 and 1", name)
	case len(graph.Params(e)) > 0:
		return a, fmt.Errorf("gp: %s depends on a parameter; only the kernel and the noise may", name)
	}
	if i := slices.IndexFunc(a.Data, func(v float64) bool { return math.IsNaN(v - v) }); i >= 0 {
		return a, fmt.Errorf("gp: %s is %g in row %d", name, a.Data[i], 1+i/a.Shape.Cols())
	}
	return graph.Array{Shape: graph.Shape{a.Shape.Rows(), a.Shape.Cols()}, Data: a.Data}, nil
}

func readVector(name string, e graph.Expr, length int) ([]float64, error) {
	a, err := readMatrix(name, e)
	if err == nil && (len(a.Data) != length || a.Shape.Cols() != 1) {
		err = fmt.Errorf("gp: %s has shape %v, not one number for each of the %d rows of x", name, e.Shape(), length)
	}
	return a.Data, err
}

func (r rows) count() int { return r.X.Shape.Rows() }

func (r rows) residuals() []float64 { return array.Column(r.Columns, r.Columns.Shape.Cols()-1) }

// offsets are the part of y that was taken out of Columns.
func (r rows) offsets() []float64 {
	return floats.SubTo(make([]float64, r.count()), r.y, r.residuals())
}

func (r rows) take(which []int) rows {
	r.X, r.Columns = array.TakeRows(r.X, which), array.TakeRows(r.Columns, which)
	r.Weights, r.y, r.index = vec.Take(r.Weights, which), vec.Take(r.y, which), vec.Take(r.index, which)
	r.observed, r.givenWeights, r.nearMode = vec.Take(r.observed, which), vec.Take(r.givenWeights, which), vec.Take(r.nearMode, which)
	return r
}

func (r rows) sortedBy(j int) rows {
	if times := array.Column(r.X, j); !slices.IsSorted(times) {
		return r.take(array.Ranking(times))
	}
	return r
}
