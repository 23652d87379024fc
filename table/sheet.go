package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/gradfit/gradfit/internal/epoch"
)

// A sheet is a workbook's cells as they are stored, whatever their format shows.
type sheet struct {
	book         *excelize.File
	name         string
	rows         [][]string
	decimalComma bool
	from1904     bool         // Dates count from 1904, as in early versions of Excel for the Mac.
	stale        bool         // The writer asks for its formulas to be calculated on opening.
	dateStyles   map[int]bool // Whether a style shows a date, for those met so far.

	fractions    bool   // Some number has decimals.
	uncalculated string // A cell whose formula has no value.
}

var errEmptySheet = errors.New("has no cells")

func readSheet(book *excelize.File, name string, opts Options) (*sheet, error) {
	s := &sheet{book: book, name: name, decimalComma: decimalMarks[opts.Decimal] == ',', dateStyles: map[int]bool{}}
	rows, rowsErr := book.GetRows(name)
	properties, propertiesErr := book.GetWorkbookProps()
	calculation, calculationErr := book.GetCalcProps()
	if err := errors.Join(rowsErr, propertiesErr, calculationErr); err != nil {
		return nil, fmt.Errorf("damaged .xlsx file: %w", err)
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("sheet %q %w", name, errEmptySheet)
	}
	s.rows, s.from1904, s.stale = rows, orZero(properties.Date1904), orZero(calculation.FullCalcOnLoad)
	return s, nil
}

// text has tabs between the cells, and leaves out the empty columns on the left.
func (s *sheet) text() (string, error) {
	merges, err := s.book.GetMergeCells(s.name, true) // This also reports the damage that GetRows passes over.
	if err != nil {
		return "", err
	}
	left, width := math.MaxInt, 0
	for i, row := range s.rows {
		for j := range row {
			if row[j], err = s.cell(i, j); err != nil {
				return "", err
			}
			if row[j] != "" {
				left, width = min(left, j), max(width, j+1)
			}
		}
	}
	if width > maxCells/len(s.rows) {
		return "", errTooLarge
	}
	for _, merge := range merges {
		if err := s.fillDown(merge); err != nil {
			return "", err
		}
	}
	var text strings.Builder
	for _, cells := range s.rows {
		for j := left; j < width; j++ {
			if j > left {
				text.WriteByte('\t')
			}
			text.WriteString(asTextCell(row{cells: cells}.cell(j)))
		}
		text.WriteByte('\n')
	}
	return text.String(), nil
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

func (s *sheet) showsDate(cell string) (bool, error) {
	id, err := s.book.GetCellStyle(s.name, cell)
	if date, known := s.dateStyles[id]; known || err != nil || id == 0 {
		return date, err
	}
	style, err := s.book.GetStyle(id)
	if err != nil {
		return false, err
	}
	s.dateStyles[id] = isDateFormat(style)
	return s.dateStyles[id], nil
}

var (
	// builtInDates are the ranges of ECMA-376's number formats that show a date or a time of day.
	builtInDates = [][2]int{{14, 22}, {27, 36}, {45, 45}, {47, 47}, {50, 58}, {71, 78}, {80, 81}}
	// elapsedTime marks a duration, which stays a number of days.
	elapsedTime = regexp.MustCompile(`(?i)\[(h+|m+|s+)\]`)
	// formatLiterals are the parts of a format whose letters stand for no part of a date.
	formatLiterals = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
)

func isDateFormat(style *excelize.Style) bool {
	if code := style.CustomNumFmt; code != nil {
		return !elapsedTime.MatchString(*code) && strings.ContainsAny(formatLiterals.ReplaceAllString(*code, ""), "ymdhsYMDHS")
	}
	return slices.ContainsFunc(builtInDates, func(ids [2]int) bool { return ids[0] <= style.NumFmt && style.NumFmt <= ids[1] })
}

// date writes a serial date to the millisecond, which is all that a spreadsheet keeps.
func (s *sheet) date(serial float64) string {
	const (
		serialOf1970     = 25569
		daysFrom1900     = 1462    // To 1904, by Excel's count.
		fictiveLeapDay   = 60      // Excel counts a 29 February 1900.
		serialOfYear9999 = 2958466 // At its end.
	)
	days := serial - serialOf1970
	switch {
	case math.Abs(serial) >= serialOfYear9999:
		return strconv.FormatFloat(serial, 'g', -1, 64)
	case 0 <= serial && serial < 1: // A time with no date.
		return epoch.Time(serial).Round(time.Millisecond).Format("15:04:05.999")
	case s.from1904:
		days += daysFrom1900
	case 0 < serial && serial < fictiveLeapDay:
		days++
	}
	return strings.TrimSuffix(epoch.Time(days).Round(time.Millisecond).Format("2006-01-02 15:04:05.999"), " 00:00:00")
}
