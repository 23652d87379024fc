package plain

import (
	"math"
	"time"

	"github.com/gradfit/gradfit/internal/epoch"
)

// Date reads 2024-01-31, or that and a time such as 14:30:05 or 14:30:05.25Z, as days since 1970.
func Date(text string) (days float64, length int) {
	if len(text) < len(time.DateOnly) {
		return 0, 0
	}
	century, isCentury := twoDigits(word(text, 0))
	year, month, day, ok := threePairs(word(text, 2), '-')
	if year += 100 * century; !isCentury || !ok || month-1 >= 12 || day == 0 || day > daysIn(year, month) {
		return 0, 0
	}
	whole, length := daysSince1970(year, month, day), len(time.DateOnly)
	if len(text) < len(time.DateTime) || text[length] != ' ' && text[length] != 'T' {
		return float64(whole), length
	}
	hour, minute, second, ok := threePairs(word(text, length+1), ':')
	if !ok || hour >= 24 || minute >= 60 || second >= 60 {
		return float64(whole), length
	}
	var nanoseconds uint64
	if length = len(time.DateTime); length < len(text) && text[length] == '.' {
		const nanoDigits = 9
		fraction, count := Whole(text[length+1:])
		if count == 0 || count > nanoDigits {
			return 0, 0
		}
		nanoseconds, length = fraction*uint64(math.Pow10(nanoDigits-count)), length+1+count
	}
	if length < len(text) && text[length] == 'Z' {
		length++
	}
	return epoch.Days(time.Unix(whole*24*60*60+int64((hour*60+minute)*60+second), int64(nanoseconds))), length
}

func twoDigits(w uint64) (number uint, ok bool) {
	w ^= '0' * ones
	return uint(byte(pairs(w))), uint16(aboveNine(w)) == 0
}

// threePairs reads a word such as 24-01-31 or 14:30:05.
func threePairs(w uint64, separator byte) (first, second, third uint, ok bool) {
	const separators = 1<<16 | 1<<40
	w ^= '0'*(ones-separators) | uint64(separator)*separators
	numbers := pairs(w)
	return uint(byte(numbers)), uint(byte(numbers >> 24)), uint(byte(numbers >> 48)), aboveNine(w)|w&(0xff*separators) == 0
}

var monthLengths = [...]uint8{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func daysIn(year, month uint) uint {
	if month == 2 && year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return uint(monthLengths[month-1])
}

// daysSince1970 is Howard Hinnant's days_from_civil, several times as fast as time.Date. Its years start in March.
func daysSince1970(year, month, day uint) int64 {
	const yearsAdded, daysTo1970 = 400, 146097 + 719468 // One whole cycle keeps January of year 0 positive.
	months := uint32(12*(year+yearsAdded) + month - 3)
	y, m := months/12, months%12
	return int64(365*y+y/4-y/100+y/400+(153*m+2)/5) + int64(day) - 1 - daysTo1970
}
