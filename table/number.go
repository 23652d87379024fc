package table

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/internal/lazy"
	"github.com/gradfit/gradfit/table/internal/plain"
)

var (
	errNotNumber     = errors.New("is not a number")
	errNotFinite     = errors.New("is not a finite number")
	errAmbiguousMark = errors.New("could have decimals or thousands; set data.decimal to point or comma")
	errOtherMark     = errors.New("has another decimal mark than the column; set data.decimal to point or comma, or correct it")
)

// A notation is how one column writes its values.
type notation struct {
	mark  byte // The decimal mark; 0 if nothing has settled it.
	plain byte // The mark to assume in a number that has no other, such as 1.234; 0 if none is safe.
	na    []string
	dates epoch.Reader
}

// value reads a cell as a Number or a Date.
func (n *notation) value(cell string, kind Kind) (v float64, err error) {
	cell = strings.TrimSpace(cell)
	if kind == Date {
		v, err = n.date(cell)
	} else {
		v, err = n.number(cell)
	}
	if err != nil && n.missing(cell) {
		return math.NaN(), nil
	}
	return v, err
}

// avoids reports whether a delimiter is never part of a plain value of the kind.
func (n *notation) avoids(delimiter byte, kind Kind) bool {
	if kind == Date {
		return strings.IndexByte("0123456789-: T.Z", delimiter) < 0
	}
	return n.plain != 0 && delimiter != n.plain && strings.IndexByte("0123456789-+eE", delimiter) < 0
}

func (n *notation) date(cell string) (float64, error) {
	if days, length := plain.Date(cell); length == len(cell) && length > 0 {
		return days, nil
	}
	return n.dates.Read(cell)
}

func (n *notation) number(cell string) (float64, error) {
	if n.plain != 0 {
		if v, err := plainNumber(cell, n.plain); err == nil {
			return v, nil
		}
	}
	if v, err := writtenNumber(cell, n.mark); n.mark != 0 && err == nil {
		return v, nil
	}
	withPoint, pointErr := writtenNumber(cell, '.')
	withComma, commaErr := writtenNumber(cell, ',')
	switch {
	case pointErr != nil && commaErr != nil:
		return 0, pointErr
	case n.mark != 0:
		return 0, errOtherMark
	case pointErr != nil:
		return withComma, nil
	case commaErr == nil && withPoint != withComma:
		return 0, errAmbiguousMark
	}
	return withPoint, nil
}

// provenMark is the decimal mark of a cell that is a number under only one of them, or 0.
func provenMark(cell string) byte {
	if !strings.ContainsAny(cell, ".,") {
		return 0
	}
	_, pointErr := writtenNumber(cell, '.')
	_, commaErr := writtenNumber(cell, ',')
	switch {
	case pointErr == nil && commaErr != nil:
		return '.'
	case commaErr == nil && pointErr != nil:
		return ','
	}
	return 0
}

// grouped matches a number with thousands separators, by its decimal mark.
var grouped = map[byte]func() *regexp.Regexp{
	'.': lazy.Regexp(`^[+-]?[1-9]\d?\d?([,'’\p{Zs}]\d\d\d)+(\.\d*)?$`),
	',': lazy.Regexp(`^[+-]?[1-9]\d?\d?([.'’\p{Zs}]\d\d\d)+(,\d*)?$`),
}

// writtenNumber also takes thousands separators, a typographic minus, and true and false.
func writtenNumber(cell string, mark byte) (float64, error) {
	switch {
	case mark == 0:
		return 0, errNotNumber
	case strings.EqualFold(cell, "true"):
		return 1, nil
	case strings.EqualFold(cell, "false"):
		return 0, nil
	}
	cell = strings.ReplaceAll(cell, "−", "-")
	v, err := plainNumber(cell, mark)
	if err == nil || !grouped[mark]().MatchString(cell) {
		return v, err
	}
	return plainNumber(strings.Map(func(r rune) rune {
		if r == rune(mark) || r == '-' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, cell), mark)
}

// plainNumber reads a finite number as a program writes it.
func plainNumber(cell string, mark byte) (float64, error) {
	if v, end := plain.Number(cell, mark); end == len(cell) && end > 0 {
		return v, nil
	}
	if mark == ',' {
		if strings.Contains(cell, ".") {
			return 0, errNotNumber
		}
		cell = strings.Replace(cell, ",", ".", 1)
	}
	v, err := strconv.ParseFloat(cell, 64)
	switch {
	case math.IsInf(v, 0):
		return 0, errNotFinite
	case err != nil || math.IsNaN(v) || strings.Contains(cell, "_"): // ParseFloat takes Go's 1_000.
		return 0, errNotNumber
	}
	return v, nil
}
