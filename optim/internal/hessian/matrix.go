package hessian

import (
	"cmp"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/sparse"
	"github.com/gradfit/gradfit/internal/vec"
)

// A Matrix is a Hessian on some data. Its vectors hold the parameters end to end.
type Matrix struct {
	pattern *sparse.Pattern
	rank    []int32 // Each number's place in the order of elimination.
	terms   []placedTerm

	factor, inverse []float64
	damping         float64 // Of the factor, or NaN if that is out of date.
	isInverted      bool    // The inverse is that of the factor.
	permuted        []float64
}

// A placedTerm has the ranks of its rows and columns, and its entries' places among the values.
type placedTerm struct {
	rows, cols []int32
	places     []int32
	values     []float64
	mirrored   bool
}

// NewMatrix lays out a form, given the size of each parameter and the value of each of [Form.Indices].
// Those must be valid, as an evaluation of the loss will have shown.
func NewMatrix(f Form, sizes []int, indices [][]float64) (*Matrix, error) {
	m := &Matrix{rank: eliminationOrder(f, sizes), damping: math.NaN()}
	offsets, listed := make([]int, len(sizes)+1), f.Indices()
	for i, size := range sizes {
		offsets[i+1] = offsets[i] + size
	}
	ranksOf := func(use Use) []int32 {
		ranks := m.rank[offsets[use.Param]:offsets[use.Param+1]]
		if use.Index.IsZero() {
			return ranks
		}
		index := indices[slices.Index(listed, use.Index)]
		picked := make([]int32, len(index))
		for i, level := range index {
			picked[i] = ranks[int(level)]
		}
		return picked
	}
	for _, term := range f.Terms {
		m.terms = append(m.terms, placedTerm{rows: ranksOf(term.Row), cols: ranksOf(term.Col), mirrored: term.Row != term.Col})
	}
	var err error
	if m.pattern, err = sparse.NewPattern(len(m.rank), m.entries); err != nil {
		return nil, err
	}
	for k := range m.terms {
		t := &m.terms[k]
		t.places = make([]int32, len(t.rows))
		for i := range t.rows {
			t.places[i] = int32(m.pattern.Place(t.rows[i], t.cols[i]))
		}
	}
	m.factor, m.inverse, m.permuted = make([]float64, m.pattern.Size()), make([]float64, m.pattern.Size()), make([]float64, len(m.rank))
	return m, nil
}

// eliminationOrder takes the parameters with the most levels first, which leaves the least fill, and
// keeps together the numbers of one level.
func eliminationOrder(f Form, sizes []int) []int32 {
	factor := vec.Sequence(len(sizes)) // The first parameter that shares each one's levels.
	for _, term := range f.Terms {
		if term.Row.Index == term.Col.Index {
			factor[term.Row.Param] = min(factor[term.Row.Param], factor[term.Col.Param])
		}
	}
	type number struct{ param, level, place int }
	var numbers []number
	for param, size := range sizes {
		for level := range size {
			numbers = append(numbers, number{param, level, len(numbers)})
		}
	}
	slices.SortFunc(numbers, func(a, b number) int {
		return cmp.Or(sizes[b.param]-sizes[a.param], factor[a.param]-factor[b.param], a.level-b.level, a.param-b.param)
	})
	rank := make([]int32, len(numbers))
	for i, n := range numbers {
		rank[n.place] = int32(i)
	}
	return rank
}

func (m *Matrix) entries(yield func(i, j int32) bool) {
	for _, t := range m.terms {
		for i := range t.rows {
			if !yield(t.rows[i], t.cols[i]) {
				return
			}
		}
	}
}

// Set takes the values of the terms, which are outputs of a binding from the given one on, and reports whether
// they are new. If not, as for a quadratic loss, the factor and the inverse are kept.
func (m *Matrix) Set(from *graph.Binding, first int) (isNew bool) {
	for k := range m.terms {
		if t, values := &m.terms[k], from.Output(first+k).Data; !slices.Equal(values, t.values) {
			t.values, m.damping, isNew = append(t.values[:0], values...), math.NaN(), true
		}
	}
	return isNew
}

// Factor makes the Cholesky factor, after adding to the diagonal a multiple of its size (Marquardt's
// damping). It reports whether that is positive definite.
func (m *Matrix) Factor(damping float64) bool {
	if damping == m.damping {
		return true
	}
	clear(m.factor)
	for _, t := range m.terms {
		for i, value := range t.values {
			if t.mirrored && t.rows[i] == t.cols[i] {
				value *= 2
			}
			m.factor[t.places[i]] += value
		}
	}
	for i := int32(0); int(i) < len(m.rank) && damping > 0; i++ {
		place := m.pattern.Place(i, i)
		m.factor[place] += damping * cmp.Or(math.Abs(m.factor[place]), 1)
	}
	if m.damping, m.isInverted = damping, false; !m.pattern.Cholesky(m.factor) {
		m.damping = math.NaN()
	}
	return damping == m.damping
}

// Solve multiplies x by the inverse, from the factor.
func (m *Matrix) Solve(x []float64) {
	for i, rank := range m.rank {
		m.permuted[rank] = x[i]
	}
	m.pattern.Solve(m.factor, m.permuted)
	for i, rank := range m.rank {
		x[i] = m.permuted[rank]
	}
}

// LogDet is the log determinant, from the factor.
func (m *Matrix) LogDet() float64 { return m.pattern.LogDet(m.factor) }

// inverted is the entries of the inverse that lie in the pattern, from the factor.
func (m *Matrix) inverted() []float64 {
	if !m.isInverted {
		m.pattern.Invert(m.inverse, m.factor)
		m.isInverted = true
	}
	return m.inverse
}

// InverseAt is an entry of the inverse, or 0 outside the pattern.
func (m *Matrix) InverseAt(i, j int) float64 {
	if place := m.pattern.Place(m.rank[i], m.rank[j]); place >= 0 {
		return m.inverted()[place]
	}
	return 0
}

// AppendSlopes appends the derivative of the log determinant in each entry of each term.
func (m *Matrix) AppendSlopes(dst []float64) []float64 {
	inverse := m.inverted()
	for _, t := range m.terms {
		count := 1.0
		if t.mirrored {
			count = 2
		}
		for _, place := range t.places {
			dst = append(dst, count*inverse[place])
		}
	}
	return dst
}

// Matches reports whether the matrix gives the product with v that the loss's own Hessian gave.
// Where either is not finite there is no telling, and it reports true.
func (m *Matrix) Matches(from *graph.Binding, first int, v, product []float64) bool {
	const rounding = 1e-8
	miss, size := make([]float64, len(v)), make([]float64, len(v))
	for i, rank := range m.rank {
		m.permuted[rank], miss[rank] = v[i], product[i]
	}
	add := func(row, col int32, value float64) {
		miss[row] -= value * m.permuted[col]
		size[row] += math.Abs(value * m.permuted[col])
	}
	for k, t := range m.terms {
		for i, value := range from.Output(first + k).Data {
			if add(t.rows[i], t.cols[i], value); t.mirrored {
				add(t.cols[i], t.rows[i], value)
			}
		}
	}
	for i := range miss {
		if math.Abs(miss[i]) > rounding*size[i] {
			return false
		}
	}
	return true
}
