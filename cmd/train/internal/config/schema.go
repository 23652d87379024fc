package config

import (
	"encoding/json"
	"reflect"
	"strings"
)

// schema is the part of JSON Schema, draft 7, that the config's types need.
type schema struct {
	Version     string             `json:"$schema,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Min         json.Number        `json:"minimum,omitempty"`
	Max         json.Number        `json:"maximum,omitempty"`
	Above       json.Number        `json:"exclusiveMinimum,omitempty"`
	Below       json.Number        `json:"exclusiveMaximum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Others      any                `json:"additionalProperties,omitempty"` // false, or a *schema.
	AnyOf       []*schema          `json:"anyOf,omitempty"`
}

// Schema is a JSON Schema of the config, for editors.
func Schema() ([]byte, error) {
	s := schemaOf(reflect.TypeFor[Config](), `doc:"A run of train."`)
	s.Version = "http://json-schema.org/draft-07/schema#"
	return json.MarshalIndent(s, "", "  ")
}

func schemaOf(t reflect.Type, tag reflect.StructTag) (s *schema) {
	number := func(key string) json.Number { return json.Number(tag.Get(key)) }
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return schemaOf(t.Elem(), tag)
	case t == reflect.TypeFor[Formula]():
		s = &schema{Type: []string{"string", "number", "boolean"}}
	case t == reflect.TypeFor[Bound]():
		s = &schema{Type: []string{"number", "string"}, Pattern: `^[-+]?\.?[iI]nf`}
	case isMapping(t):
		s = &schema{Type: []string{"object", "null"}, Others: schemaOf(t.Elem().Field(1).Type, "")}
		if tag.Get("names") != "" {
			s.Type = append(s.Type, "array")
		}
	case kind == reflect.Slice:
		item := schemaOf(t.Elem(), `doc:"" `+tag)
		s = anyOf(item, &schema{Type: []string{"array"}, Items: item})
	case kind == reflect.Struct:
		s = structSchema(t, tag)
	case kind == reflect.String && tag.Get("oneof") != "":
		s = &schema{Enum: strings.Fields(tag.Get("oneof"))}
	case kind == reflect.String:
		s = &schema{Type: []string{"string", "number"}}
	case kind == reflect.Bool:
		s = &schema{Type: []string{"boolean"}}
	default:
		s = &schema{Type: []string{"integer"}, Min: number("min"), Max: number("max"), Above: number("above"), Below: number("below")}
		if kind == reflect.Float64 {
			s.Type[0] = "number"
		}
	}
	s.Description = tag.Get("doc")
	return s
}

// structSchema allows each short form, and a mapping for each variant.
func structSchema(t reflect.Type, tag reflect.StructTag) *schema {
	var forms []*schema
	hasVariants := false
	for f := range t.Fields() {
		if f.Tag.Get("form") != "" {
			forms = append(forms, schemaOf(f.Type, `doc:"" `+f.Tag+" "+tag))
		}
		if variant := f.Tag.Get("variant"); variant != "" {
			s := objectSchema(t, f.Type.Elem())
			s.Properties["type"].Enum = []string{variant}
			forms, hasVariants = append(forms, s), true
		}
	}
	if !hasVariants && len(keysOf(t)) > 0 {
		forms = append(forms, objectSchema(t))
	}
	return anyOf(forms...)
}

func objectSchema(types ...reflect.Type) *schema {
	s := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: false}
	for _, t := range types {
		for _, f := range reflect.VisibleFields(t) {
			if key := f.Tag.Get("key"); key != "" {
				s.Properties[key] = schemaOf(f.Type, f.Tag)
				if f.Tag.Get("required") != "" {
					s.Required = append(s.Required, key)
				}
			}
		}
	}
	if s.Required == nil {
		s.Type = append(s.Type, "null")
	}
	return s
}

func anyOf(forms ...*schema) *schema {
	if len(forms) == 1 {
		return forms[0]
	}
	return &schema{AnyOf: forms}
}
