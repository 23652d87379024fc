package pwlr

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/family"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/pwlr/internal/lsq"
)

// A sample is the data of one fit. It shares the caller's memory.
type sample struct {
	polyline.Points // W is the weight times the frequency.
	weights         family.Weights
	covariates      [][]float64
	offset          []float64
	least, most     float64 // Of x.
	count           int     // The rows that have weight.
}

// newSample checks all but the values of y, which the first sum over them does for free.
func (m Model) newSample(x, y graph.Expr) (*sample, error) {
	var s sample
	var err error
	if s.X, err = column("x", x, -1); err != nil {
		return nil, err
	}
	if s.Y, err = column("y", y, len(s.X)); err != nil {
		return nil, err
	}
	optional := func(name string, e graph.Expr, rule string, allows func(float64) bool) (values []float64) {
		if err != nil || e.IsZero() {
			return nil
		}
		values, err = column(name, e, len(s.X))
		if i := slices.IndexFunc(values, func(v float64) bool { return !vec.Finite(v) || !allows(v) }); i >= 0 {
			err = fmt.Errorf("pwlr: the %s in row %d is %g; it must be finite%s", name, i+1, values[i], rule)
		}
		return values
	}
	anything, notNegative := func(float64) bool { return true }, func(v float64) bool { return v >= 0 }
	s.weights.Weight = optional("weight", m.Weights, " and not negative", notNegative)
	s.weights.Frequency = optional("frequency", m.Frequency, " and not negative", notNegative)
	if sigmas := optional("sigma", m.Sigma, " and above 0", func(v float64) bool { return v > 0 }); sigmas != nil {
		s.weights.Weight = make([]float64, len(sigmas))
		for i, sigma := range sigmas {
			s.weights.Weight[i] = 1 / (sigma * sigma)
		}
	}
	s.offset = optional("offset", m.Offset, "", anything)
	for _, c := range m.Covariates {
		if s.covariates = append(s.covariates, optional("covariate "+c.Name, c.Values, "", anything)); c.Values.IsZero() {
			err = fmt.Errorf("pwlr: the covariate %s has no values", c.Name)
		}
	}
	if err != nil {
		return nil, err
	}
	return &s, s.measure()
}

// measure sets the fields that follow from the columns.
func (s *sample) measure() error {
	if s.W = s.weights.Weight; s.W == nil {
		s.W = s.weights.Frequency
	} else if s.weights.Frequency != nil {
		s.W = floats.MulTo(make([]float64, len(s.W)), s.W, s.weights.Frequency)
	}
	if s.count = len(s.X) - floats.Count(func(w float64) bool { return w == 0 }, s.W); s.count == 0 {
		return errors.New("pwlr: there are no rows with weight to fit")
	}
	if s.least, s.most = extent(s.X); !vec.Finite(s.most - s.least) {
		return notFinite("x", s.X)
	}
	return nil
}

// take returns some of the rows, in the order given.
func (s *sample) take(rows []int) (*sample, error) {
	t := &sample{
		X: vec.Take(s.X, rows), Y: vec.Take(s.Y, rows),
		weights: family.Weights{Weight: vec.Take(s.weights.Weight, rows), Frequency: vec.Take(s.weights.Frequency, rows)},
		offset:  vec.Take(s.offset, rows),
	}
	for _, c := range s.covariates {
		t.covariates = append(t.covariates, vec.Take(c, rows))
	}
	return t, t.measure()
}

// sorted returns the rows that have weight, by rising x. It keeps the range of x.
func (s *sample) sorted() *sample {
	if s.count == len(s.X) && slices.IsSorted(s.X) {
		return s
	}
	t, _ := s.take(slices.DeleteFunc(s.order(), func(i int) bool { return s.Weight(i) == 0 })) // These rows have passed measure.
	t.least, t.most = s.least, s.most
	return t
}

// withoutTrailingZeros drops them from the end of x if sign is 1, and from its start if -1.
func (s *sample) withoutTrailingZeros(sign float64) (*sample, error) {
	end := math.Inf(-1)
	for i, y := range s.Y {
		if y != 0 && sign*s.X[i] > end {
			end = sign * s.X[i]
		}
	}
	if math.IsInf(end, -1) {
		return nil, errors.New("pwlr: every y is 0, so dropping the trailing zeros leaves no row")
	}
	return s.take(slices.DeleteFunc(vec.Sequence(len(s.X)), func(i int) bool { return sign*s.X[i] > end }))
}

// trend is the rise of the least squares line over the range of x, allowing for the covariates.
func (s *sample) trend() float64 {
	if s.covariates == nil || s.least == s.most {
		return s.Summary().Slope * (s.most - s.least)
	}
	s = s.sorted()
	line := lsq.Design{X: s.X, W: s.W, Covariates: s.covariates, Knots: []float64{s.least, s.most}}
	return line.Solve(s.Y, polyline.Price{}).Lines[0].Rise()
}

// bucketRows is the mean size of the buckets that order sorts one by one.
const bucketRows = 64

// order lists the rows by rising x. Dealing them into buckets first makes that
// several times faster than one sort, and lets the cores share it.
func (s *sample) order() []int {
	order := vec.Sequence(len(s.X))
	if slices.IsSorted(s.X) {
		return order
	}
	if slices.IsSortedFunc(s.X, func(a, b float64) int { return cmp.Compare(b, a) }) {
		slices.Reverse(order)
		return order
	}
	last := len(s.X) / bucketRows
	bucketOf := func(x float64) int { return int((x - s.least) / (s.most - s.least) * float64(last)) }
	ends := make([]int, last+3)
	for _, x := range s.X {
		ends[bucketOf(x)+2]++
	}
	for b := range ends[1:] {
		ends[b+1] += ends[b]
	}
	for i, x := range s.X {
		next := &ends[bucketOf(x)+1]
		order[*next] = i
		*next++
	}
	parallel.Run(parallel.Workers(), last+1, func(_, b int) {
		slices.SortFunc(order[ends[b]:ends[b+1]], func(i, j int) int { return cmp.Compare(s.X[i], s.X[j]) })
	})
	return order
}

// column evaluates a vector of the given length, or of any if that is negative.
func column(name string, e graph.Expr, length int) ([]float64, error) {
	array, err := shared(e)
	switch {
	case err != nil:
		return nil, fmt.Errorf("pwlr: %s: %w", name, err)
	case array.Shape.Cols() != 1:
		return nil, fmt.Errorf("pwlr: %s has %d columns; it must have one", name, array.Shape.Cols())
	case length > 0 && len(array.Data) == 0:
		return nil, fmt.Errorf("pwlr: %s is empty; a column of text has no Values, and table.Binary gives two labels as 0 and 1", name)
	case length >= 0 && len(array.Data) != length:
		return nil, fmt.Errorf("pwlr: x has %d rows but %s has %d", length, name, len(array.Data))
	}
	return array.Data, nil
}

// shared is e's value for reading only. Copying an input would take longer than the fit.
func shared(e graph.Expr) (graph.Array, error) {
	if n := ir.Ref(e).Node(); n != nil && n.Kind == ir.Leaf {
		return graph.Array{Shape: e.Shape(), Data: n.Source.Data}, nil
	}
	return e.Value()
}

// notFinite explains why a sum over the values is not finite.
func notFinite(name string, values []float64) error {
	if i := slices.IndexFunc(values, func(v float64) bool { return !vec.Finite(v) }); i >= 0 {
		return fmt.Errorf("pwlr: %s in row %d is %g; it must be finite", name, i+1, values[i])
	}
	return fmt.Errorf("pwlr: %s is so large that its error overflows; change its units", name)
}

// extentRows is enough rows to repay waking another core.
const extentRows = 1 << 17

// extent returns the least and the greatest value, or NaN if one of the values is.
func extent(values []float64) (least, most float64) {
	chunks := slices.Collect(slices.Chunk(values, extentRows))
	ends := make([]float64, 2*len(chunks))
	parallel.Run(parallel.Workers(), len(chunks), func(_, c int) {
		low, high := math.Inf(1), math.Inf(-1)
		for _, v := range chunks[c] { // Branches, being well predicted, are faster here than min and max.
			if v > high {
				high = v
			}
			if !(v >= low) {
				if low = v; math.IsNaN(v) {
					break
				}
			}
		}
		ends[2*c], ends[2*c+1] = low, high
	})
	return slices.Min(ends), slices.Max(ends)
}
