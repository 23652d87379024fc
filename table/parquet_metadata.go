package table

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/parquet-go/parquet-go"
)

// A pandasIndex is the name of a column, or a range that is stored in place of one.
type pandasIndex struct {
	Name              string
	Start, Stop, Step int64 // Step is 0 for a column.
}

func pandasIndexes(file *parquet.File) (indexes []pandasIndex) {
	var metadata struct {
		Indexes []json.RawMessage `json:"index_columns"`
	}
	text, _ := file.Lookup("pandas")
	_ = json.Unmarshal([]byte(text), &metadata) // Most writers leave it out.
	for _, entry := range metadata.Indexes {
		var index pandasIndex
		if json.Unmarshal(entry, &index.Name) == nil || json.Unmarshal(entry, &index) == nil {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// unnamedIndex matches what pandas and Dask call an index that has no name, even after another tool drops their metadata.
var unnamedIndex = regexp.MustCompile(`^__(index_level_\d+|null_dask_index)__$`)

// markIndexes finds the columns with which pandas labels the rows, and puts them first, as they are in its CSV.
func (p *parquetPart) markIndexes(file *parquet.File) {
	indexes := pandasIndexes(file)
	var first, others []parquetColumn
	for _, r := range indexes {
		// A range outlives a change to the rows, and then no longer fits them.
		if r.Step != 0 && r.Name != "" && !p.has(r.Name) && (r.Stop-r.Start+r.Step-r.Step/max(r.Step, -r.Step))/r.Step == p.rows {
			value := func(row int) parquet.Value { return parquet.Int64Value(r.Start + int64(row)*r.Step) }
			first = append(first, parquetColumn{Field: Field{Name: r.Name}, decoder: signed(parquetInteger), implied: value, index: true})
		}
	}
	for _, c := range p.columns {
		if c.index = slices.Contains(indexes, pandasIndex{Name: c.Name}); unnamedIndex.MatchString(c.Name) {
			c.Name, c.index = rowNames, true
		}
		if c.index {
			first = append(first, c)
		} else {
			others = append(others, c)
		}
	}
	p.columns = append(first, others...)
}

func (p *parquetPart) has(name string) bool {
	return slices.ContainsFunc(p.columns, func(c parquetColumn) bool { return strings.EqualFold(c.Name, name) })
}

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
