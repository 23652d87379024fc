package report

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/plot"

	"github.com/gradfit/gradfit/internal/epoch"
	"github.com/gradfit/gradfit/internal/vec"
)

// extent is the least and the greatest finite value, or +Inf and -Inf.
func extent(series ...[]float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, values := range series {
		for _, v := range values {
			if v < low && vec.Finite(v) {
				low = v
			}
			if v > high && vec.Finite(v) {
				high = v
			}
		}
	}
	return low, high
}

// A scale maps values along an axis to the range 0 to 1. Plots are drawn in that range,
// so that gonum/plot never meets a span that is empty, overflows or is lost in rounding.
type scale struct {
	Axis
	low, high float64 // Of the logarithms, on a log axis.
	whole     bool    // Every value is an integer.

	linearWidth float64 // In decades, from 0 to LinearBelow.
}

func newScale(axis Axis, values series) scale {
	const (
		margin      = 0.035
		leastSpread = 1e-13  // Relative to the values: a few hundred float64 steps.
		leastSpan   = 1e-300 // Leaves room to divide it into ticks.
		largest     = math.MaxFloat64 / 4
	)
	low, high := extent(values...)
	if low > high {
		low, high = 0, 1
	}
	s := scale{Axis: axis, whole: !slices.ContainsFunc(values, hasFractions)}
	if s.Log = s.Log && (low > 0 || s.LinearBelow > 0) && low < high; s.Log {
		if s.LinearBelow > 0 {
			s.linearWidth = max(math.Log10E, math.Log10(high/s.LinearBelow)/8) // The first joins smoothly.
		}
		low, high = s.log(low), s.log(high)
	}
	low, high = min(max(low, -largest), largest), min(max(high, -largest), largest)
	pad := margin * (high - low)
	if size := max(-low, high); high-low <= max(leastSpread*size, leastSpan) {
		if pad = size / 10; s.Dates || size < leastSpan {
			pad = max(1, leastSpread*size)
		}
	}
	s.low, s.high = low-pad, high+pad
	return s
}

func hasFractions(values []float64) bool {
	return slices.ContainsFunc(values, func(v float64) bool { return v > math.Floor(v) })
}

func (s *scale) unit(v float64) float64 {
	if s.Log {
		v = s.log(v)
	}
	return (v - s.low) / (s.high - s.low)
}

func (s *scale) log(v float64) float64 {
	if s.LinearBelow > 0 && v < s.LinearBelow {
		return math.Log10(s.LinearBelow) + s.linearWidth*(v/s.LinearBelow-1)
	}
	return math.Log10(v)
}

// ticks returns at most about the given number of round values, placed from 0 to 1.
func (s *scale) ticks(most int) plot.ConstantTicks {
	const lastDay = 2932896 // The end of the year 9999.
	var ticks []plot.Tick
	switch {
	case s.Log && s.LinearBelow > 0:
		ticks = slices.DeleteFunc(logTicks(s.low, s.high, most), func(t plot.Tick) bool { return t.Value < s.LinearBelow })
		ticks = append(ticks, plot.Tick{Label: "0"})
	case s.Log && s.high-s.low >= 1:
		ticks = logTicks(s.low, s.high, most)
	case s.Log:
		ticks = s.spaced(linearTicks(math.Pow(10, s.low), min(math.Pow(10, s.high), math.MaxFloat64), most, false), most)
	case s.Dates && max(-s.low, s.high) < lastDay:
		ticks = dateTicks(s.low, s.high, most)
	default:
		ticks = linearTicks(s.low, s.high, most, s.whole)
	}
	// Long labels need more room than the caller allowed.
	const usualLabel = 9
	if most > 3 && slices.ContainsFunc(ticks, func(t plot.Tick) bool { return len(t.Label)*len(ticks) > usualLabel*(most+1) }) {
		return s.ticks(most - 1)
	}
	for i := range ticks {
		ticks[i].Value = s.unit(ticks[i].Value)
	}
	return slices.DeleteFunc(ticks, func(t plot.Tick) bool { return !(t.Value >= 0 && t.Value <= 1) })
}

// spaced thins even steps where a log axis crowds them.
func (s *scale) spaced(ticks []plot.Tick, most int) (kept []plot.Tick) {
	const leastShare = 0.85 // Of the room that each tick was given.
	for _, t := range ticks {
		if len(kept) == 0 || s.unit(t.Value)-s.unit(kept[len(kept)-1].Value) >= leastShare/float64(most) {
			kept = append(kept, t)
		}
	}
	return kept
}

// roundStep is the least of 1, 2 or 5 times a power of ten that is at least the given step.
func roundStep(least float64) (step float64, exponent int) {
	exponent = int(math.Floor(math.Log10(least)))
	for _, digit := range []float64{1, 2, 5} {
		if step := digit * math.Pow10(exponent); step >= least {
			return step, exponent
		}
	}
	return math.Pow10(exponent + 1), exponent + 1
}

func multiples(step, low, high float64) (values []float64) {
	const most = 50 // Ends the loop where the step is lost in rounding.
	for i := math.Ceil(low / step); i*step <= high && len(values) < most; i++ {
		values = append(values, i*step+0) // Adding 0 turns -0 into 0.
	}
	return values
}

func linearTicks(low, high float64, most int, whole bool) (ticks []plot.Tick) {
	step, exponent := roundStep((high - low) / float64(most))
	if whole && step < 1 {
		step, exponent = 1, 0
	}
	magnitude := int(math.Floor(math.Log10(max(-low, high))))
	for _, v := range multiples(step, low, high) {
		label := strconv.FormatFloat(v, 'f', max(-exponent, 0), 64)
		if v == 0 {
			label = "0"
		} else if magnitude < -4 || exponent > 5 {
			label = shortExponent(strconv.FormatFloat(v, 'e', max(magnitude-exponent, 0), 64))
		}
		ticks = append(ticks, plot.Tick{Value: v, Label: label})
	}
	return ticks
}

var shortExponent = strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e-").Replace

func logTicks(low, high float64, most int) (ticks []plot.Tick) {
	digits := []float64{1}
	if 3*(high-low) <= float64(most) {
		digits = []float64{1, 2, 5}
	} else if high-low < 3 {
		digits = []float64{1, 3}
	}
	step, _ := roundStep(max((high-low)/float64(most), 1))
	for _, exponent := range multiples(step, math.Floor(low), high) {
		for _, digit := range digits {
			v := digit * math.Pow10(int(exponent))
			ticks = append(ticks, plot.Tick{Value: v, Label: shortExponent(strconv.FormatFloat(v, 'g', 5, 64))})
		}
	}
	return ticks
}

func dateTicks(low, high float64, most int) (ticks []plot.Tick) {
	const secondsPerDay, daysPerMonth = 24 * 60 * 60, 30.44
	least := (high - low) / float64(most)
	if least > 14 {
		return monthTicks(epoch.Time(low), epoch.Time(high), least/daysPerMonth)
	}
	step, _ := roundStep(least * secondsPerDay)
	for _, seconds := range []float64{15, 30, 60, 120, 300, 600, 900, 1800, 3600, 2 * 3600, 3 * 3600, 6 * 3600, 12 * 3600,
		secondsPerDay, 2 * secondsPerDay, 4 * secondsPerDay, 7 * secondsPerDay, 14 * secondsPerDay} {
		if step > 10 && seconds >= least*secondsPerDay {
			step = seconds
			break
		}
	}
	clock := "15:04"
	if step < 60 {
		clock = "15:04:05.999999"
	}
	day := 0.0 // Times with no date fall on day 0, which needs no label.
	for _, seconds := range multiples(step, low*secondsPerDay, high*secondsPerDay) {
		days, layout := seconds/secondsPerDay, clock
		if step >= secondsPerDay {
			layout = time.DateOnly
		} else if math.Floor(days) != day {
			day, layout = math.Floor(days), clock+"\n"+time.DateOnly
		}
		ticks = append(ticks, plot.Tick{Value: days, Label: epoch.Time(days).Format(layout)})
	}
	return ticks
}

func monthTicks(from, to time.Time, leastMonths float64) (ticks []plot.Tick) {
	years, _ := roundStep(max(leastMonths/12, 1))
	step, layout := 12*years, "2006"
	for _, months := range []float64{6, 3, 2, 1} {
		if months >= leastMonths {
			step, layout = months, "Jan 2006"
		}
	}
	count := func(t time.Time) float64 { return float64(12*t.Year() + int(t.Month()) - 1) }
	for _, months := range multiples(step, count(from), count(to)) {
		t := time.Date(0, time.Month(months+1), 1, 0, 0, 0, 0, time.UTC)
		ticks = append(ticks, plot.Tick{Value: epoch.Days(t), Label: t.Format(layout)})
	}
	return ticks
}
