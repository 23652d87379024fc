package report

import (
	"errors"
	"io"
)

type shape interface{}

// Points is a scatter plot.
func Points(x, y []float64) Layer { return Layer{} }

// Marks is a few large points that stand out, such as breakpoints.
func Marks(x, y []float64) Layer { return Layer{} }

// Line joins points in order of x. A NaN in y leaves a gap.
func Line(x, y []float64) Layer { return Layer{} }

// Band shades the area between two curves.
func Band(x, lower, upper []float64) Layer { return Layer{} }

// ErrorBars draws y with a bar from lower to upper.
func ErrorBars(x, y, lower, upper []float64) Layer { return Layer{} }

// Segments draws a line from each (x0, y0) to its (x1, y1).
func Segments(x0, y0, x1, y1 []float64) Layer { return Layer{} }

// Vertical draws a line across the panel at each x.
func Vertical(x ...float64) Layer { return Layer{} }

// Horizontal draws a line across the panel at each y.
func Horizontal(y ...float64) Layer { return Layer{} }

// Histogram shows the share of the values in each bin.
func Histogram(values []float64) Layer { return Layer{} }

// Bars draws a horizontal bar for each name, from the top down. A NaN draws no
// bar, so two layers with the same names can colour some bars differently.
func Bars(names []string, values []float64) Layer { return Layer{} }

// Residuals plots residuals against x, about a line at zero.
func Residuals(axis Axis, x, residuals []float64) Panel { return Panel{} }

// Agreement plots predicted against observed values of the named column, about the diagonal.
func Agreement(name string, observed, predicted []float64) Panel { return Panel{} }

// LossCurve plots the loss at each iteration.
func LossCurve(iterations, losses []float64) Panel { return Panel{} }

// SVG is a drawn figure: a whole SVG file.
type SVG []byte

// Draw draws the figure.
func (f Figure) Draw() (SVG, error) { return nil, errors.ErrUnsupported }

// Table is a small table of text for people to read.
type Table struct {
	Title  string
	Header []string // May be nil.
	Rows   [][]string
}

// Number formats a value for a Table.
func Number(v float64) string { return "" }

// WriteText prints tables in aligned columns.
func WriteText(w io.Writer, tables ...Table) error { return errors.ErrUnsupported }

// Page is the content of report.html.
type Page struct {
	Title       string
	Status      string
	Reason      string
	Warnings    []string
	Fit         SVG // The figure of plot.svg.
	Diagnostics SVG // Residuals and the loss curve; may be nil.
	Tables      []Table
	Config      string
}

// WriteHTML writes the page as one file that loads nothing else.
func (p Page) WriteHTML(w io.Writer) error { return errors.ErrUnsupported }
