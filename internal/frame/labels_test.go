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
		{"1E2 1A2", "10E1", "10E1"},
		{"9007199254740993", "9007199254740992", "9007199254740992"},
	} {
		got, want := Strings("k", strings.Fields(c.cells)).Respelled(strings.Fields(c.known)), Strings("k", strings.Fields(c.want))
		if !slices.Equal(got.Cells(), want.Cells()) || !slices.Equal(got.Codes, want.Codes) {
			t.Errorf("%s among %s: got %q with the codes %v, want %s", c.cells, c.known, got.Cells(), got.Codes, c.want)
		}
	}
}
