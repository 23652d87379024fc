package config

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/graph/formula"
)

// decoder fills structs from nodes by their field tags, gathering every fault.
type decoder struct {
	keys
	faults  []error
	pending []func(*Config) // Calls of validate methods, which need the whole config.
}

// decode fills the struct that into points to: c itself, or a part that stands alone.
func (c *Config) decode(root *node, into any) error {
	d := decoder{nodes: map[string]*node{"": root}, misspelt: map[string]bool{}}
	d.value(root, reflect.ValueOf(into).Elem(), "", "")
	c.keys = d.keys
	for _, validate := range d.pending {
		validate(c)
	}
	slices.SortStableFunc(d.faults, func(a, b error) int {
		x, _ := errors.AsType[*Error](a)
		y, _ := errors.AsType[*Error](b)
		return cmp.Or(x.Line-y.Line, x.Column-y.Column)
	})
	return errors.Join(d.faults...)
}

func (d *decoder) fail(at place, format string, args ...any) {
	d.faults = append(d.faults, at.errorf(format, args...))
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func (d *decoder) value(n *node, into reflect.Value, tag reflect.StructTag, path string) {
	if n.form != null {
		d.nodes[path] = n
	}
	switch t := into.Type(); {
	case t.Kind() == reflect.Pointer:
		into.Set(reflect.New(t.Elem()))
		d.value(n, into.Elem(), tag, path)
	case isMapping(t) && tag.Get("names") != "":
		d.mapping(n.namesAsKeys(), into, path)
	case isMapping(t):
		d.mapping(n, into, path)
	case t.Kind() == reflect.Slice:
		d.slice(n, into, tag, path)
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[Formula]():
		d.structure(n, into, tag, path)
	case n.form == mapping && tag.Get("column") != "":
		d.fail(n.place, `%s is a mapping; it must be a column, and one with a colon needs quotes, as in "batch:cask"`, path)
	case n.form != scalar:
		d.mismatch(n, t, path)
	default:
		if err := setScalar(n, into, tag); err != nil {
			d.fail(n.place, "%s is %s; %v", path, n.describe(), err)
		} else if f, ok := reflect.TypeAssert[Formula](into); ok && path != "" && tag.Get("column") == "" && !strings.HasPrefix(path, "data.") {
			d.parseFormula(f)
		}
	}
}

// parseFormula checks the syntax now, with the other faults. Formulas under data, and keys tagged
// as a column, must wait for the file, since any text may be a column's name.
func (d *decoder) parseFormula(f Formula) {
	n, err := formula.Parse(f.Text)
	for _, fault := range formula.Errors(err) {
		d.faults = append(d.faults, f.errorAt(fault.Offset, fault.Err))
	}
	if err == nil {
		d.names = append(d.names, n.Names()...)
	}
}

// namesAsKeys turns [a, {b: 1}] into {a: null, b: 1}, also where an override has added keys to it.
func (n *node) namesAsKeys() *node {
	m := &node{place: n.place, form: mapping, key: n.key, keyAt: n.keyAt}
	switch short := n.child(shortForm); {
	case n.form == scalar && !strings.ContainsAny(n.text, ", "):
		m.children = []*node{{place: n.place, form: null, key: n.text, keyAt: n.place}}
	case n.form == list:
		for _, item := range n.children {
			if item = item.namesAsKeys(); item.form != mapping {
				return n
			}
			m.children = append(m.children, item.children...)
		}
	case short != nil:
		m.children = short.namesAsKeys().children
		for _, entry := range n.children[1:] {
			if i := slices.Index(m.children, m.child(entry.key)); i >= 0 {
				m.children[i] = entry
			} else {
				m.children = append(m.children, entry)
			}
		}
	default:
		return n
	}
	return m
}

func isMapping(t reflect.Type) bool { return strings.HasPrefix(t.Name(), "Mapping[") }

func (d *decoder) mismatch(n *node, t reflect.Type, path string) {
	d.fail(n.place, "%s is %s; it must be %s", cmp.Or(path, "the config"), n.describe(), describe(t))
}

func (d *decoder) slice(n *node, into reflect.Value, tag reflect.StructTag, path string) {
	if n.form != list {
		into.Set(reflect.MakeSlice(into.Type(), 1, 1))
		d.value(n, into.Index(0), tag, path)
		return
	}
	if len(n.children) == 0 && tag.Get("empty") == "" {
		d.fail(n.place, "%s is an empty list", path)
	}
	into.Set(reflect.MakeSlice(into.Type(), len(n.children), len(n.children)))
	for i, item := range n.children {
		d.value(item, into.Index(i), tag, join(path, strconv.Itoa(i)))
	}
}

func (d *decoder) mapping(n *node, into reflect.Value, path string) {
	if n.form != mapping {
		d.mismatch(n, into.Type(), path)
		return
	}
	entries := d.distinct(n, path)
	into.Set(reflect.MakeSlice(into.Type(), len(entries), len(entries)))
	for i, child := range entries {
		into.Index(i).Field(0).SetString(child.key)
		d.nodes[join(path, child.key)] = child
		d.value(child, into.Index(i).Field(1), "", join(path, child.key))
	}
}

// distinct lists a mapping's entries, and refuses a key given twice.
func (d *decoder) distinct(n *node, path string) (entries []*node) {
	first := map[string]*node{}
	for _, child := range n.children {
		if earlier := first[child.key]; earlier != nil {
			d.fail(child.keyAt, "%s is given twice; the first is on line %d", join(path, child.key), earlier.keyAt.line)
			continue
		}
		first[child.key], entries = child, append(entries, child)
	}
	return entries
}

// field is a struct field with the value to fill.
type field struct {
	reflect.StructField
	value reflect.Value
}

// fieldsOf lists a struct's fields, with those of the variant that its "type" key chooses.
func (d *decoder) fieldsOf(n *node, into reflect.Value, path string) (fields []field) {
	if v, ok := into.Addr().Interface().(interface{ validate(*validator) }); ok {
		d.pending = append(d.pending, func(c *Config) { v.validate(&validator{c, path, &d.faults}) })
	}
	for _, f := range reflect.VisibleFields(into.Type()) {
		value := into.FieldByIndex(f.Index)
		if variant, ok := f.Tag.Lookup("variant"); !ok {
			fields = append(fields, field{f, value})
		} else if chosen := n.child("type"); chosen != nil && chosen.text == variant {
			value.Set(reflect.New(f.Type.Elem()))
			fields = append(fields, d.fieldsOf(n, value.Elem(), path)...)
		}
	}
	return fields
}

func (d *decoder) structure(n *node, into reflect.Value, tag reflect.StructTag, path string) {
	fields, given := d.fieldsOf(n, into, path), map[string]bool{}
	entries := []*node{n}
	if n.form == mapping || n.form == null {
		entries = d.distinct(n, path)
	}
	for _, entry := range entries {
		isShort := entry == n || entry.key == shortForm
		i := slices.IndexFunc(fields, func(f field) bool {
			if isShort {
				return slices.Contains(strings.Fields(f.Tag.Get("form")), string(entry.form))
			}
			return entry.key != "" && f.Tag.Get("key") == entry.key
		})
		switch {
		case i < 0 && (isShort || len(keysOf(into.Type())) == 0):
			d.mismatch(n, into.Type(), path)
			return
		case i < 0:
			d.unknown(entry, n, into.Type(), fields, path)
		case entry.form != null:
			key := fields[i].Tag.Get("key")
			given[key] = true
			if key == "" { // One form of a value, which the range of the whole applies to.
				d.value(entry, fields[i].value, fields[i].Tag+" "+tag, path)
			} else {
				d.value(entry, fields[i].value, fields[i].Tag, join(path, key))
			}
		}
	}
	for _, f := range fields {
		if key := f.Tag.Get("key"); key != "" && !given[key] {
			if f.Tag.Get("required") != "" && !d.misspelt[join(path, key)] {
				d.fail(n.keyAt, "%s is missing%s", join(path, key), choices(f.Tag))
			}
			setDefaults(f.value, f.Tag)
		}
	}
}

func setDefaults(into reflect.Value, tag reflect.StructTag) {
	if text, ok := tag.Lookup("default"); ok {
		d := decoder{nodes: map[string]*node{}}
		d.value(&node{form: scalar, text: text}, into, tag, "")
	} else if into.Kind() == reflect.Struct {
		for f, value := range into.Fields() {
			if f.IsExported() {
				setDefaults(value, f.Tag)
			}
		}
	}
}
