// Package report draws figures as SVG, prints summary tables, and joins both
// into one self-contained HTML page.
//
// A [Figure] only describes what to show. Pass it all the rows, in any order:
// drawing sorts and thins them, skips values that are not finite, and leaves
// the slices as they were.
package report

// Figure is panels in a grid, two to a row. With an odd count the first has a row to itself.
type Figure []Panel

// Panel is one pair of axes. Later layers are drawn over earlier ones.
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
	Log   bool // Ignored unless every value is positive.
}

// Layer is one set of marks in one colour.
type Layer struct {
	shape  shape
	label  string
	color  Color
	dashed bool
	faint  bool
}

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
