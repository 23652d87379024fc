package job

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/graph"
)

// object is a JSON object whose members keep their order.
type object []member

type member struct {
	key   string
	value any
}

// jsonWriter encodes results. Unlike encoding/json it writes NaN and infinities as
// null, and keeps a list of numbers on one line.
type jsonWriter struct {
	text   []byte
	indent string // Empty for no white space.
	depth  int
}

func encodeJSON(value any, indent string) []byte {
	w := jsonWriter{indent: indent}
	w.value(reflect.ValueOf(value))
	return w.text
}

func (w *jsonWriter) value(v reflect.Value) {
	if !v.IsValid() {
		w.text = append(w.text, "null"...)
		return
	}
	switch value := v.Interface().(type) {
	case object:
		w.object(value)
	case graph.Array:
		w.array(value)
	case []float64:
		w.numbers(value)
	case json.Marshaler:
		w.plain(value)
	default:
		w.byKind(v)
	}
}

func (w *jsonWriter) byKind(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		w.value(v.Elem())
	case reflect.Float64:
		w.number(v.Float())
	case reflect.Slice, reflect.Array:
		w.enclose('[', ']', v.Len(), func(i int) { w.value(v.Index(i)) })
	case reflect.Struct:
		w.object(membersOf(v))
	case reflect.Map:
		values := map[string]any{}
		for key, value := range v.Seq2() {
			values[key.String()] = value.Interface()
		}
		var members object
		for _, key := range slices.Sorted(maps.Keys(values)) {
			members = append(members, member{key, values[key]})
		}
		w.object(members)
	default:
		w.plain(v.Interface())
	}
}

// membersOf follows a struct's json tags.
func membersOf(v reflect.Value) (members object) {
	for f, value := range v.Fields() {
		name, option, _ := strings.Cut(f.Tag.Get("json"), ",")
		isEmpty := value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0
		switch {
		case f.Anonymous && name == "" && reflect.Indirect(value).Kind() == reflect.Struct:
			members = append(members, membersOf(reflect.Indirect(value))...)
		case name != "" && name != "-" && (option == "" || !isEmpty):
			members = append(members, member{name, value.Interface()})
		}
	}
	return members
}

func (w *jsonWriter) object(members object) {
	w.enclose('{', '}', len(members), func(i int) {
		w.plain(members[i].key)
		w.text = append(w.text, ": "...)
		w.value(reflect.ValueOf(members[i].value))
	})
}

func (w *jsonWriter) array(a graph.Array) {
	switch {
	case len(a.Data) == 0:
		w.value(reflect.Value{})
	case len(a.Shape) == 0:
		w.number(a.Data[0])
	case len(a.Shape) == 1:
		w.numbers(a.Data)
	default:
		w.enclose('[', ']', a.Shape.Rows(), func(i int) { w.numbers(a.Row(i)) })
	}
}

func (w *jsonWriter) enclose(opening, closing byte, n int, item func(i int)) {
	w.text = append(w.text, opening)
	w.depth++
	for i := range n {
		if i > 0 {
			w.text = append(w.text, ',')
		}
		w.newLine()
		item(i)
	}
	if w.depth--; n > 0 {
		w.newLine()
	}
	w.text = append(w.text, closing)
}

func (w *jsonWriter) newLine() {
	if w.indent != "" {
		w.text = append(append(w.text, '\n'), strings.Repeat(w.indent, w.depth)...)
	}
}

func (w *jsonWriter) numbers(values []float64) {
	indent := w.indent
	w.indent = ""
	w.enclose('[', ']', len(values), func(i int) { w.number(values[i]) })
	w.indent = indent
}

func (w *jsonWriter) number(x float64) {
	switch size := math.Abs(x); {
	case math.IsNaN(x - x):
		w.text = append(w.text, "null"...)
	case size == 0 || size >= 1e-6 && size < 1e21: // The range in which JavaScript, and encoding/json, use no exponent.
		w.text = strconv.AppendFloat(w.text, x, 'f', -1, 64)
	default:
		w.text = strconv.AppendFloat(w.text, x, 'e', -1, 64)
	}
}

// plain writes a string, a whole number or a truth value, none of which can fail.
func (w *jsonWriter) plain(value any) {
	text, _ := json.Marshal(value)
	w.text = append(w.text, text...)
}
