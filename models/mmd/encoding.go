package mmd

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
)

// maxCategories bounds the indicators made from one column. Rarer categories count as one.
const maxCategories = 50

// An encoding turns a row of a table into the point that the kernel sees.
type encoding []coordinate

// A coordinate is (cell - Centre) / Scale or, for a category, whether the cell equals Centre.
type coordinate struct {
	Column   int     `json:"column"`
	Centre   float64 `json:"centre"`
	Scale    float64 `json:"scale"` // Zero for a constant column, which is encoded as zero.
	Category bool    `json:"category,omitempty"`
}

// newEncoding pools the tables, so that the encoding says nothing of which a row is from.
func newEncoding(standardize bool, categories []int, tables ...graph.Array) encoding {
	var e encoding
	for j := range tables[0].Shape.Cols() {
		switch {
		case slices.Contains(categories, j):
			e = append(e, indicators(j, tables)...)
		case standardize:
			e = append(e, standardized(j, tables))
		default:
			e = append(e, coordinate{Column: j, Scale: 1})
		}
	}
	return e
}

func eachCell(column int, tables []graph.Array, visit func(cell float64)) {
	for _, table := range tables {
		for i, stride := column, table.Shape.Cols(); i < len(table.Data); i += stride {
			visit(table.Data[i])
		}
	}
}

func standardized(column int, tables []graph.Array) coordinate {
	low, high, count := math.Inf(1), math.Inf(-1), 0.0
	eachCell(column, tables, func(cell float64) { low, high, count = min(low, cell), max(high, cell), count+1 })
	if low == high {
		return coordinate{Column: column, Centre: low}
	}
	// Moments are taken in units of the range, where no square overflows or vanishes.
	var mean, variance float64
	span := high - low
	eachCell(column, tables, func(cell float64) { mean += (cell - low) / span })
	mean /= count
	eachCell(column, tables, func(cell float64) {
		deviation := (cell-low)/span - mean
		variance += deviation * deviation
	})
	return coordinate{Column: column, Centre: low + mean*span, Scale: math.Sqrt(variance/count) * span}
}

// indicators are left unscaled. Two categories are then √2 apart, as two
// standardised numbers are in root mean square.
func indicators(column int, tables []graph.Array) encoding {
	counts := map[float64]int{}
	eachCell(column, tables, func(cell float64) { counts[cell]++ })
	codes := slices.SortedFunc(maps.Keys(counts), func(a, b float64) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	e := make(encoding, min(len(codes), maxCategories))
	for i := range e {
		e[i] = coordinate{Column: column, Centre: codes[i], Category: true}
	}
	return e
}

func (c coordinate) of(row []float64) float64 {
	switch cell := row[c.Column]; {
	case c.Category && cell == c.Centre:
		return 1
	case c.Category || c.Scale == 0:
		return 0
	default:
		return (cell - c.Centre) / c.Scale
	}
}

func (e encoding) encode(point, row []float64) {
	for i, c := range e {
		point[i] = c.of(row)
	}
}

// columns is the width of the tables that e encodes.
func (e encoding) columns() int { return e[len(e)-1].Column + 1 }

// only keeps the coordinates made from the given columns.
func (e encoding) only(columns []int) encoding {
	return slices.DeleteFunc(slices.Clone(e), func(c coordinate) bool { return !slices.Contains(columns, c.Column) })
}

func (e encoding) hasCategories() bool {
	return slices.ContainsFunc(e, func(c coordinate) bool { return c.Category })
}

// spread repeats a value given for each column for each of that column's coordinates.
func (e encoding) spread(value graph.Expr) graph.Expr {
	if value.IsZero() || !e.hasCategories() || len(value.Shape()) != 1 || value.Shape().Size() != e.columns() {
		return value
	}
	columns := make([]float64, len(e))
	for i, c := range e {
		columns[i] = float64(c.Column)
	}
	return value.Gather(graph.Vector(columns))
}

// apply encodes an expression, so that gradients reach it. It takes no categories.
func (e encoding) apply(rows graph.Expr) graph.Expr {
	centres, scales := e.affine()
	return rows.AsColumn().Sub(centres).Div(scales)
}

// invert undoes apply.
func (e encoding) invert(points graph.Expr) graph.Expr {
	centres, scales := e.affine()
	return points.Mul(scales).Add(centres)
}

func (e encoding) affine() (centres, scales graph.Expr) {
	centre, scale := make([]float64, len(e)), make([]float64, len(e))
	for i, c := range e {
		centre[i], scale[i] = c.Centre, cmp.Or(c.Scale, 1)
	}
	return graph.Vector(centre), graph.Vector(scale)
}
