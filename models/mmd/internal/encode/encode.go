// Package encode turns the rows of a table into the points that a kernel sees. Numbers are standardised, and
// categories and missing values become indicators.
package encode

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/internal/vec"
)

// maxCategories bounds the indicators made from one column. To a kernel, rarer categories
// count as one; the column's own test tells them all apart.
const maxCategories = 50

// An Encoding turns a row of a table into the point that the kernel sees.
type Encoding []Coordinate

// A Coordinate is (cell - Centre) / Scale; or whether the cell is the category Centre; or whether it is missing.
type Coordinate struct {
	Column   int     `json:"column"`
	Centre   float64 `json:"centre"`
	Scale    float64 `json:"scale"` // Zero for a constant column, which is encoded as zero.
	Category bool    `json:"category,omitempty"`
	Missing  bool    `json:"missing,omitempty"`
	Fill     float64 `json:"fill,omitempty"` // What a missing number is encoded as: the column's mean.
}

// New standardises the columns. It pools the tables, so that it says nothing of which a row is from.
func New(categories []int, tables ...graph.Array) Encoding {
	parts := make([]Encoding, tables[0].Shape.Cols())
	parallel.Run(parallel.Workers(), len(parts), func(_, j int) {
		if slices.Contains(categories, j) {
			parts[j] = indicators(j, tables)
			return
		}
		values, missing := Numbers(j, tables...)
		mean, sd := TrimmedMoments(values)
		if parts[j] = (Encoding{{Column: j, Centre: mean, Scale: sd}}); missing > 0 {
			parts[j] = append(parts[j], Coordinate{Column: j, Missing: true})
		}
	})
	return slices.Concat(parts...)
}

// Raw leaves the numbers in their own units.
func (e Encoding) Raw() Encoding {
	raw := slices.Clone(e)
	for i, c := range e {
		if !c.IsIndicator() {
			raw[i] = Coordinate{Column: c.Column, Scale: 1, Fill: c.Centre}
		}
	}
	return raw
}

// Numbers lists the numbers in a column, and counts the cells that have none.
func Numbers(column int, tables ...graph.Array) (values []float64, missing int) {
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

// Fences bound the values that are no gross outliers. They stand seven times the upper quartile of the
// non-zero absolute deviations from the median, which for a normal is eight standard deviations. It reorders values.
func Fences(values []float64) (low, high float64) {
	const quartile, reach = 0.75, 7
	median, deviations := vec.Quantile(values, 0.5), make([]float64, 0, len(values))
	for _, v := range values {
		if v != median {
			deviations = append(deviations, math.Abs(v-median))
		}
	}
	if len(deviations) == 0 {
		return median, median
	}
	width := reach * vec.Quantile(deviations, quartile)
	return median - width, median + width
}

// TrimmedMoments are the mean and standard deviation of the values within the fences, and so the
// usual ones where there is no gross outlier.
func TrimmedMoments(values []float64) (mean, sd float64) {
	if len(values) == 0 {
		return 0, 0
	}
	values = slices.Clone(values)
	low, high := Fences(values)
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
func indicators(column int, tables []graph.Array) Encoding {
	counts := CountCategories(column, tables...)
	codes := slices.SortedFunc(maps.Keys(counts), func(a, b float64) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	e := make(Encoding, min(len(codes), maxCategories))
	for i := range e {
		e[i] = Coordinate{Column: column, Centre: codes[i], Category: true}
	}
	return e
}

// CountCategories counts the rows of each code in a column.
func CountCategories(column int, tables ...graph.Array) map[float64]int {
	counts := map[float64]int{}
	eachCell(column, tables, func(cell float64) { counts[cell]++ })
	return counts
}

// IsIndicator reports whether the coordinate is only ever 0 or 1.
func (c Coordinate) IsIndicator() bool { return c.Category || c.Missing }

// Of is the coordinate of a row.
func (c Coordinate) Of(row []float64) float64 {
	switch cell := row[c.Column]; {
	case c.Category && cell == c.Centre, c.Missing && math.IsNaN(cell):
		return 1
	case c.IsIndicator() || c.Scale == 0:
		return 0
	case math.IsNaN(cell):
		return c.Fill
	default:
		return (cell - c.Centre) / c.Scale
	}
}

// Clipped is a standardised coordinate, drawn in so that no one row outweighs the rest.
func (c Coordinate) Clipped(row []float64) float64 {
	const limit = 4
	return max(-limit, min(c.Of(row), limit))
}

// Encode writes every coordinate of a row.
func (e Encoding) Encode(point, row []float64) {
	for i, c := range e {
		point[i] = c.Of(row)
	}
}

// Columns is the width of the tables that e encodes.
func (e Encoding) Columns() int { return e[len(e)-1].Column + 1 }

// Only keeps the coordinates made from the given columns.
func (e Encoding) Only(columns ...int) (kept Encoding) {
	for _, c := range e {
		if slices.Contains(columns, c.Column) {
			kept = append(kept, c)
		}
	}
	return kept
}

// HasIndicators reports whether any column has categories or lacks values.
func (e Encoding) HasIndicators() bool { return slices.ContainsFunc(e, Coordinate.IsIndicator) }

// Spread repeats a value given for each column for each of that column's coordinates.
func (e Encoding) Spread(value graph.Expr) graph.Expr {
	if value.IsZero() || !e.HasIndicators() || len(value.Shape()) != 1 || value.Shape().Size() != e.Columns() {
		return value
	}
	columns := make([]float64, len(e))
	for i, c := range e {
		columns[i] = float64(c.Column)
	}
	return value.Gather(graph.Vector(columns))
}

// Apply encodes an expression, so that gradients reach it. It takes no categories.
func (e Encoding) Apply(rows graph.Expr) graph.Expr {
	centres, scales := e.affine()
	return rows.AsColumn().Sub(centres).Div(scales)
}

// Invert undoes Apply.
func (e Encoding) Invert(points graph.Expr) graph.Expr {
	centres, scales := e.affine()
	return points.Mul(scales).Add(centres)
}

func (e Encoding) affine() (centres, scales graph.Expr) {
	centre, scale := make([]float64, len(e)), make([]float64, len(e))
	for i, c := range e {
		centre[i], scale[i] = c.Centre, cmp.Or(c.Scale, 1)
	}
	return graph.Vector(centre), graph.Vector(scale)
}
