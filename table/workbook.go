package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/gradfit/gradfit/table/internal/gunzip"
)

func (f *File) openWorkbook() (err error) {
	defer catch(".xlsx", &err)
	whole, err := f.randomAccess()
	if err != nil {
		return err
	}
	limit := gunzip.Limit(whole.Size()) // With both limits equal, nothing is unpacked to disk.
	book, err := excelize.OpenReader(whole, excelize.Options{RawCellValue: true, UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit})
	if err != nil {
		return fmt.Errorf("damaged .xlsx file: %w", err)
	}
	defer book.Close()
	names := book.GetSheetList()
	if len(names) == 0 {
		return errors.New("this is a zip archive, but no .xlsx workbook; unpack it, or save the table as CSV or .xlsx")
	}
	if f.opts.Sheet == "" {
		return f.openFirstTable(book, names)
	}
	at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(tidyName(name), tidyName(f.opts.Sheet)) })
	if at < 0 {
		return fmt.Errorf("data.sheet is %q, but the sheets are %q", f.opts.Sheet, names)
	}
	return f.openSheet(book, names[at])
}

// openFirstTable opens the first visible sheet that has numbers or dates, and so passes over a cover sheet.
// Failing that, it opens the first that has rows.
func (f *File) openFirstTable(book *excelize.File, names []string) error {
	names = slices.DeleteFunc(names, func(name string) bool {
		visible, err := book.GetSheetVisible(name)
		return err == nil && !visible
	})
	unopened := *f
	for _, needsValues := range []bool{true, false} {
		for i, name := range names {
			*f = unopened
			err := f.openSheet(book, name)
			if errors.Is(err, errNoRows) || err == nil && needsValues && !f.hasValues() {
				continue
			}
			if len(names) > 1 {
				others := slices.Delete(names, i, i+1)
				f.note("read the sheet %q and passed over %q; data.sheet chooses one", name, others)
				f.nameHint += fmt.Sprintf("; this is the sheet %q, and data.sheet can choose among %q", name, others)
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
func (f *File) openSheet(book *excelize.File, name string) error {
	s := &sheet{book: book, name: name, decimalComma: decimalMarks[f.opts.Decimal] == ',', dateStyles: map[int]bool{}}
	if err := s.read(); err != nil {
		return fmt.Errorf("sheet %q: %w", name, err)
	}
	if s.uncalculated != "" {
		f.note("formulas such as that in %s have no saved value; open the workbook in a spreadsheet and save it", s.uncalculated)
	}
	f.opts.Delimiter, f.opts.Comment = "tab", cmp.Or(f.opts.Comment, "none") // A sheet's # heads a column.
	if s.fractions {
		f.opts.Decimal = cmp.Or(f.opts.Decimal, "point") // Lest a cell typed as 1,5 make a thousand of the number 1.234.
	}
	return f.openText(strings.NewReader(s.text()))
}
