package table

import (
	"encoding/base64"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/parquet-go/parquet-go"
)

// Where Arrow's Message.fbs and Schema.fbs put the fields of their tables, as offsets in a FlatBuffers vtable.
const (
	arrowMessageHeader = 4 + 2*2
	arrowSchemaFields  = 4 + 2*1
	arrowFieldTypeTag  = 4 + 2*2
	arrowFieldType     = 4 + 2*3
	arrowFieldChildren = 4 + 2*5
	arrowDurationUnit  = 4 + 2*0
	arrowTimestampZone = 4 + 2*1

	arrowTimestampTag = 10 // In the union Type.
	arrowDurationTag  = 18
)

// An arrowType is what Parquet has no place for, so that pandas, Polars and R keep it in a copy of the Arrow schema.
type arrowType struct {
	durationUnit time.Duration  // Zero unless the integers are durations.
	zone         *time.Location // Nil unless they are timestamps of a known zone other than UTC.
}

// arrowTypes is by leaf.
func arrowTypes(file *parquet.File) (types []arrowType) {
	text, _ := file.Lookup("ARROW:schema")
	message, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(message) == 0 {
		return nil
	}
	if little.Uint32(message) == 0xffffffff { // A marker that newer writers put before the length.
		message = message[4:]
	}
	message = message[4:]
	nodes := len(file.Metadata().Schema) // Bounds the walk of a damaged schema.
	var addLeaves func(parent flatbuffers.Table, slot flatbuffers.VOffsetT) int
	addLeaves = func(parent flatbuffers.Table, slot flatbuffers.VOffsetT) (count int) {
		offset := flatbuffers.UOffsetT(parent.Offset(slot))
		for ; offset != 0 && count < parent.VectorLen(offset) && nodes > 0; count++ {
			nodes--
			field := flatbuffers.Table{Bytes: message, Pos: parent.Indirect(parent.Vector(offset) + flatbuffers.UOffsetT(count*flatbuffers.SizeUOffsetT))}
			if addLeaves(field, arrowFieldChildren) == 0 {
				types = append(types, arrowType{durationUnit(field), timestampZone(field)})
			}
		}
		return count
	}
	addLeaves(unionMember(flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}, arrowMessageHeader), arrowSchemaFields)
	return types
}

func durationUnit(field flatbuffers.Table) time.Duration {
	if field.GetByteSlot(arrowFieldTypeTag, 0) != arrowDurationTag {
		return 0
	}
	const byDefault = 1
	duration := unionMember(field, arrowFieldType)
	return []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}[duration.GetInt16Slot(arrowDurationUnit, byDefault)]
}

func timestampZone(field flatbuffers.Table) *time.Location {
	if field.GetByteSlot(arrowFieldTypeTag, 0) != arrowTimestampTag {
		return nil
	}
	timestamp := unionMember(field, arrowFieldType)
	offset := flatbuffers.UOffsetT(timestamp.Offset(arrowTimestampZone))
	if offset == 0 {
		return nil
	}
	name := timestamp.String(timestamp.Pos + offset)
	if t, err := time.Parse("-07:00", name); err == nil {
		_, seconds := t.Zone()
		return time.FixedZone(name, seconds)
	}
	if zone, err := time.LoadLocation(name); err == nil && zone != time.UTC {
		return zone
	}
	return nil
}

func unionMember(t flatbuffers.Table, slot flatbuffers.VOffsetT) (member flatbuffers.Table) {
	t.Union(&member, flatbuffers.UOffsetT(t.Offset(slot)))
	return member
}
