package table

import (
	"slices"
	"strings"

	"github.com/gradfit/gradfit/internal/lazy"
)

// codeLabel is a whole number with letters before it or one after it, such as A7 or 103b.
var codeLabel = lazy.Regexp(`^(\pL+[-_]?\d+\pL?|\d+\pL)$`)

// findCodes makes text of the columns in which whole numbers stand among codes.
func (t *textFile) findCodes(rows []row) {
	t.codes = map[string]bool{}
	for i, field := range t.Fields {
		if field.Kind == Number && holdsCodes(rows, t.positions[i], t.notations[i]) {
			t.Fields[i].Kind, t.codes[field.Name] = Text, true
		}
	}
}

// holdsCodes wants several codes and nothing else but digits, since one could be a slip in a measurement.
func holdsCodes(rows []row, column int, n notation) bool {
	codes := 0
	for _, r := range rows {
		cell := r.cell(column)
		if strings.Trim(cell, "0123456789") == "" || n.missing(cell) {
			continue
		}
		if !codeLabel().MatchString(cell) {
			return false
		}
		codes++
	}
	return codes > 1
}

func (f *File) noteCodes(name string) {
	if f.codes[name] {
		f.note("column %q has codes among its numbers, so it is read as labels; data.text settles that", name)
	}
}

// markText makes text of the columns that the options list. A second file need not have them all.
func (f *File) markText() {
	for _, name := range f.opts.Text {
		found, err := f.Find(name)
		if err != nil {
			f.Notes = append(f.Notes, "data.text: "+err.Error())
			continue
		}
		i := slices.IndexFunc(f.Fields, func(field Field) bool { return field.Name == found.Name })
		f.Fields[i].Kind = Text
		delete(f.indexKind, i)
		delete(f.undecided, i)
		delete(f.codes, found.Name)
	}
}
