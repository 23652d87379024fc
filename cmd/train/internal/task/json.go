package task

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
)

// Object is a JSON object whose members keep their order.
type Object []Member

// Member is a name and its encoded value.
type Member struct {
	Name  string
	Value jsontext.Value
}

// JSON encodes a member by its json tags. NaN and the infinities become null, and a
// graph.Array a number, a list or a list of rows.
func JSON[T any](name string, value T) Member {
	text, err := json.Marshal(value, encoding)
	if err != nil {
		panic(err) // Only a type that JSON cannot hold gets here.
	}
	return Member{name, text}
}

// Encode writes the object, over several lines or on one.
func (o Object) Encode(multiline bool) []byte {
	layout := jsontext.SpaceAfterColon(true)
	if multiline {
		layout = jsontext.WithIndent("  ")
	}
	text, err := json.Marshal(o, encoding, layout)
	if err != nil {
		panic(err) // The members are encoded already, so only a name given twice gets here.
	}
	return text
}

var encoding = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), json.WithMarshalers(json.JoinMarshalers(
	json.MarshalToFunc(writeNumber), json.MarshalToFunc(writeArray),
)))

func writeNumber(to *jsontext.Encoder, x float64) error {
	if !vec.Finite(x) {
		return to.WriteToken(jsontext.Null)
	}
	return to.WriteToken(jsontext.Float(x))
}

func writeArray(to *jsontext.Encoder, a graph.Array) error {
	switch {
	case len(a.Data) == 0:
		return to.WriteToken(jsontext.Null)
	case len(a.Shape) == 0:
		return writeNumber(to, a.Data[0])
	case len(a.Shape) == 1:
		return json.MarshalEncode(to, a.Data)
	}
	return json.MarshalEncode(to, slices.Collect(slices.Chunk(a.Data, a.Shape.Cols())))
}

// MarshalJSONTo writes the members in order.
func (o Object) MarshalJSONTo(to *jsontext.Encoder) error {
	err := to.WriteToken(jsontext.BeginObject)
	for i := 0; i < len(o) && err == nil; i++ {
		if err = to.WriteToken(jsontext.String(o[i].Name)); err == nil {
			err = to.WriteValue(o[i].Value)
		}
	}
	if err != nil {
		return err
	}
	return to.WriteToken(jsontext.EndObject)
}

// UnmarshalJSONFrom reads the members in order.
func (o *Object) UnmarshalJSONFrom(from *jsontext.Decoder) error {
	_, err := from.ReadToken()
	for err == nil && from.PeekKind() != '}' {
		var m Member
		if err = json.UnmarshalDecode(from, &m.Name); err == nil {
			err = json.UnmarshalDecode(from, &m.Value)
		}
		*o = append(*o, m)
	}
	if err == nil {
		_, err = from.ReadToken()
	}
	return err
}

// Revise replaces or appends members of an encoded object. Where both values are objects, it revises the one by the other.
func Revise(encoded []byte, changes Object) (revised Object, err error) {
	if err := json.Unmarshal(encoded, &revised); err != nil {
		return nil, err
	}
	for _, change := range changes {
		i := slices.IndexFunc(revised, func(m Member) bool { return m.Name == change.Name })
		if i < 0 {
			revised = append(revised, change)
			continue
		}
		if revised[i].Value.Kind() == '{' && change.Value.Kind() == '{' {
			var inner Object
			if err = json.Unmarshal(change.Value, &inner); err == nil {
				inner, err = Revise(revised[i].Value, inner)
			}
			if err != nil {
				return nil, err
			}
			change = JSON(change.Name, inner)
		}
		revised[i] = change
	}
	return revised, nil
}
