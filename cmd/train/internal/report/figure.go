// Package report draws figures as SVG, prints summary tables, and joins both
// into one self-contained HTML page.
//
// A [Figure] only describes what to show. Pass it all the rows, in any order:
// drawing sorts and thins them, skips values that are not finite, and leaves
// the slices as they were.
package report

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Figure is panels in a grid, two to a row. With an odd count the first has a row to itself.
type Figure []Panel

// Panel is one pair of axes. Later layers are drawn over earlier ones, and all over dense points.
type Panel struct {
	Title  string
	X, Y   Axis
	Layers []Layer
	Wide   bool // Take a whole row.
}

// Axis describes one direction of a panel.
type Axis struct {
	Title string
	Dates bool // Values are days since 1970-01-01, as in a table.Date column.
	Log   bool // Ignored unless every value is positive, or LinearBelow is.
	// LinearBelow makes room for 0 on a log axis, which then runs evenly from 0 to this value.
	LinearBelow float64
}

// Span gives values from low to high that are about evenly spread along the axis.
func (a Axis) Span(count int, low, high float64) []float64 {
	values := make([]float64, count)
	switch {
	case !a.Log || high <= a.LinearBelow:
		return floats.Span(values, low, high)
	case low < a.LinearBelow:
		floats.Span(values[:count/8+2], low, a.LinearBelow)
		floats.LogSpan(values[count/8+1:], a.LinearBelow, high)
		return values
	}
	return floats.LogSpan(values, low, high)
}

// Layer is one set of marks in one colour.
type Layer struct {
	shape  shape
	x, y   series
	names  []string // Of bars.
	label  string
	color  Color
	dashed bool
	faint  bool
	paint  func(pen) // Draws the layer in place of its shape.
}

// series holds a layer's coordinates along one axis: several slices where a mark has several.
type series [][]float64

type shape int

const (
	points shape = iota
	marks
	line
	band
	errorBars
	segments
	rules
	boxes
	histogram // Becomes boxes before it is drawn.
	bars      // Likewise.
)

// Color is a place in the palette. Counting up from 0 gives distinct colours for series.
type Color int

// The first colours of the palette, and a neutral one outside it.
const (
	Blue Color = iota
	Orange
	Green
	Red
	Purple
	Grey Color = -1
)

// Named gives the layer an entry in the legend. Layers of one name share it.
func (l Layer) Named(label string) Layer { l.label = label; return l }

// Colored sets the layer's colour, which is otherwise Blue.
func (l Layer) Colored(c Color) Layer { l.color = c; return l }

// Dashed breaks the layer's lines.
func (l Layer) Dashed() Layer { l.dashed = true; return l }

// Faint makes the layer thin and pale, for background such as posterior samples.
func (l Layer) Faint() Layer { l.faint = true; return l }

// Points is a scatter plot. Where points are too many to tell apart, shading shows their density.
func Points(x, y []float64) Layer { return Layer{shape: points, x: series{x}, y: series{y}} }

// Marks is a few large points that stand out, such as breakpoints.
func Marks(x, y []float64) Layer { return Layer{shape: marks, x: series{x}, y: series{y}} }

// Line joins points in order of x. A NaN in y leaves a gap.
func Line(x, y []float64) Layer { return Layer{shape: line, x: series{x}, y: series{y}} }

// Band shades the area between two curves.
func Band(x, lower, upper []float64) Layer {
	return Layer{shape: band, x: series{x}, y: series{lower, upper}}
}

// ErrorBars draws y with a bar from lower to upper.
func ErrorBars(x, y, lower, upper []float64) Layer {
	return Layer{shape: errorBars, x: series{x}, y: series{y, lower, upper}}
}

// Segments draws a line from each (x0, y0) to its (x1, y1).
func Segments(x0, y0, x1, y1 []float64) Layer {
	return Layer{shape: segments, x: series{x0, x1}, y: series{y0, y1}}
}

// Vertical draws a line across the panel at each x.
func Vertical(x ...float64) Layer { return Layer{shape: rules, x: series{x}} }

// Horizontal draws a line across the panel at each y.
func Horizontal(y ...float64) Layer { return Layer{shape: rules, y: series{y}} }

// Histogram shows the share of the values in each bin. A panel's histograms have the same bins.
func Histogram(values []float64) Layer { return Layer{shape: histogram, x: series{values}} }

// Bars draws a horizontal bar for each name, from the top down. A NaN draws no
// bar, so two layers with the same names can colour some bars differently.
func Bars(names []string, values []float64) Layer {
	return Layer{shape: bars, x: series{values}, names: names}
}

// MostBars is how many bars a panel shows. Of more, it shows the longest.
const MostBars = 20

// Whiskers draws an interval over each of a panel's bars, which must all be shown.
func Whiskers(lower, upper []float64) Layer {
	rows := make([]float64, len(lower))
	for i := range rows {
		rows[i] = -float64(i)
	}
	return Segments(lower, rows, upper, rows).Colored(Grey)
}

// Residuals plots residuals against x, about a line at zero.
func Residuals(axis Axis, x, residuals []float64) Panel {
	return Panel{Title: "Residuals", X: axis, Y: Axis{Title: "observed − fitted"},
		Layers: []Layer{Points(x, residuals), Horizontal(0).Colored(Grey)}}
}

// Agreement plots predicted against observed values of the named column, about the diagonal.
func Agreement(name string, observed, predicted []float64) Panel {
	low, high := extent(observed, predicted)
	diagonal := []float64{low, high}
	return Panel{Title: "Predicted against observed", X: Axis{Title: "observed " + name}, Y: Axis{Title: "predicted " + name},
		Layers: []Layer{Points(observed, predicted), Line(diagonal, diagonal).Colored(Grey).Dashed()}}
}

// LossCurve plots the loss at each iteration.
func LossCurve(iterations, losses []float64) Panel {
	const fewIterations = 40
	low, high := extent(losses)
	layers := []Layer{Line(iterations, losses)}
	if len(losses) <= fewIterations {
		layers = append(layers, Points(iterations, losses))
	}
	return Panel{Title: "Loss", X: Axis{Title: "iteration"}, Y: Axis{Title: "loss", Log: high > 10*low}, Layers: layers}
}

// complete reports whether each of the layer's series has an entry for every mark.
func (l Layer) complete() bool {
	all := slices.Concat(l.x, l.y)
	ragged := slices.ContainsFunc(all, func(s []float64) bool { return len(s) != len(all[0]) })
	return len(all) > 0 && !ragged && (l.shape != bars || len(l.names) == len(all[0]))
}
