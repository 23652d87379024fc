package table

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/gradfit/gradfit/internal/lazy"
)

var little = binary.LittleEndian

// A dtype says how to read one entry of an array, from its bytes in little-endian order.
type dtype struct {
	decoder[[]byte]
	size   int
	swap   int  // The size of the words to reverse in a big-endian array, or 0.
	opaque bool // The bytes are padding in a record.
}

// numpyNumbers is by NumPy's type code.
var numpyNumbers = map[string]decoder[[]byte]{
	"f8": {number: func(b []byte) float64 { return math.Float64frombits(little.Uint64(b)) }},
	"f4": {number: func(b []byte) float64 { return fromFloat32(little.Uint32(b)) }},
	"f2": {number: func(b []byte) float64 { return fromFloat16(little.Uint16(b)) }},
	"i8": signed(func(b []byte) int64 { return int64(little.Uint64(b)) }),
	"i4": signed(func(b []byte) int64 { return int64(int32(little.Uint32(b))) }),
	"i2": signed(func(b []byte) int64 { return int64(int16(little.Uint16(b))) }),
	"i1": signed(func(b []byte) int64 { return int64(int8(b[0])) }),
	"u8": unsigned(little.Uint64),
	"u4": unsigned(func(b []byte) uint64 { return uint64(little.Uint32(b)) }),
	"u2": unsigned(func(b []byte) uint64 { return uint64(little.Uint16(b)) }),
	"u1": unsigned(func(b []byte) uint64 { return uint64(b[0]) }),
	"b1": unsigned(func(b []byte) uint64 { return uint64(b[0]) }),
}

// dtypeCode is a byte order, a letter, a size and perhaps a multiple of a unit of time, as in <M8[15m].
var dtypeCode = lazy.Regexp(`^([<>|=]?)([a-zA-Z])([1-9]\d{0,6})(?:\[(\d{0,9})(\w+)\])?$`)

func parseDtype(code string) (d dtype, known bool) {
	parts := dtypeCode().FindStringSubmatch(code)
	if parts == nil {
		return d, false
	}
	d.size, _ = strconv.Atoi(parts[3]) // The pattern admits only digits.
	word := d.size
	switch letter := parts[2]; {
	case letter == "V":
		d.opaque, known = true, true
	case letter == "S":
		word, known = 1, true
		d.decoder = decoder[[]byte]{kind: Text, label: func(b []byte) string { return bytesLabel(bytes.TrimRight(b, "\x00")) }}
	case letter == "U":
		word, d.size, known = 4, 4*d.size, true
		d.decoder = decoder[[]byte]{kind: Text, label: utf32Label}
	case (letter == "M" || letter == "m") && d.size == 8:
		multiple, _ := strconv.ParseInt(cmp.Or(parts[4], "1"), 10, 64)
		d.decoder, known = numpyTime(letter == "m", multiple, parts[5])
	default:
		d.decoder, known = numpyNumbers[letter+parts[3]]
	}
	if parts[1] == ">" {
		d.swap = word
	}
	return d, known
}

func utf32Label(b []byte) string {
	runes := make([]rune, 0, len(b)/4)
	for word := range slices.Chunk(b, 4) {
		runes = append(runes, rune(little.Uint32(word)))
	}
	return tidyLabel(string(runes))
}

// NumPy's units of time, in three families.
var (
	monthsPerUnit = map[string]int64{"Y": 12, "M": 1}
	unitLengths   = map[string]time.Duration{
		"W": 7 * oneDay, "D": oneDay, "h": time.Hour, "m": time.Minute, "s": time.Second,
		"ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
	}
	unitsPerSecond = map[string]float64{"ps": 1e12, "fs": 1e15, "as": 1e18}
)

// numpyTime decodes a datetime64 or a timedelta64.
func numpyTime(duration bool, multiple int64, unit string) (_ decoder[[]byte], known bool) {
	var days func(ticks int64) float64
	switch months, length, perSecond := monthsPerUnit[unit], unitLengths[unit], unitsPerSecond[unit]; {
	case months > 0 && duration:
		days = func(ticks int64) float64 { return float64(ticks*months) * daysPerMonth }
	case months > 0:
		days = func(ticks int64) float64 { return monthsToDays(ticks * months) }
	case length > 0:
		days = func(ticks int64) float64 { return ticksToDays(ticks, length) }
	case perSecond > 0:
		days = func(ticks int64) float64 { return float64(ticks) / perSecond / secondsPerDay }
	case unit == "" && !duration: // Only NaT can have no unit.
		days = func(int64) float64 { return math.NaN() }
	}
	d := decoder[[]byte]{kind: Date, duration: duration, number: func(b []byte) float64 {
		if ticks := int64(little.Uint64(b)); ticks != math.MinInt64 { // Which is NaT.
			return days(ticks * multiple)
		}
		return math.NaN()
	}}
	if duration {
		d.kind = Number
	}
	return d, days != nil
}
