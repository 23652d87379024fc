package frame

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/internal/epoch"
)

// A meaning is what a label stands for, however a file spells it. That of a mere name is zero.
type meaning struct {
	form  form
	value float64
}

type form uint8

const (
	name    form = iota
	numeral      // It could be a name too, as the version 1.10 is.
	boolean
	moment
)

func meaningOf(label, dateOrder string) meaning {
	if value, ok := formula.Truth(label); ok {
		return meaning{boolean, value}
	}
	if value, ok := labelValue(label); ok {
		return meaning{numeral, value}
	}
	if days, err := (&epoch.Reader{Order: dateOrder, Stated: true}).Read(label); err == nil {
		return meaning{moment, days}
	}
	return meaning{}
}

// wallClock is the date and time that a moment's label shows, in days.
func wallClock(label, dateOrder string) float64 {
	days, _ := (&epoch.Reader{Order: dateOrder, Stated: true, IgnoresZone: true}).Read(label)
	return days
}

// labelValue reads a label as a number, unless it is too long for a float or its comma could mark thousands.
func labelValue(label string) (value float64, isNumber bool) {
	if label == "" || label[0] > '9' { // Failing to parse is slow.
		return 0, false
	}
	if whole, decimals, found := strings.Cut(label, ","); found && len(decimals) != len("000") {
		label = whole + "." + decimals
	}
	value, err := strconv.ParseFloat(label, 64)
	return value, err == nil && math.Abs(value) < 1<<53 && !strings.ContainsAny(label, "_xX")
}

// spellings finds the known label that has a meaning.
type spellings struct {
	labels   map[meaning]string // A meaning that has several has the empty one.
	clocks   map[float64]string // The dates by what a clock shows, whatever its zone. Likewise.
	areNames bool               // They are not all different values, so one numeral does not stand for another.
}

func newSpellings(known []string, dateOrder string) spellings {
	s := spellings{labels: map[meaning]string{}, clocks: map[float64]string{}}
	for _, label := range known {
		m := meaningOf(label, dateOrder)
		if m.form == moment {
			clock := wallClock(label, dateOrder)
			if other, taken := s.clocks[clock]; taken && other != label {
				s.clocks[clock] = ""
			} else {
				s.clocks[clock] = label
			}
		}
		switch other, taken := s.labels[m]; {
		case m.form == name:
			s.areNames = s.areNames || label != ""
		case taken && other != label:
			s.labels[m], s.areNames = "", true
		default:
			s.labels[m] = label
		}
	}
	for m, label := range maps.Clone(s.labels) {
		if single := float32(m.value); m.form == numeral && float64(single) == m.value && m.value != math.Trunc(m.value) {
			// Programs that widen a float of 32 bits write 0.3 as 0.30000001192092896.
			m.value, _ = strconv.ParseFloat(strconv.FormatFloat(m.value, 'g', -1, 32), 64)
			s.labels[m] = cmp.Or(s.labels[m], label)
		}
	}
	return s
}

// of gives a label's known spelling, or else the label. A boolean and its number stand for each other only as a last resort,
// as do two moments that look alike in their own zones.
func (s spellings) of(label, dateOrder string) string {
	m := meaningOf(label, dateOrder)
	spelling, isKnown := s.labels[m]
	switch {
	case m.form == numeral && isKnown && s.areNames:
		return label
	case m.form == numeral && !isKnown:
		spelling = s.labels[meaning{boolean, m.value}]
	case m.form == moment && !isKnown:
		clock := wallClock(label, dateOrder)
		// Times that both have an offset may be the two hours at the end of summer time.
		if alike := s.clocks[clock]; clock == math.Floor(clock) || clock == m.value || s.labels[meaning{moment, clock}] == alike {
			spelling = alike
		}
	case m.form == boolean && !isKnown:
		spelling = s.labels[meaning{numeral, m.value}]
	}
	return cmp.Or(spelling, label)
}

// WithDateOrder tells a column the order that the user gave for dates such as 03/04/2020: "dmy", "mdy", "ymd" or none.
func WithDateOrder(c Column, order string) Column {
	c.dateOrder = order
	return c
}

var dateOrders = []string{"dmy", "mdy", "ymd"}

// An orderPair is one way to read the dates among a column's labels, and among the known ones.
type orderPair struct{ own, known string }

// dateOrders lists the ways that bear on some codes. The two sides are taken to share an order unless they cannot.
func (c Column) dateOrders(codes []int32, known []string) (pairs []orderPair) {
	if !slices.ContainsFunc(codes, func(code int32) bool { return len(ordersOf(c.Labels[code], dateOrders)) > 0 }) {
		return []orderPair{{dateOrders[0], dateOrders[0]}}
	}
	for _, own := range possibleOrders(c.Labels, c.dateOrder) {
		for _, other := range possibleOrders(known, c.dateOrder) {
			pairs = append(pairs, orderPair{own, other})
		}
	}
	if shared := slices.DeleteFunc(slices.Clone(pairs), func(p orderPair) bool { return p.own != p.known }); len(shared) > 0 {
		return shared
	}
	return pairs
}

// possibleOrders lists those in which all the dates among some labels can be read, or only the stated one if it is such.
func possibleOrders(labels []string, stated string) []string {
	orders := dateOrders
	for i := 0; i < len(labels) && len(orders) > 1; i++ {
		if digits := len(labels[i]) - len(strings.TrimLeft(labels[i], "0123456789")); digits == 1 || digits == 2 { // Any other shows its order.
			if left := ordersOf(labels[i], orders); len(left) > 0 {
				orders = left
			}
		}
	}
	if slices.Contains(orders, stated) {
		return []string{stated}
	}
	return orders
}

// ordersOf picks the orders in which a label is a date.
func ordersOf(label string, orders []string) []string {
	return slices.DeleteFunc(slices.Clone(orders), func(order string) bool { return meaningOf(label, order).form != moment })
}
