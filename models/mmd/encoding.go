package mmd

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
)

// maxCategories bounds the indicators made from one column. To a kernel, rarer categories
// count as one; the column's own test tells them all apart.
const maxCategories = 50

// An encoding turns a row of a table into the point that the kernel sees.
type encoding []coordinate

// A coordinate is (cell - Centre) / Scale; or whether the cell is the category Centre; or whether it is missing.
type coordinate struct {
	Column   int     `json:"column"`
	Centre   float64 `json:"centre"`
	Scale    float64 `json:"scale"` // Zero for a constant column, which is encoded as zero.
	Category bool    `json:"category,omitempty"`
	Missing  bool    `json:"missing,omitempty"`
	Fill     float64 `json:"fill,omitempty"` // What a missing number is encoded as: the column's mean.
}

// newEncoding standardises the columns. It pools the tables, so that it says nothing of which a row is from.
func newEncoding(categories []int, tables ...graph.Array) encoding {
	parts := make([]encoding, tables[0].Shape.Cols())
	parallel.Run(parallel.Workers(), len(parts), func(_, j int) {
		if slices.Contains(categories, j) {
			parts[j] = indicators(j, tables)
			return
		}
		values, missing := present(j, tables...)
		mean, sd := trimmedMoments(values)
		if parts[j] = (encoding{{Column: j, Centre: mean, Scale: sd}}); missing > 0 {
			parts[j] = append(parts[j], coordinate{Column: j, Missing: true})
		}
	})
	return slices.Concat(parts...)
}

// raw leaves the numbers in their own units.
func (e encoding) raw() encoding {
	raw := slices.Clone(e)
	for i, c := range e {
		if !c.isIndicator() {
			raw[i] = coordinate{Column: c.Column, Scale: 1, Fill: c.Centre}
		}
	}
	return raw
}

// present lists the numbers in a column, and counts the cells that have none.
func present(column int, tables ...graph.Array) (values []float64, missing int) {
	eachCell(column, tables, func(cell float64) {
		if math.IsNaN(cell) {
			missing++
		} else {
			values = append(values, cell)
		}
	})
	return values, missing
}

func eachCell(column int, tables []graph.Array, visit func(cell float64)) {
	for _, table := range tables {
		for i, stride := column, table.Shape.Cols(); i < len(table.Data); i += stride {
			visit(table.Data[i])
		}
	}
}

// fences bound the values that are no gross outliers. They stand seven times the upper quartile of the
// non-zero absolute deviations from the median, which for a normal is eight standard deviations. It reorders values.
func fences(values []float64) (low, high float64) {
	const quartile, reach = 0.75, 7
	median, deviations := quantile(values, 0.5), make(distances, 0, len(values))
	for _, v := range values {
		if v != median {
			deviations = append(deviations, math.Abs(v-median))
		}
	}
	width := reach * deviations.quantile(quartile)
	return median - width, median + width
}

// trimmedMoments are the mean and standard deviation of the values within the fences, and so the
// usual ones where there is no gross outlier.
func trimmedMoments(values []float64) (mean, sd float64) {
	if len(values) == 0 {
		return 0, 0
	}
	values = slices.Clone(values)
	low, high := fences(values)
	values = slices.DeleteFunc(values, func(v float64) bool { return v < low || v > high })
	low, high = floats.Min(values), floats.Max(values)
	if low == high {
		return low, 0
	}
	// Moments are taken in units of the range, where no square overflows or vanishes.
	for i, v := range values {
		values[i] = (v - low) / (high - low)
	}
	mean, sd = stat.PopMeanStdDev(values, nil)
	return low + mean*(high-low), sd * (high - low)
}

// indicators are left unscaled. Two categories are then √2 apart, as two
// standardised numbers are in root mean square.
func indicators(column int, tables []graph.Array) encoding {
	counts := countCategories(column, tables...)
	codes := slices.SortedFunc(maps.Keys(counts), func(a, b float64) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	e := make(encoding, min(len(codes), maxCategories))
	for i := range e {
		e[i] = coordinate{Column: column, Centre: codes[i], Category: true}
	}
	return e
}

func countCategories(column int, tables ...graph.Array) map[float64]int {
	counts := map[float64]int{}
	eachCell(column, tables, func(cell float64) { counts[cell]++ })
	return counts
}

func (c coordinate) isIndicator() bool { return c.Category || c.Missing }

func (c coordinate) of(row []float64) float64 {
	switch cell := row[c.Column]; {
	case c.Category && cell == c.Centre, c.Missing && math.IsNaN(cell):
		return 1
	case c.isIndicator() || c.Scale == 0:
		return 0
	case math.IsNaN(cell):
		return c.Fill
	default:
		return (cell - c.Centre) / c.Scale
	}
}

// clipped is a standardised coordinate, drawn in so that no one row outweighs the rest.
func (c coordinate) clipped(row []float64) float64 {
	const limit = 4
	return max(-limit, min(c.of(row), limit))
}

func (e encoding) encode(point, row []float64) {
	for i, c := range e {
		point[i] = c.of(row)
	}
}

// columns is the width of the tables that e encodes.
func (e encoding) columns() int { return e[len(e)-1].Column + 1 }

// only keeps the coordinates made from the given columns.
func (e encoding) only(columns ...int) (kept encoding) {
	for _, c := range e {
		if slices.Contains(columns, c.Column) {
			kept = append(kept, c)
		}
	}
	return kept
}

func (e encoding) hasIndicators() bool { return slices.ContainsFunc(e, coordinate.isIndicator) }

// spread repeats a value given for each column for each of that column's coordinates.
func (e encoding) spread(value graph.Expr) graph.Expr {
	if value.IsZero() || !e.hasIndicators() || len(value.Shape()) != 1 || value.Shape().Size() != e.columns() {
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
