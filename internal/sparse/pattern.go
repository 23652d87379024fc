// Package sparse has the Cholesky factor and the selected inverse of a sparse symmetric matrix.
//
// Columns are eliminated in the order of their numbers, one at a time while they are short. What then
// remains is nearly full, and goes to the dense routines.
package sparse

import (
	"fmt"
	"iter"
	"slices"
)

const (
	// A column that fills this share of the remaining rows is quicker in the dense routines.
	denseShare = 8
	mostDense  = 16_000 // Rows of the dense part, which then takes 2 GB.
)

// A Pattern says where the entries of a matrix and of its factor may be other than zero. The values
// of such a matrix are a slice: each sparse column from its diagonal down, and then the dense part by rows.
type Pattern struct {
	n      int
	starts []int   // Of each sparse column in rows, and the end of the last.
	rows   []int32 // Ascending in each column, from the diagonal.
	border [][]borderEntry
}

// NewPattern does the symbolic factorisation. It goes through the entries twice; each may be
// listed from either side of the diagonal, and more than once.
func NewPattern(n int, entries iter.Seq2[int32, int32]) (*Pattern, error) {
	below, offsets := byColumn(n, entries)
	p := &Pattern{n: n, starts: []int{0}}
	// A column's rows are its own and those of its children in the elimination tree.
	firstChild, sibling, seen := slices.Repeat([]int32{-1}, n), make([]int32, n), slices.Repeat([]int32{-1}, n)
	for j := range int32(n) {
		start := len(p.rows)
		add := func(rows []int32) {
			for _, i := range rows {
				if seen[i] != j {
					seen[i], p.rows = j, append(p.rows, i)
				}
			}
		}
		add([]int32{j})
		add(below[offsets[j]:offsets[j+1]])
		for child := firstChild[j]; child >= 0; child = sibling[child] {
			add(p.column(int(child))[1:])
		}
		column, left := p.rows[start:], n-int(j)
		if len(column) > 1 && len(column)*denseShare > left {
			if p.rows = p.rows[:start]; left > mostDense {
				return nil, fmt.Errorf("%d levels are crossed with others, and the limit is %d", left, mostDense)
			}
			break
		}
		slices.Sort(column)
		if p.starts = append(p.starts, len(p.rows)); len(column) > 1 {
			sibling[j], firstChild[column[1]] = firstChild[column[1]], j
		}
	}
	p.indexBorder()
	return p, nil
}

// byColumn lists the rows below the diagonal in each column, by a counting sort.
func byColumn(n int, entries iter.Seq2[int32, int32]) (below []int32, offsets []int) {
	offsets = make([]int, n+2)
	for i, j := range entries {
		if i != j {
			offsets[min(i, j)+2]++
		}
	}
	for j := range n + 1 {
		offsets[j+1] += offsets[j]
	}
	below = make([]int32, offsets[n+1])
	for i, j := range entries {
		if next := &offsets[min(i, j)+1]; i != j {
			below[*next] = max(i, j)
			*next++
		}
	}
	return below, offsets
}

func (p *Pattern) column(j int) []int32 { return p.rows[p.starts[j]:p.starts[j+1]] }

// sparseColumns is also the number of the first dense one.
func (p *Pattern) sparseColumns() int { return len(p.starts) - 1 }

// Size is the number of values.
func (p *Pattern) Size() int {
	dense := p.n - p.sparseColumns()
	return len(p.rows) + dense*dense
}

// Place finds an entry among the values, from either side of the diagonal. It is -1 outside the pattern.
func (p *Pattern) Place(i, j int32) int {
	row, col, first := int(max(i, j)), int(min(i, j)), p.sparseColumns()
	if col >= first {
		return len(p.rows) + (row-first)*(p.n-first) + col - first
	}
	if k, found := slices.BinarySearch(p.column(col), int32(row)); found {
		return p.starts[col] + k
	}
	return -1
}
