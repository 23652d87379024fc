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

// openWorkbook writes a sheet out as text, a line for each row, so that titles, headers, units,
// totals and numbers typed as text are found as in any other file.
func (f *File) openWorkbook() (err error) {
	defer catch(".xlsx", &err)
	whole, err := f.randomAccess()
	if err != nil {
		return err
	}
	limit := gunzip.Limit(whole.Size())
	book, err := excelize.OpenReader(whole, excelize.Options{RawCellValue: true, UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit})
	if err != nil {
		return fmt.Errorf("damaged .xlsx file: %w", err)
	}
	defer book.Close()
	s, err := f.chooseSheet(book)
	if err != nil {
		return err
	}
	text, err := s.text()
	if err != nil {
		return fmt.Errorf("sheet %q: %w", s.name, err)
	}
	if s.uncalculated != "" {
		f.note("formulas such as that in %s have no saved value; open the workbook in a spreadsheet and save it", s.uncalculated)
	}
	f.opts.Delimiter, f.opts.Comment = "tab", cmp.Or(f.opts.Comment, "none") // A sheet's # heads a column.
	if s.fractions {
		f.opts.Decimal = cmp.Or(f.opts.Decimal, "point") // Lest a cell typed as 1,5 make a thousand of the number 1.234.
	}
	return f.openText(strings.NewReader(text))
}

func (f *File) chooseSheet(book *excelize.File) (*sheet, error) {
	names := book.GetSheetList()
	if len(names) == 0 {
		return nil, errors.New("this is a zip archive, but no .xlsx workbook; unpack it, or save the table as CSV or .xlsx")
	}
	if f.opts.Sheet != "" {
		at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(tidyName(name), tidyName(f.opts.Sheet)) })
		if at < 0 {
			return nil, fmt.Errorf("data.sheet is %q, but the sheets are %q", f.opts.Sheet, names)
		}
		return readSheet(book, names[at], f.opts)
	}
	visible := slices.DeleteFunc(names, func(name string) bool {
		shown, err := book.GetSheetVisible(name)
		return err == nil && !shown
	})
	for i, name := range visible {
		s, err := readSheet(book, name, f.opts)
		if errors.Is(err, errEmptySheet) {
			continue
		}
		if others := visible[i+1:]; len(others) > 0 {
			f.note("read the sheet %q and passed over %q; data.sheet chooses one", name, others)
		}
		return s, err
	}
	return nil, errors.New("every visible sheet is empty")
}
