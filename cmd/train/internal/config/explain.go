package config

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/internal/suggest"
)

// unknown refuses a key, and says where it belongs or what was likely meant.
func (d *decoder) unknown(entry, parent *node, t reflect.Type, fields []field, path string) {
	var known []string
	for _, f := range fields {
		if key := f.Tag.Get("key"); key != "" {
			known = append(known, key)
		}
	}
	name, owners := join(path, entry.key), variantsWith(t, entry.key)
	meant, isNear := suggest.Nearest(entry.key, known)
	switch homes := homesOf(reflect.TypeFor[Config](), "", entry.key); {
	case len(owners) > 0 && len(known) == 1: // The type is at fault, and has its own message.
	case len(owners) > 0:
		d.fail(entry.keyAt, "%s belongs to type %s, not %s", name, either(owners), parent.child("type").text)
	case len(homes) > 0:
		d.misspelt[homes[0]] = true
		d.fail(entry.keyAt, "unknown key %q; did you mean %s?", name, either(homes))
	case isNear:
		d.misspelt[join(path, meant)] = true
		d.fail(entry.keyAt, "unknown key %q; did you mean %q?", name, meant)
	default:
		d.fail(entry.keyAt, "unknown key %q; the keys here are %s", name, strings.Join(known, ", "))
	}
}

func keysOf(t reflect.Type) (keys []string) {
	for _, f := range reflect.VisibleFields(t) {
		if key := f.Tag.Get("key"); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func variantsWith(t reflect.Type, key string) (variants []string) {
	for f := range t.Fields() {
		if variant := f.Tag.Get("variant"); variant != "" && slices.Contains(keysOf(f.Type.Elem()), key) {
			variants = append(variants, variant)
		}
	}
	return variants
}

// homesOf lists the paths at which a key is known, for one that was put in the wrong section.
func homesOf(t reflect.Type, path, key string) (homes []string) {
	if slices.Contains(keysOf(t), key) || len(variantsWith(t, key)) > 0 {
		homes = append(homes, join(path, key))
	}
	for f := range t.Fields() {
		if section := f.Tag.Get("key"); section != "" && f.Type.Kind() == reflect.Struct {
			homes = append(homes, homesOf(f.Type, join(path, section), key)...)
		}
	}
	return homes
}

func either(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

func choices(tag reflect.StructTag) string {
	if words := strings.Fields(tag.Get("oneof")); len(words) > 0 {
		return "; it must be " + either(words)
	}
	return ""
}

func (n *node) describe() string {
	const longest = 60
	switch text := []rune(n.text); {
	case n.form == null:
		return "empty"
	case n.form != scalar:
		return "a " + string(n.form)
	case len(text) > longest:
		return strconv.Quote(string(text[:longest]) + "…")
	}
	return strconv.Quote(n.text)
}

// describe says in words what a type takes.
func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[Formula]():
		return "a column or a formula"
	case isMapping(t):
		return "a mapping of names to values"
	case kind == reflect.Pointer:
		return describe(t.Elem())
	case kind == reflect.Struct:
		var forms []string
		for f := range t.Fields() {
			if f.Tag.Get("form") != "" {
				forms = append(forms, describe(f.Type))
			}
		}
		if keys := keysOf(t); len(keys) > 0 {
			forms = append(forms, "a mapping with the keys "+strings.Join(keys, ", "))
		}
		return either(forms)
	default:
		names := map[reflect.Kind]string{reflect.Slice: "a list", reflect.String: "text", reflect.Bool: "true or false", reflect.Float64: "a number"}
		return cmp.Or(names[kind], "a whole number")
	}
}
