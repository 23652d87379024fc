package table

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/lazy"
	"github.com/gradfit/gradfit/internal/suggest"
)

// rowNames is what an unnamed first column is called, as R and pandas write one.
const rowNames = "rownames"

// Find returns the column of that name, or else the only one that differs from it in case and padding.
func (f *File) Find(name string) (Field, error) {
	var alike []Field
	tidied := tidyName(name)
	for i, field := range f.Fields {
		if field.Name == name {
			return f.field(i), nil
		}
		if strings.EqualFold(field.Name, tidied) {
			alike = append(alike, f.field(i))
		}
	}
	switch len(alike) {
	case 0:
		return Field{}, f.unknownColumn(name)
	case 1:
		return alike[0], nil
	}
	return Field{}, fmt.Errorf("%s: column %q could be %q or %q; write it as the file does", f.Name, name, alike[0].Name, alike[1].Name)
}

// field is a column as someone who asks for it by name would have it.
func (f *File) field(i int) Field {
	field := f.Fields[i]
	if kind, isIndex := f.indexKind[i]; isIndex {
		field.Kind = kind
	}
	return field
}

// asIndex is the kind under which an index is listed: its numbers label the rows, and measure nothing.
func asIndex(kind Kind) Kind {
	if kind == Number {
		return Text
	}
	return kind
}

func (f *File) unknownColumn(name string) error {
	const mostListed = 20
	var names, listed []string
	for i, field := range f.Fields {
		names = append(names, field.Name)
		if i < mostListed {
			listed = append(listed, quote(field.Name))
		} else if i == mostListed {
			listed = append(listed, "…")
		}
	}
	return fmt.Errorf("%s has no column %q (it has %s%s)%s", f.Name, name, strings.Join(listed, ", "), f.nameHint, suggest.Hint(name, names))
}

func tidyName(name string) string {
	return norm.NFC.String(strings.Join(strings.Fields(strings.ReplaceAll(name, "\x00", "")), " "))
}

// setFields gives every column a name of its own: its position if it has none, and a suffix if it shares one.
func (f *File) setFields(fields []Field) {
	uses := make(map[string]int, len(fields))
	for i := range fields {
		name := tidyName(fields[i].Name)
		if !utf8.ValidString(name) {
			f.nameHint = "; a name " + errNotUTF8.Error()
		}
		if name == "" {
			name = strconv.Itoa(i)
		}
		fields[i].Name = name
		uses[name]++
	}
	for i, field := range fields {
		if uses[field.Name] == 1 {
			continue
		}
		f.nameHint = "; columns that share a name end in their position"
		for uses[fields[i].Name] > 0 {
			fields[i].Name += "." + strconv.Itoa(i)
		}
		uses[fields[i].Name]++
	}
	f.Fields = fields
}

var errNotUTF8 = errors.New("is not UTF-8; set data.encoding, to windows-1252 for example, or save the file as UTF-8")

// A dictionary gives each distinct label a code, in order of first appearance.
type dictionary struct {
	labels []string
	codes  map[string]int32
	recent [32]int32 // By a rough hash, which spares most rows the map: their labels are few, or come in runs.
}

// code copies a new label, so the caller may reuse its memory.
func (d *dictionary) code(label string) (int32, error) {
	hash := uint(len(label))
	if hash > 0 {
		hash += 3*uint(label[0]) + 5*uint(label[hash/2]) + 7*uint(label[hash-1])
	}
	recent := &d.recent[hash%uint(len(d.recent))]
	if len(d.labels) > 0 && d.labels[*recent] == label {
		return *recent, nil
	}
	code, known := d.codes[label]
	if !known {
		if !utf8.ValidString(label) {
			return 0, errNotUTF8
		}
		if d.codes == nil {
			d.codes = map[string]int32{}
		}
		code, label = int32(len(d.labels)), strings.Clone(label)
		d.labels, d.codes[label] = append(d.labels, label), code
	}
	*recent = code
	return code, nil
}

// tidyLabel removes differences that cannot be seen.
func tidyLabel(label string) string {
	return norm.NFC.String(strings.TrimSpace(strings.TrimRight(label, "\x00")))
}

// noteLookalikes points out two labels that may be one, typed in two ways.
func (f *File) noteLookalikes(column Column) {
	const mostCategories = 1000 // More labels than this were not typed by hand.
	if column.Kind != Text || len(column.Labels) > mostCategories {
		return
	}
	seen := map[string]string{}
	for _, label := range column.Labels {
		if _, isBoolean := formula.Truth(label); isBoolean { // A fit takes True and TRUE as one.
			continue
		}
		key := strings.ToLower(idleEnding().ReplaceAllString(norm.NFKC.String(label), ""))
		if other, ok := seen[key]; ok {
			f.note("column %q has both %s and %s, which count as different values", column.Name, quote(other), quote(label))
			return
		}
		seen[key] = label
	}
}

// idleEnding is a full stop, or the decimals of a whole number such as 4.0.
var idleEnding = lazy.Regexp(`(\.|[.,]0)$`)
