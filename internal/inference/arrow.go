package inference

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
)

// A Layout says which entries come one to a level. The others are shared by all levels.
type Layout struct {
	Levels  int   `json:"levels"`
	Offsets []int `json:"offsets"` // Where each parameter that has an entry for every level begins.
}

// LayoutOf finds the vector parameters that e gathers by one index, and of several indices takes
// the one with the most entries. That only suggests a structure, which [NewArrow] checks.
func LayoutOf(e graph.Expr, params []graph.Expr) (best Layout) {
	offsets, size := map[*ir.Node]int{}, 0
	for _, param := range params {
		offsets[ir.Ref(param).Node()] = size
		size += param.Shape().Size()
	}
	byIndex := map[*ir.Node]Layout{}
	for _, n := range ir.Sorted(ir.Ref(e).Node()) {
		if n.Op == nil || n.Op.Name != "gather" {
			continue
		}
		index, from := n.Args[0], n.Args[1]
		offset, isParam := offsets[from]
		l := byIndex[index]
		if !isParam || from.Shape.Rank != 1 || l.Levels > 0 && l.Levels != from.Shape.Rows || slices.Contains(l.Offsets, offset) {
			continue
		}
		l = Layout{from.Shape.Rows, append(l.Offsets, offset)}
		if byIndex[index] = l; l.Entries() > best.Entries() {
			best = l
		}
	}
	return best
}

// Entries counts those that belong to a level.
func (l Layout) Entries() int { return l.Levels * len(l.Offsets) }

func (l Layout) fits(entries int) bool {
	return !slices.ContainsFunc(l.Offsets, func(offset int) bool { return offset < 0 || offset+l.Levels > entries })
}

// shared lists the entries that belong to no level.
func (l Layout) shared(entries int) (shared []int) {
	for i := range entries {
		if !slices.ContainsFunc(l.Offsets, func(offset int) bool { return offset <= i && i < offset+l.Levels }) {
			shared = append(shared, i)
		}
	}
	return shared
}

// marked gives v with each level's entries times a number of that level's own, from 1 to 2.
func (l Layout) marked(v []float64) []float64 {
	marked := make([]float64, len(v))
	for level := range l.Levels {
		_, mark := math.Modf(float64(level+1) * math.Phi)
		for _, offset := range l.Offsets {
			marked[offset+level] = (1 + mark) * v[offset+level]
		}
	}
	return marked
}

// An Arrow is a symmetric block-arrowhead matrix: entries of different levels do not meet.
// With no levels it is any symmetric matrix.
type Arrow struct {
	Layout
	shared []int
	border [][]float64 // The column of each shared entry.
	blocks [][]float64 // For each offset, the sum of its levels' columns, which overlap only in shared rows.
}

// A Product multiplies a matrix by a vector. The caller may change its result, and the next call overwrites that.
type Product func(v []float64) ([]float64, error)

// NewArrow finds a matrix from its products with as few vectors as its layout needs: one for each
// parameter with levels and one for each shared entry (Curtis, Powell and Reid's compression).
func NewArrow(times Product, layout Layout, entries int) (*Arrow, error) {
	a := &Arrow{Layout: layout, shared: layout.shared(entries)}
	ones := make([]float64, entries)
	sum := func(from, count int) ([]float64, error) {
		clear(ones)
		for i := range count {
			ones[from+i] = 1
		}
		column, err := times(ones)
		return slices.Clone(column), err
	}
	for _, offset := range layout.Offsets {
		column, err := sum(offset, layout.Levels)
		if a.blocks = append(a.blocks, column); err != nil {
			return nil, err
		}
	}
	for _, entry := range a.shared {
		column, err := sum(entry, 1)
		if a.border = append(a.border, column); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// Matches checks by one more product that the matrix does have a's layout.
func (a *Arrow) Matches(times Product) (bool, error) {
	const rounding = 1e-7
	diagonal := a.Diagonal()
	v := make([]float64, len(diagonal))
	for i, d := range diagonal {
		if d != 0 {
			v[i] = 1 / math.Sqrt(math.Abs(d))
		}
	}
	v = a.marked(v)
	got, err := times(v)
	for level := 0; level < a.Levels && err == nil; level++ {
		for _, row := range a.Offsets {
			miss := got[row+level]
			for r, offset := range a.Offsets {
				miss -= a.blocks[r][row+level] * v[offset+level]
			}
			if math.Abs(miss)*v[row+level] > rounding {
				return false, nil
			}
		}
	}
	return err == nil, err
}

// Scale multiplies the matrix by a number.
func (a *Arrow) Scale(by float64) {
	for _, column := range slices.Concat(a.blocks, a.border) {
		floats.Scale(by, column)
	}
}

// Diagonal gives the matrix's diagonal.
func (a *Arrow) Diagonal() []float64 {
	diagonal := make([]float64, a.Entries()+len(a.shared))
	for r, offset := range a.Offsets {
		copy(diagonal[offset:], a.blocks[r][offset:offset+a.Levels])
	}
	for k, entry := range a.shared {
		diagonal[entry] = a.border[k][entry]
	}
	return diagonal
}
