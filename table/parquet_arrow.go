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

	arrowDurationTag = 18 // In the union Type.
)

// arrowDurationUnits gives, for each leaf, its unit if it is a duration and otherwise 0. Parquet has no such type,
// so pandas, Polars and R store integers, and keep the unit in a copy of the Arrow schema.
func arrowDurationUnits(file *parquet.File) (units []time.Duration) {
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
				units = append(units, durationUnit(field))
			}
		}
		return count
	}
	addLeaves(unionMember(flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}, arrowMessageHeader), arrowSchemaFields)
	return units
}

func durationUnit(field flatbuffers.Table) time.Duration {
	if field.GetByteSlot(arrowFieldTypeTag, 0) != arrowDurationTag {
		return 0
	}
	const byDefault = 1
	duration := unionMember(field, arrowFieldType)
	return []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}[duration.GetInt16Slot(arrowDurationUnit, byDefault)]
}

func unionMember(t flatbuffers.Table, slot flatbuffers.VOffsetT) (member flatbuffers.Table) {
	t.Union(&member, flatbuffers.UOffsetT(t.Offset(slot)))
	return member
}
