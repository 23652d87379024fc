package table

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/xuri/excelize/v2"
)

// A sheet is a workbook's cells as they are stored, whatever their format shows.
type sheet struct {
	book         *excelize.File
	name         string
	rows         [][]string
	left, right  int // The columns in use, with right past the last.
	decimalComma bool
	from1904     bool         // Dates count from 1904, as in early versions of Excel for the Mac.
	stale        bool         // The writer asks for its formulas to be calculated on opening.
	dateStyles   map[int]bool // Whether a style shows a date, for those met so far.

	fractions    bool   // Some number has decimals.
	uncalculated string // A cell whose formula has no value.
}

func (s *sheet) read() (err error) {
	if s.rows, err = s.book.GetRows(s.name); err == nil && len(s.rows) == 0 {
		return errNoRows
	}
	merges, mergesErr := s.book.GetMergeCells(s.name, true) // This also reports the damage that GetRows passes over.
	properties, propertiesErr := s.book.GetWorkbookProps()
	calculation, calculationErr := s.book.GetCalcProps()
	if err := errors.Join(err, mergesErr, propertiesErr, calculationErr); err != nil {
		return fmt.Errorf("damaged .xlsx file: %w", err)
	}
	s.from1904, s.stale = orZero(properties.Date1904), orZero(calculation.FullCalcOnLoad)
	if err := s.book.UnmergeCell(s.name, "A1", "XFD1048576"); err != nil { // Else each look at a cell goes through every merge.
		return err
	}
	if err := s.writeCells(); err != nil {
		return err
	}
	for _, merge := range merges {
		if err := s.fillDown(merge); err != nil {
			return err
		}
	}
	return nil
}

// writeCells replaces the stored values by their text, and finds the columns in use.
func (s *sheet) writeCells() (err error) {
	s.left = math.MaxInt
	for i, cells := range s.rows {
		for j := range cells {
			if cells[j], err = s.cell(i, j); err != nil {
				return err
			}
			if strings.TrimSpace(cells[j]) != "" {
				s.left, s.right = min(s.left, j), max(s.right, j+1)
			}
		}
	}
	switch {
	case s.right == 0:
		return errNoRows
	case s.right > maxCells/len(s.rows):
		return errTooLarge
	}
	return nil
}

// text has tabs between the cells.
func (s *sheet) text() string {
	var text strings.Builder
	for _, cells := range s.rows {
		for j := s.left; j < s.right; j++ {
			if j > s.left {
				text.WriteByte('\t')
			}
			text.WriteString(asTextCell(row{cells: cells}.cell(j)))
		}
		text.WriteByte('\n')
	}
	return text.String()
}

var lineBreaks = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ")

// asTextCell keeps a cell on one line, so that a line's number is its row's.
func asTextCell(cell string) string {
	if !strings.ContainsAny(cell, "\t\"\r\n") {
		return cell
	}
	return `"` + strings.ReplaceAll(lineBreaks.Replace(cell), `"`, `""`) + `"`
}

// fillDown gives a merged cell's value to each of its rows, as for a group's label.
// It does not fill across, which would make a header of a title.
func (s *sheet) fillDown(merge excelize.MergeCell) error {
	column, top, startErr := excelize.CellNameToCoordinates(merge.GetStartAxis())
	_, bottom, endErr := excelize.CellNameToCoordinates(merge.GetEndAxis())
	if err := errors.Join(startErr, endErr); err != nil {
		return err
	}
	for i := top; i < min(bottom, len(s.rows)); i++ {
		if len(s.rows[i]) > 0 { // An empty row stays one.
			s.rows[i] = append(s.rows[i], make([]string, max(0, column-len(s.rows[i])))...)
			s.rows[i][column-1] = row{cells: s.rows[top-1]}.cell(column - 1)
		}
	}
	return nil
}

// cell writes a cell as a text file would have it.
func (s *sheet) cell(i, j int) (string, error) {
	raw := s.rows[i][j]
	value, err := plainNumber(raw, '.')
	if err != nil && raw != "" {
		return raw, nil
	}
	name, err := excelize.CoordinatesToCellName(j+1, i+1)
	if err != nil {
		return "", err
	}
	cellType, err := s.book.GetCellType(s.name, name)
	if err != nil || cellType != excelize.CellTypeUnset && cellType != excelize.CellTypeNumber {
		return raw, err
	}
	// Libraries that write formulas leave their values empty, or put 0.
	if raw == "" || raw == "0" && s.stale {
		if formula, err := s.book.GetCellFormula(s.name, name); err != nil || formula != "" {
			s.uncalculated = name
			return "=" + formula, err
		}
	}
	if raw == "" {
		return "", nil
	}
	if date, err := s.showsDate(name); err != nil || date {
		return s.date(value), err
	}
	text := string(appendNumber(nil, value))
	if s.fractions = s.fractions || strings.Contains(text, "."); s.decimalComma {
		text = strings.Replace(text, ".", ",", 1)
	}
	return text, nil
}
