// Package leastsquares is the Levenberg-Marquardt method, and the Jacobians that it and standard errors need.
package leastsquares

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/objective"
	"github.com/gradfit/gradfit/optim/internal/qr"
)

// ErrNotLeastSquares is returned where a loss has to be a sum of squared residuals and is not.
var ErrNotLeastSquares = errors.New("optim: the loss is not a sum of squared residuals")

// errResized is returned where a parameter was assigned a start of another shape.
var errResized = errors.New("optim: a Jacobian needs the parameters at the sizes they were made with; build the loss anew")

const (
	// mostStored is the largest Jacobian that is stored as a matter of course.
	// Past it only JᵀJ is formed, in one pass over the rows.
	mostStored = 1 << 15
	// gramIndependence is where JᵀJ has lost all but six digits.
	gramIndependence = 1e-5
	// mostColumns keeps the compiled Jacobian to a reasonable size.
	mostColumns = 1000
)

// A Linearisation is the Jacobian J and the residuals r at a point, reduced to what a step needs.
type Linearisation struct {
	X        []float64
	Triangle qr.Columns // of [J r] = QR, in the search's coordinates
	Squares  float64    // rᵀr, which rises and falls with Loss
	Loss     float64    // +Inf where anything is undefined
}

// target is the part of the residuals that a step can change.
func (l *Linearisation) target() []float64 { return l.Triangle[len(l.Triangle)-1] }

// Residuals evaluates a least-squares loss together with its Jacobian.
type Residuals struct {
	o        *objective.Objective
	Terms    []analysis.Squares
	binding  *graph.Binding
	stored   bool
	accuracy float64 // of the least accurate op, or 0
	scratch  qr.Columns
}

// Terms gives the squares that the loss is made of.
func Terms(p *objective.Problem) ([]analysis.Squares, error) {
	return objective.Cached(p, "squares", func() ([]analysis.Squares, error) {
		if terms := analysis.SumOfSquares(p.Loss); terms != nil {
			return terms, nil
		}
		return nil, ErrNotLeastSquares
	})
}

// New binds the residuals of a least-squares loss.
func New(o *objective.Objective) (*Residuals, error) {
	terms, err := Terms(o.Problem)
	switch {
	case err != nil:
		return nil, err
	case len(o.Entries) > mostColumns:
		return nil, fmt.Errorf("optim: a Jacobian in %d parameters is too large; the limit is %d", len(o.Entries), mostColumns)
	case o.Resized():
		return nil, errResized
	}
	rows := o.LongestInput()
	for _, term := range terms {
		if shape := term.Residual.Shape(); len(shape) == 2 {
			rows = max(rows, shape.Size())
		}
	}
	r := &Residuals{o: o, Terms: terms, accuracy: accuracyOf(o.Problem.Loss)}
	return r, r.bind(rows*len(o.Entries) <= mostStored)
}

// bind switches to storing the Jacobian, or to forming only its Gram matrix.
func (r *Residuals) bind(store bool) (err error) {
	p := r.o.Problem
	r.stored = store
	if store {
		r.binding, err = r.o.Binding(objective.Jacobian, func() []graph.Expr {
			outputs := []graph.Expr{p.Loss}
			for _, block := range blocks(p, r.Terms) {
				outputs = append(append(outputs, analysis.Partials(block, p.Leaves...)...), block)
			}
			return r.withoutRepeats(outputs...)
		})
		return err
	}
	r.binding, err = r.o.Binding(objective.Gram, func() []graph.Expr {
		gram := graph.Const(0)
		for _, part := range weighted(r.Terms) {
			a := graph.Columns(append(analysis.Partials(part, p.Leaves...), part)...)
			gram = gram.Add(a.T().MatMul(a))
		}
		return r.withoutRepeats(p.Loss, gram)
	})
	return err
}

// weighted gives each term as a vector whose squares add up to it.
func weighted(terms []analysis.Squares) []graph.Expr {
	parts := make([]graph.Expr, len(terms))
	for i, term := range terms {
		parts[i] = term.Weighted().Flatten()
	}
	return parts
}

// blocks gives the vectors whose Jacobians are stacked. Terms are joined unless each is quicker to differentiate alone.
func blocks(p *objective.Problem, terms []analysis.Squares) []graph.Expr {
	blocks, _ := objective.Cached(p, "blocks", func() ([]graph.Expr, error) {
		parts := weighted(terms)
		if len(parts) > 1 && slices.ContainsFunc(parts, func(part graph.Expr) bool { return !analysis.IsRowwise(part, p.Leaves...) }) {
			return []graph.Expr{graph.Concat(parts...)}, nil
		}
		return parts, nil
	})
	return blocks
}

// stack copies the stored [J r] into r.scratch, once its program has run.
func (r *Residuals) stack() {
	width, count, rows := len(r.o.Entries)+1, len(blocks(r.o.Problem, r.Terms)), 0
	for k := range count {
		rows += len(r.binding.Output((k + 1) * width).Data)
	}
	r.scratch.Resize(rows, width)
	for j, column := range r.scratch {
		for k := range count {
			column = column[copy(column, r.binding.Output(1+k*width+j).Data):]
		}
	}
}

// Linearise sets l to the residuals and their Jacobian at x.
func (r *Residuals) Linearise(x []float64, l *Linearisation) (err error) {
	l.X = append(l.X[:0], x...)
	if l.Loss, err = r.o.Run(r.binding, x); err != nil || !vec.Finite(l.Loss) {
		l.Squares = math.Inf(1)
		return err
	}
	n := len(x)
	if r.stored {
		r.stack()
		l.Squares = floats.Dot(r.scratch[n], r.scratch[n])
		l.Triangle.Factor(r.scratch)
	} else {
		gram := r.binding.Output(1)
		if l.Squares = gram.At(n, n); vec.Finite(l.Squares) && !vec.Finite(floats.Sum(gram.Data)) { // a column is too large to square
			if err := r.bind(true); err != nil {
				return err
			}
			return r.Linearise(x, l)
		}
		l.Triangle.FactorGram(gram)
	}
	l.target()[n] = 0
	sum := l.Squares
	for j, column := range l.Triangle[:n] {
		floats.Scale(r.o.Stretch(j), column)
		sum += floats.Norm(column, 1)
	}
	if !vec.Finite(sum) {
		l.Loss, l.Squares = math.Inf(1), math.Inf(1)
	}
	return nil
}

// Sharpen redoes l from the stored Jacobian if the Gram matrix has lost too many digits.
func (r *Residuals) Sharpen(x []float64, l *Linearisation) (redone bool, err error) {
	if r.stored || l.Triangle.Independence(len(x)) > gramIndependence {
		return false, nil
	}
	if err := r.bind(true); err != nil {
		return false, err
	}
	return true, r.Linearise(x, l)
}
