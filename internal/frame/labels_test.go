package frame

import (
	"slices"
	"strings"
	"testing"
)

func TestNumbersTakeTheirKnownSpelling(t *testing.T) {
	for _, c := range []struct{ known, cells, want string }{
		{"4 6 0.5", "4.0 4 6,0 0,50 5e-1 7.0 north", "4 4 6 0.5 0.5 7.0 north"},
		{"007 4.0", "7 4", "007 4.0"},
		{"1 2", "1,000 2.000", "1,000 2"},
		{"1.1 1.10 2", "1.100 2.0", "1.100 2.0"},
		{"False True", "1 0 TRUE false 2", "True False True False 2"},
		{"0 1 unsure", "TRUE false 1.0", "1 0 1.0"},
		{"1 true", "true 1 TRUE", "true 1 TRUE"},
		{"2024-01-01T00:00:00 2024-01-01T00:10:00 00:10:00", "2024-01-01 2024-01-01T01:10:00+01:00 00:10 19723", "2024-01-01T00:00:00 2024-01-01T00:10:00 00:10:00 19723"},
		{"1E2 1A2", "10E1", "10E1"},
		{"9007199254740993", "9007199254740992", "9007199254740992"},
	} {
		got, want := Strings("k", strings.Fields(c.cells)).Respelled(strings.Fields(c.known)), Strings("k", strings.Fields(c.want))
		if !slices.Equal(got.Cells(), want.Cells()) || !slices.Equal(got.Codes, want.Codes) {
			t.Errorf("%s among %s: got %q with the codes %v, want %s", c.cells, c.known, got.Cells(), got.Codes, c.want)
		}
	}
}
