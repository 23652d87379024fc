package optim

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
)

// ErrNotLeastSquares is returned where a loss has to be a sum of squared residuals and is not.
var ErrNotLeastSquares = errors.New("optim: the loss is not a sum of squared residuals")

var errResized = errors.New("optim: a Jacobian needs the parameters at the sizes they were made with; build the loss anew")

const (
	// mostStored is the largest Jacobian that is stored as a matter of course.
	// Past it only JᵀJ is formed, in one pass over the rows.
	mostStored = 1 << 15
	// gramIndependence is where JᵀJ has lost all but six digits.
	gramIndependence = 1e-5
	// mostJacobianColumns keeps the compiled Jacobian to a reasonable size.
	mostJacobianColumns = 1000
)

// A linearisation is the Jacobian J and the residuals r at a point, reduced to what a step needs.
type linearisation struct {
	Triangle columns // of [J r] = QR, in the search's coordinates
	Squares  float64 // rᵀr, which rises and falls with Loss
	Loss     float64 // +Inf where anything is undefined
}

// target is the part of the residuals that a step can change.
func (l *linearisation) target() []float64 { return l.Triangle[len(l.Triangle)-1] }

// residuals evaluates a least-squares loss together with its Jacobian.
type residuals struct {
	o       *Objective
	terms   []graph.Squares
	binding *graph.Binding
	stored  bool
	scratch columns
}

func (p *Problem) squares() ([]graph.Squares, error) {
	return cached(p, "squares", func() ([]graph.Squares, error) {
		if terms := graph.SumOfSquares(p.loss); terms != nil {
			return terms, nil
		}
		return nil, ErrNotLeastSquares
	})
}

func newResiduals(o *Objective) (*residuals, error) {
	terms, err := o.problem.squares()
	switch {
	case err != nil:
		return nil, err
	case len(o.entries) > mostJacobianColumns:
		return nil, fmt.Errorf("optim: a Jacobian in %d parameters is too large; the limit is %d", len(o.entries), mostJacobianColumns)
	case o.resized():
		return nil, errResized
	}
	rows := o.longestInput()
	for _, term := range terms {
		if shape := term.Residual.Shape(); len(shape) == 2 {
			rows = max(rows, shape.Size())
		}
	}
	r := &residuals{o: o, terms: terms}
	return r, r.bind(rows*len(o.entries) <= mostStored)
}

// bind switches to storing the Jacobian, or to forming only its Gram matrix.
func (r *residuals) bind(store bool) (err error) {
	p := r.o.problem
	r.stored = store
	if store {
		r.binding, err = r.o.bindProgram("jacobian", func() []graph.Expr {
			all := graph.Concat(weighted(r.terms)...)
			return append(append([]graph.Expr{p.loss}, graph.Partials(all, p.leaves...)...), all)
		})
		return err
	}
	r.binding, err = r.o.bindProgram("gram", func() []graph.Expr {
		gram := graph.Const(0)
		for _, part := range weighted(r.terms) {
			a := graph.Columns(append(graph.Partials(part, p.leaves...), part)...)
			gram = gram.Add(a.T().MatMul(a))
		}
		return []graph.Expr{p.loss, gram}
	})
	return err
}

// weighted gives each term as a vector whose squares add up to it.
func weighted(terms []graph.Squares) []graph.Expr {
	parts := make([]graph.Expr, len(terms))
	for i, term := range terms {
		parts[i] = term.Residual.Mul(graph.Sqrt(term.Weight.Mul(term.Factor))).Flatten()
	}
	return parts
}

func (r *residuals) linearise(x []float64, l *linearisation) (err error) {
	if l.Loss, err = r.o.run(r.binding, x); err != nil || !finite(l.Loss) {
		l.Squares = math.Inf(1)
		return err
	}
	n := len(x)
	if r.stored {
		residuals := r.binding.Output(1 + n).Data
		r.scratch.resize(len(residuals), n+1)
		for j, column := range r.scratch {
			copy(column, r.binding.Output(1+j).Data)
		}
		l.Squares = floats.Dot(residuals, residuals)
		l.Triangle.factor(r.scratch)
	} else {
		gram := r.binding.Output(1)
		l.Squares = gram.At(n, n)
		l.Triangle.factorGram(gram)
	}
	l.target()[n] = 0
	sum := l.Squares
	for j, column := range l.Triangle[:n] {
		floats.Scale(r.o.stretch(j), column)
		sum += floats.Dot(column, column)
	}
	if !finite(sum) {
		l.Loss, l.Squares = math.Inf(1), math.Inf(1)
	}
	return nil
}

// sharpen redoes l from the stored Jacobian if the Gram matrix has lost too many digits.
func (r *residuals) sharpen(x []float64, l *linearisation) (redone bool, err error) {
	if r.stored || l.Triangle.independence(len(x)) > gramIndependence {
		return false, nil
	}
	if err := r.bind(true); err != nil {
		return false, err
	}
	return true, r.linearise(x, l)
}
