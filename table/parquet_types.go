package table

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gradfit/gradfit/internal/epoch"
)

// A parquetType is all that a file says of a leaf's values.
type parquetType struct {
	parquet.Type
	element format.SchemaElement // It has the annotations that Type leaves out.
	arrowType
}

// parquetTypes is by leaf.
func parquetTypes(file *parquet.File) (types []parquetType) {
	leaves := parquetLeaves(file.Root())
	arrow := arrowTypes(file)
	for _, element := range file.Metadata().Schema {
		if element.Type.Valid && len(types) < len(leaves) {
			t := parquetType{Type: leaves[len(types)].Type(), element: element}
			if len(arrow) == len(leaves) {
				t.arrowType = arrow[len(types)]
			}
			types = append(types, t)
		}
	}
	return types
}

func (t parquetType) logical() format.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil { // This one also translates the annotations of older writers.
		return logical.Value
	}
	return t.element.LogicalType.Value
}

func (t parquetType) untyped() bool {
	_, null := t.logical().(*format.NullType)
	return null
}

type parquetDecoder = decoder[parquet.Value]

func parquetInteger(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func ticksDecoder(kind Kind, unit time.Duration) parquetDecoder {
	return parquetDecoder{kind: kind, duration: kind == Number, number: func(v parquet.Value) float64 { return ticksToDays(parquetInteger(v), unit) }}
}

func (t parquetType) decoder() parquetDecoder {
	if t.durationUnit > 0 {
		return ticksDecoder(Number, t.durationUnit)
	}
	if t.element.ConvertedType.Valid && t.element.ConvertedType.V == deprecated.Interval {
		return parquetDecoder{number: intervalDays, duration: true}
	}
	switch logical := t.logical().(type) {
	case *format.NullType:
		return parquetDecoder{number: func(parquet.Value) float64 { return math.NaN() }}
	case *format.StringType:
		return parquetDecoder{kind: Text, label: stringLabel}
	case *format.UUIDType:
		return parquetDecoder{kind: Text, label: uuidLabel}
	case *format.DateType:
		return ticksDecoder(Date, oneDay)
	case *format.TimestampType:
		d := ticksDecoder(Date, logical.Unit.Value.Duration())
		d.zone = t.zone
		return d
	case *format.TimeType:
		return ticksDecoder(Date, logical.Unit.Value.Duration())
	case *format.DecimalType:
		return decimalDecoder(int(logical.Scale))
	case *format.Float16Type:
		return parquetDecoder{number: func(v parquet.Value) float64 { return fromFloat16(little.Uint16(v.ByteArray())) }}
	case *format.IntType:
		if !logical.IsSigned && t.Kind() == parquet.Int32 {
			return unsigned(func(v parquet.Value) uint64 { return uint64(v.Uint32()) })
		} else if !logical.IsSigned {
			return unsigned(parquet.Value.Uint64)
		}
	}
	switch t.Kind() {
	case parquet.Double:
		return parquetDecoder{number: parquet.Value.Double}
	case parquet.Float:
		return parquetDecoder{number: func(v parquet.Value) float64 { return fromFloat32(math.Float32bits(v.Float())) }}
	case parquet.Boolean, parquet.Int32, parquet.Int64:
		return signed(parquetInteger)
	case parquet.Int96:
		return parquetDecoder{kind: Date, number: sparkTimestamp, zone: t.zone}
	}
	return parquetDecoder{kind: Text, label: func(v parquet.Value) string { return bytesLabel(v.ByteArray()) }}
}

func stringLabel(v parquet.Value) string {
	if b := v.ByteArray(); !utf8.Valid(b) {
		return bytesLabel(b)
	}
	return tidyLabel(string(v.ByteArray()))
}

func uuidLabel(v parquet.Value) string {
	b := v.ByteArray()
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// decimalDecoder rounds once, as reading the same digits from text does.
func decimalDecoder(scale int) parquetDecoder {
	exponent := "e" + strconv.Itoa(-scale)
	return parquetDecoder{
		number: func(v parquet.Value) float64 {
			digits := unscaled(v)
			if digits.BitLen() <= 53 && 0 <= scale && scale <= largestExactPower {
				return float64(digits.Int64()) / math.Pow10(scale)
			}
			number, _ := strconv.ParseFloat(digits.String()+exponent, 64) // Infinity is refused later.
			return number
		},
		label: func(v parquet.Value) string {
			const mostDigits = 76 // Those of Arrow's widest decimal.
			digits := unscaled(v).String()
			if scale <= 0 || scale > mostDigits {
				return strings.TrimSuffix(digits+exponent, "e0")
			}
			exact, _ := new(big.Rat).SetString(digits + exponent)
			return strings.TrimSuffix(strings.TrimRight(exact.FloatString(scale), "0"), ".")
		},
	}
}

// unscaled is a decimal's digits, stored as an integer or as big-endian two's complement bytes.
func unscaled(v parquet.Value) *big.Int {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return big.NewInt(parquetInteger(v))
	}
	bytes := v.ByteArray()
	digits := new(big.Int).SetBytes(bytes)
	if bits := 8 * len(bytes); digits.BitLen() == bits && bits > 0 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(bits)))
	}
	return digits
}

// intervalDays reads months, days and milliseconds, as DuckDB writes a duration.
func intervalDays(v parquet.Value) float64 {
	b := v.ByteArray()
	return float64(little.Uint32(b))*daysPerMonth + float64(little.Uint32(b[4:])) + ticksToDays(int64(little.Uint32(b[8:])), time.Millisecond)
}

// sparkTimestamp reads nanoseconds of the day followed by a Julian day.
func sparkTimestamp(v parquet.Value) float64 {
	const julian1970 = 2440588
	words := v.Int96()
	return epoch.Days(time.Unix((int64(words[2])-julian1970)*secondsPerDay, words.Int64()))
}
