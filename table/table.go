// Package table reads data files as people save them, and writes CSV.
//
// [Load] reads delimited text, an .xlsx workbook, a Parquet file, a folder of Parquet parts or a .npy array into a [Table]:
//
//	t, err := table.Load("doses.csv", table.Options{})
//
// It works out the delimiter, the header, the decimal mark and the order of dates, and whether each column
// holds a [Number], a [Date] or [Text]. A missing number or date is NaN, and missing text is empty.
//
// Nothing is guessed in silence. Where a file could be read in two ways, the error gives the line and names the field
// of [Options] that settles it. Whatever is passed over, such as a title above the header, is listed in the table's Notes.
//
// [Open] looks only at the start of a file and reports its columns. [File.Read] then makes one pass, and keeps the
// columns asked for as the kinds asked for. [New] makes a table of slices, and [WriteCSV] writes columns out.
package table

import "github.com/gradfit/gradfit/internal/frame"

// Table is named Columns with the same number of Rows. Its Column method finds one by name,
// Take picks rows, GroupBy splits them, and Position gives a row's line in the file.
// Its Notes list what the reader passed over or assumed.
type Table = frame.Table

// Column holds Values for a Number or Date, and otherwise Codes into Labels.
type Column = frame.Column

// Field is a column's Name and Kind.
type Field = frame.Field

// Group is the Rows of a table that share a Key.
type Group = frame.Group

// Kind says what a column holds.
type Kind = frame.Kind

// The kinds of column.
const (
	Number   = frame.Number   // A finite number, or NaN where the cell is missing.
	Date     = frame.Date     // Days since 1970-01-01 UTC; the time of day is the fraction.
	Text     = frame.Text     // A label. Any column can be read as Text; equal labels share a code.
	Verbatim = frame.Verbatim // Text without the search for equal labels, for cells that are only copied out.
)

// New makes a table of columns that have the same length.
func New(columns ...Column) (*Table, error) { return frame.New(columns...) }

// Numbers makes a column of numbers.
func Numbers(name string, values []float64) Column { return frame.Numbers(name, values) }

// Binary gives a column of two labels, such as Yes and No, as the numbers 0 and 1 that a binary response needs,
// and a note that says which is which. The later label in alphabetical order is 1, and a missing one is NaN.
// A column that already holds 0 and 1, as one of booleans does, comes back as it is with no note.
func Binary(c Column) (coded Column, note string, err error) { return frame.Binary(c) }

// Strings makes a column of text.
func Strings(name string, cells []string) Column { return frame.Strings(name, cells) }
