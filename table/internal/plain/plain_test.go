package plain

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gradfit/gradfit/internal/epoch"
)

// checkNumber holds whatever Number reads against strconv, and gives its length.
func checkNumber(t *testing.T, text string) int {
	got, length := Number(text, '.')
	if want, err := strconv.ParseFloat(text[:length], 64); length > 0 && (err != nil || math.Float64bits(got) != math.Float64bits(want)) {
		t.Fatalf("%q: got %v from %d bytes, want %v, %v", text, got, length, want, err)
	}
	return length
}

func TestNumbersMatchStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const draws = 20_000
	left := 0
	for i := range draws {
		after := []string{"", "\n", ",12345678", "\xff1"}[i%4]
		x := random.NormFloat64()
		checkNumber(t, strconv.FormatFloat(x*math.Pow10(random.IntN(40)-18), "fe"[i/4%2], random.IntN(24)-1, 64)+after)
		tie := (1<<53 + random.Uint64N(1<<53)) | 1
		for _, text := range []string{fmt.Sprint(tie), fmt.Sprint(tie/2, ".5"), fmt.Sprint(tie/2, ".501"), fmt.Sprint(tie/2, ".499")} {
			checkNumber(t, text+after)
		}
		for _, text := range []string{fmt.Sprint(x), fmt.Sprintf("%.18e", x)} {
			if checkNumber(t, text+after) != len(text) {
				left++
			}
		}
	}
	if left > draws/50 {
		t.Errorf("%d usual numbers were left to strconv", left)
	}
}

func FuzzNumber(f *testing.F) {
	for _, text := range []string{"", "-", ".", "-.5", "5.", "-0", "1e", "1e+", "1e+,", "1e-99999999999", "0e-25", "18446744073709551616", "0.0000000000000000000000000001"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { checkNumber(t, text) })
}

func TestDatesMatchTimeParse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 20_000 {
		n := random.IntN
		year := []int{n(10_000), 100 * n(100)}[i%2]
		text := fmt.Appendf(nil, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", year, n(14), n(33), n(25), n(61), n(61), n(1000))
		if i%5 == 0 {
			text[n(len(text))] = "/;-:0\xff"[n(6)]
		}
		for _, layout := range []string{time.DateOnly, "2006-01-02T15:04:05", "2006-01-02T15:04:05.000Z"} {
			cell := string(text[:len(layout)])
			want, err := time.Parse(layout, cell)
			if got, length := Date(cell); (length == len(cell)) != (err == nil) && !strings.HasSuffix(cell, "0") || err == nil && got != epoch.Days(want) {
				t.Fatalf("%q: got %v from %d bytes, want %v, %v", cell, got, length, want, err)
			}
		}
	}
}

func TestSkipStopsAtDelimitersAndControls(t *testing.T) {
	const cell = "Zürich, 8001 <+>"
	for _, stop := range ";\n\r\x00" {
		for at := range len(cell) + 1 {
			if got := Skip(cell+string(stop)+"and more;", at, ';'); got != len(cell) {
				t.Errorf("%q from %d: got %d", stop, at, got)
			}
		}
	}
}
