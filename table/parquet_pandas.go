package table

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/gradfit/gradfit/internal/lazy"
)

// A pandasIndex is the name of a column, or a range that is stored in place of one.
type pandasIndex struct {
	Name              string
	Start, Stop, Step int64 // Step is 0 for a column.
}

func (i *pandasIndex) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, &i.Name) == nil {
		return nil
	}
	type plain pandasIndex
	return json.Unmarshal(text, (*plain)(i))
}

// rows is the length of a range.
func (i pandasIndex) rows() int64 { return int64(math.Ceil(float64(i.Stop-i.Start) / float64(i.Step))) }

// pandasMetadata is what pandas adds to a file to get its frame back.
type pandasMetadata struct {
	Indexes []pandasIndex `json:"index_columns"`
	Columns []struct {
		Name string `json:"field_name"`
		Type string `json:"numpy_type"`
	} `json:"columns"`
}

func (p *parquetPart) applyPandasMetadata(file *parquet.File) {
	var metadata pandasMetadata
	text, _ := file.Lookup("pandas")
	_ = json.Unmarshal([]byte(text), &metadata) // Other writers leave it out.
	for _, described := range metadata.Columns {
		start := periodStarts[described.Type]
		for i := 0; start != nil && i < len(p.columns); i++ {
			if c := &p.columns[i]; c.Name == described.Name && c.Kind == Number {
				c.Kind, c.decoder = Date, parquetDecoder{kind: Date, number: func(v parquet.Value) float64 { return start(parquetInteger(v)) }}
			}
		}
	}
	p.markIndexes(metadata.Indexes)
}

// periodStarts gives the day on which a calendar period starts, from the ordinal that pandas stores.
var periodStarts = map[string]func(ordinal int64) float64{
	"period[Y-DEC]": func(n int64) float64 { return monthsToDays(12 * n) },
	"period[A-DEC]": func(n int64) float64 { return monthsToDays(12 * n) }, // The years of older versions.
	"period[Q-DEC]": func(n int64) float64 { return monthsToDays(3 * n) },
	"period[M]":     monthsToDays,
	"period[W-SUN]": func(n int64) float64 { return float64(7*(n-1) - 3) }, // Week 1 starts three days before 1970.
	"period[D]":     func(n int64) float64 { return float64(n) },
	"period[h]":     func(n int64) float64 { return ticksToDays(n, time.Hour) },
	"period[min]":   func(n int64) float64 { return ticksToDays(n, time.Minute) },
	"period[s]":     func(n int64) float64 { return ticksToDays(n, time.Second) },
}

// unnamedIndex matches what pandas and Dask call an index that has no name, even after another tool drops their metadata.
var unnamedIndex = lazy.Regexp(`^__(index_level_\d+|null_dask_index)__$`)

// markIndexes finds the columns with which pandas labels the rows, and puts them first, as they are in its CSV.
func (p *parquetPart) markIndexes(indexes []pandasIndex) {
	var first, others []parquetColumn
	for _, r := range indexes {
		// A range outlives a change to the rows, and then no longer fits them.
		if r.Step != 0 && r.Name != "" && !p.has(r.Name) && r.rows() == p.rows {
			value := func(row int) parquet.Value { return parquet.Int64Value(r.Start + int64(row)*r.Step) }
			first = append(first, parquetColumn{Name: r.Name, decoder: signed(parquetInteger), implied: value, index: true})
		}
	}
	for _, c := range p.columns {
		if c.index = slices.Contains(indexes, pandasIndex{Name: c.Name}); unnamedIndex().MatchString(c.Name) {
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
