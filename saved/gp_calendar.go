package saved

import (
	"math"
	"slices"
	"time"

	"github.com/gradfit/gradfit/internal/epoch"
)

const millisecondsPerDay = 86_400_000

func timeOf(day float64) time.Time {
	return time.UnixMilli(int64(math.Round(day * millisecondsPerDay))).UTC()
}

// followCalendar moves evenly spaced dates after the last row onto the months, or the weekdays, that the rows kept to.
func (g *GP) followCalendar(days []float64) error {
	const daysPerMonth, slack = 365.25 / 12, 0.025
	ends, err := g.Posterior.Grid(2)
	if err != nil {
		return err
	}
	first, last, step := timeOf(ends.Data[0]), timeOf(ends.Data[1]), days[0]-ends.Data[1]
	endsMonth := func(t time.Time) bool { return t.AddDate(0, 0, 1).Day() == 1 }
	months, atEnds := math.Round(step/daysPerMonth), endsMonth(first) && endsMonth(last)
	switch {
	case math.Abs(step/daysPerMonth-months) < slack*months && (first.Day() == last.Day() || atEnds):
		for i := range days {
			month := last.AddDate(0, (i+1)*int(months), 1-last.Day())
			day := month.AddDate(0, 1, -1)
			if !atEnds && last.Day() < day.Day() {
				day = month.AddDate(0, 0, last.Day()-1)
			}
			days[i] = float64(day.UnixMilli()) / millisecondsPerDay
		}
	case g.SkipsWeekends && step <= 1:
		for i, steps := 0, 1.0; i < len(days); steps++ {
			if days[i] = ends.Data[1] + steps*step; !epoch.IsWeekend(days[i]) {
				i++
			}
		}
	}
	return nil
}

// roundDays drops the time of day from dates that lie days apart, and otherwise any part of a millisecond.
func roundDays(days []float64) {
	distinct, perDay := slices.Compact(slices.Sorted(slices.Values(days))), float64(millisecondsPerDay)
	if len(distinct) > 1 && distinct[1]-distinct[0] >= 2 {
		perDay = 1
	}
	for i, day := range days {
		days[i] = math.Round(day*perDay) / perDay
	}
}
