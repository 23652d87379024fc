package config

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gradfit/gradfit/internal/suggest"
)

func setScalar(n *node, into reflect.Value, tag reflect.StructTag) error {
	switch target := into.Addr().Interface().(type) {
	case *Formula:
		if *target = (Formula{n.text, n.place}); n.text == "" {
			return errors.New("it must be a column or a formula")
		}
	case *string:
		words := strings.Fields(tag.Get("oneof"))
		if len(words) > 0 && !slices.Contains(words, n.text) {
			return fmt.Errorf("it must be %s%s", either(words), suggest.Hint(n.text, words))
		}
		*target = n.text
	case *bool:
		word := strings.ToLower(n.text)
		if *target = slices.Contains([]string{"true", "yes", "on"}, word); !*target && !slices.Contains([]string{"false", "no", "off"}, word) {
			return errors.New("it must be true or false")
		}
	default:
		return setNumber(n.text, into, tag)
	}
	return nil
}

func setNumber(text string, into reflect.Value, tag reflect.StructTag) error {
	text = strings.NewReplacer("_", "", ".inf", "inf").Replace(strings.ToLower(text))
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) || !into.CanFloat() && x != math.Trunc(x) {
		return fmt.Errorf("it must be %s", describe(into.Type()))
	}
	if math.IsInf(x, 0) && into.Type() != reflect.TypeFor[Bound]() {
		return errors.New("it must be finite")
	}
	for _, limit := range limits {
		if bound, err := strconv.ParseFloat(tag.Get(limit.tag), 64); err == nil && !limit.holds(x, bound) {
			return fmt.Errorf("it must be %s %s", limit.words, tag.Get(limit.tag))
		}
	}
	const exact = 1 << 53 // Whole numbers up to here survive ParseFloat.
	switch whole, err := strconv.ParseUint(text, 10, 64); {
	case into.CanFloat():
		into.SetFloat(x)
	case into.CanUint() && err == nil:
		into.SetUint(whole)
	case math.Abs(x) > exact:
		return errors.New("it is too large")
	case into.CanInt():
		into.SetInt(int64(x))
	case x < 0:
		return errors.New("it must be at least 0")
	default:
		into.SetUint(uint64(x))
	}
	return nil
}

var limits = []struct {
	tag, words string
	holds      func(x, bound float64) bool
}{
	{"min", "at least", func(x, bound float64) bool { return x >= bound }},
	{"max", "at most", func(x, bound float64) bool { return x <= bound }},
	{"above", "above", func(x, bound float64) bool { return x > bound }},
	{"below", "below", func(x, bound float64) bool { return x < bound }},
}
