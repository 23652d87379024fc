package xlsx

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// The size of Excel's grid.
const (
	maxRows    = 1 << 20
	maxColumns = 1 << 14
)

// A Sheet holds the cells that are not blank.
type Sheet struct {
	Uncalculated string // A cell, such as "C2", whose formula has no saved value. All such cells hold their formula as text.

	rows        [][]placedCell
	left, right int     // The columns in use, with right past the last.
	merges      []merge // In order of top.
}

type placedCell struct {
	Cell
	column int
}

// A merge is the first column of a merged range.
type merge struct{ column, top, bottom int }

// Read reads one of the book's sheets.
func (b *Book) Read(tab Tab) (*Sheet, error) {
	sheet := &Sheet{left: maxColumns}
	err := b.scan(tab.part, func(s *scanner, name string) {
		switch name {
		case "sheetData":
			sheet.readRows(s, b)
		case "mergeCells":
			sheet.readMerges(s)
		}
	})
	if err != nil {
		return nil, damaged(err)
	}
	return sheet, nil
}

// readRows puts a row or a cell that does not give its place after the one before.
func (sheet *Sheet) readRows(s *scanner, b *Book) {
	var cells []placedCell
	arrays := map[int]array{} // The last that spans each column.
	row := -1
	for range s.children() {
		row++
		if number := s.attribute("r"); number != "" {
			row = rowIndex(s, number)
		}
		column := -1
		for name := range s.children() {
			if name != "c" {
				continue
			}
			column++
			if reference := s.attribute("r"); reference != "" {
				column, _ = splitReference(s, reference)
			}
			cell, f, isBlank := b.readCell(s)
			if first, last, isRange := strings.Cut(f.array, ":"); isRange {
				left, _ := splitReference(s, first)
				right, bottom := splitReference(s, last)
				for j := left; j <= right; j++ {
					arrays[j] = array{f.text, rowIndex(s, bottom) + 1}
				}
			}
			if isBlank && f.text == "" && row < arrays[column].end {
				f.text = arrays[column].formula
			}
			if isBlank && f.text != "" {
				cell, sheet.Uncalculated = Cell{Text: f.text}, cmp.Or(sheet.Uncalculated, columnName(column)+strconv.Itoa(row+1))
			}
			if cell.IsNumber || strings.TrimSpace(cell.Text) != "" {
				cells = append(cells, placedCell{cell, column})
				sheet.left, sheet.right = min(sheet.left, column), max(sheet.right, column+1)
			}
		}
		if len(cells) > 0 {
			sheet.rows = append(sheet.rows, make([][]placedCell, max(0, row+1-len(sheet.rows)))...)
			sheet.rows[row], cells = append(sheet.rows[row], cells...), cells[:0]
		}
	}
}

// An array is a formula whose values fill a range, down to the row before end.
type array struct {
	formula string
	end     int
}

func (sheet *Sheet) readMerges(s *scanner) {
	for range s.children() {
		if first, last, isRange := strings.Cut(s.attribute("ref"), ":"); isRange {
			column, top := splitReference(s, first)
			_, bottom := splitReference(s, last)
			sheet.merges = append(sheet.merges, merge{column, rowIndex(s, top), rowIndex(s, bottom)})
		}
	}
	slices.SortFunc(sheet.merges, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
}

// splitReference makes 1 and "7" of B7.
func splitReference(s *scanner, reference string) (column int, row string) {
	for row = reference; row != "" && row[0] > '9' && column <= maxColumns; row = row[1:] {
		column = 26*column + int(row[0]%32) // In either case.
	}
	if column < 1 || column > maxColumns {
		s.fail(fmt.Errorf("there is no cell %.20q", reference))
		return 0, ""
	}
	return column - 1, row
}

func rowIndex(s *scanner, number string) int {
	row, err := strconv.Atoi(number)
	if err != nil || row < 1 || row > maxRows {
		s.fail(fmt.Errorf("there is no row %.20q", number))
		return 0
	}
	return row - 1
}

func columnName(column int) (name string) {
	for ; column >= 0; column = column/26 - 1 {
		name = string(rune('A'+column%26)) + name
	}
	return name
}

// Size counts the rows down to the last in use, and the columns from the first in use to the last.
func (sheet *Sheet) Size() (rows, columns int) {
	return len(sheet.rows), max(0, sheet.right-sheet.left)
}

// Rows yields each row in one slice, which it reuses. A merged cell's value is on each of its rows that is not empty,
// as for a group's label. It is not filled across, which would make a header of a title.
func (sheet *Sheet) Rows() iter.Seq[[]Cell] {
	return func(yield func([]Cell) bool) {
		_, width := sheet.Size()
		cells, merged, bottoms, merges := make([]Cell, width), make([]Cell, width), slices.Repeat([]int{-1}, width), sheet.merges
		for i, row := range sheet.rows {
			clear(cells)
			for _, c := range row {
				cells[c.column-sheet.left] = c.Cell
			}
			for ; len(merges) > 0 && merges[0].top == i; merges = merges[1:] {
				if j := merges[0].column - sheet.left; 0 <= j && j < width {
					merged[j], bottoms[j] = cells[j], merges[0].bottom
				}
			}
			for j, bottom := range bottoms {
				if i <= bottom && len(row) > 0 {
					cells[j] = merged[j]
				}
			}
			if !yield(cells) {
				return
			}
		}
	}
}
