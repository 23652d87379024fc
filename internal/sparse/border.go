package sparse

import (
	"slices"

	"github.com/gradfit/gradfit/internal/parallel"
)

// A borderEntry lies in a dense row and a sparse column. Its place is among those of the column's dense rows.
type borderEntry struct{ place, from, to int32 }

// indexBorder lists the entries of each dense row. Work on them goes by rows, which then stay in
// the cache and can be shared among the cores.
func (p *Pattern) indexBorder() {
	first := p.sparseColumns()
	p.border = make([][]borderEntry, p.n-first)
	for j := range first {
		from, to := p.borderStart(j), p.starts[j+1]
		for place := from; place < to; place++ {
			row := int(p.rows[place]) - first
			p.border[row] = append(p.border[row], borderEntry{int32(place), int32(from), int32(to)})
		}
	}
}

// borderStart is the place of a sparse column's first dense row.
func (p *Pattern) borderStart(j int) int {
	sparse, _ := slices.BinarySearch(p.column(j), int32(p.sparseColumns()))
	return p.starts[j] + sparse
}

func (p *Pattern) eachDenseRow(values []float64, work func(row []float64, entries []borderEntry)) {
	const rowsPerTask = 64
	dense := p.dense(values)
	parallel.Run(parallel.Workers(), (dense.Rows+rowsPerTask-1)/rowsPerTask, func(_, task int) {
		for i := task * rowsPerTask; i < min((task+1)*rowsPerTask, dense.Rows); i++ {
			work(dense.Row(i), p.border[i])
		}
	})
}

// subtractBorder leaves the Schur complement in the dense part, given the sparse columns of the factor.
func (p *Pattern) subtractBorder(values []float64) {
	first := int32(p.sparseColumns())
	p.eachDenseRow(values, func(row []float64, entries []borderEntry) {
		for _, e := range entries {
			cols, own := p.rows[e.from:e.place+1], values[e.place]
			for a, l := range values[e.from:][:len(cols)] {
				row[cols[a]-first] -= l * own
			}
		}
	})
}

// multiplyBorder sets the inverse's border to its dense part, in both triangles, times the factor's border.
func (p *Pattern) multiplyBorder(inverse, factor []float64) {
	first := int32(p.sparseColumns())
	p.eachDenseRow(inverse, func(row []float64, entries []borderEntry) {
		for _, e := range entries {
			cols, sum := p.rows[e.from:e.to], 0.0
			for a, l := range factor[e.from:][:len(cols)] {
				sum += l * row[cols[a]-first]
			}
			inverse[e.place] = sum
		}
	})
}
