package table

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/table/internal/xlsx"
)

func (f *File) openWorkbook() error {
	whole, err := f.randomAccess()
	if err != nil {
		return err
	}
	book, err := xlsx.Open(whole)
	if err != nil {
		return err
	}
	if f.opts.Sheet == "" {
		return f.openFirstTable(book)
	}
	for _, tab := range book.Tabs {
		if strings.EqualFold(tidyName(tab.Name), tidyName(f.opts.Sheet)) {
			return f.openSheet(book, tab)
		}
	}
	return fmt.Errorf("data.sheet is %q, but the sheets are %q", f.opts.Sheet, sheetNames(book.Tabs))
}

func sheetNames(tabs []xlsx.Tab) (names []string) {
	for _, tab := range tabs {
		names = append(names, tab.Name)
	}
	return names
}

// openFirstTable opens the first visible sheet that has numbers or dates, and so passes over a cover sheet.
// Failing that, it opens the first that has rows.
func (f *File) openFirstTable(book *xlsx.Book) error {
	tabs := slices.DeleteFunc(book.Tabs, func(tab xlsx.Tab) bool { return tab.Hidden })
	unopened := *f
	for _, needsValues := range []bool{true, false} {
		for i, tab := range tabs {
			*f = unopened
			err := f.openSheet(book, tab)
			if errors.Is(err, errNoRows) || err == nil && needsValues && !f.hasValues() {
				continue
			}
			if len(tabs) > 1 {
				others := sheetNames(slices.Delete(tabs, i, i+1))
				f.note("read the sheet %q and passed over %q; data.sheet chooses one", tab.Name, others)
				f.nameHint += fmt.Sprintf("; this is the sheet %q, and data.sheet can choose among %q", tab.Name, others)
			}
			return err
		}
	}
	return errNoRows
}

func (f *File) hasValues() bool {
	for i, field := range f.Fields {
		if _, empty := f.undecided[i]; field.Kind.IsNumeric() && !empty {
			return true
		}
	}
	return false
}

// openSheet writes a sheet out as text, a line for each row, so that titles, headers, units,
// totals and numbers typed as text are found as in any other file.
func (f *File) openSheet(book *xlsx.Book, tab xlsx.Tab) error {
	sheet, err := book.Read(tab)
	if err == nil {
		err = checkSheetSize(sheet.Size())
	}
	if err != nil {
		return fmt.Errorf("sheet %q: %w", tab.Name, err)
	}
	if f.uncalculated = sheet.Uncalculated != ""; f.uncalculated {
		f.note("formulas such as that in %s have no saved value; %s", sheet.Uncalculated, recalculate)
	}
	text, fractions := sheetText(sheet, cmp.Or(decimalMarks[f.opts.Decimal], '.'))
	f.opts.Delimiter, f.opts.Comment = "tab", cmp.Or(f.opts.Comment, "none") // A sheet's # heads a column.
	if fractions {
		f.opts.Decimal = cmp.Or(f.opts.Decimal, "point") // Lest a cell typed as 1,5 make a thousand of the number 1.234.
	}
	return f.openText(bytes.NewReader(text))
}

const recalculate = "open the workbook in a spreadsheet and save it"

// CheckCalculated refuses a column of text that shows a workbook's formulas, since their values were not saved.
func (f *File) CheckCalculated(t *Table, c Column) error {
	if !f.uncalculated {
		return nil
	}
	for row, code := range c.Codes {
		if cell := c.Labels[code]; isFormula(cell) {
			return fmt.Errorf("%s: %w", t.Position(row), &CellError{Column: c.Name, Cell: cell, Err: ErrUncalculated})
		}
	}
	return nil
}

// ErrUncalculated is the cause of a [CellError] for a workbook's formula that was never calculated.
var ErrUncalculated = errors.New("is a formula with no saved value; " + recalculate)

func isFormula(cell string) bool { return strings.HasPrefix(cell, "=") }

func checkSheetSize(rows, columns int) error {
	switch {
	case rows == 0:
		return errNoRows
	case columns > maxCells/rows:
		return errTooLarge
	}
	return nil
}

// sheetText has tabs between the cells. It also reports whether any number has decimals.
func sheetText(sheet *xlsx.Sheet, mark byte) (text []byte, fractions bool) {
	for cells := range sheet.Rows() {
		for _, cell := range cells {
			if start := len(text); cell.IsNumber {
				text = appendNumber(text, cell.Number)
				if point := bytes.IndexByte(text[start:], '.'); point >= 0 {
					text[start+point], fractions = mark, true
				}
			} else {
				text = append(text, asTextCell(cell.Text)...)
			}
			text = append(text, '\t')
		}
		text[len(text)-1] = '\n'
	}
	return text, fractions
}

var lineBreaks = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ")

// asTextCell keeps a cell on one line, so that a line's number is its row's.
func asTextCell(cell string) string {
	if !strings.ContainsAny(cell, "\t\"\r\n") {
		return cell
	}
	return `"` + strings.ReplaceAll(lineBreaks.Replace(cell), `"`, `""`) + `"`
}
