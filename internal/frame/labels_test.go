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
		{"1 true", "true 1 TRUE", "true 1 true"},
		{"True TRUE False", "TRUE True true 1 FALSE", "TRUE True true 1 False"},
		{"0.30000001192092896 0.5", "0.3 0.30001", "0.30000001192092896 0.30001"},
		{"2024-01-01T00:00:00 2024-01-01T00:10:00 00:10:00", "2024-01-01 2024-01-01T01:10:00+01:00 00:10 19723", "2024-01-01T00:00:00 2024-01-01T00:10:00 00:10:00 19723"},
		{"1E2 1A2", "10E1", "10E1"},
		{"9007199254740993", "9007199254740992", "9007199254740992"},
	} {
		got, err := Strings("k", strings.Fields(c.cells)).Respelled(strings.Fields(c.known))
		if want := Strings("k", strings.Fields(c.want)); err != nil || !slices.Equal(got.Cells(), want.Cells()) || !slices.Equal(got.Codes, want.Codes) {
			t.Errorf("%s among %s: got %q with the codes %v, want %s", c.cells, c.known, got.Cells(), got.Codes, c.want)
		}
	}
}

func TestDatesTakeTheirKnownSpelling(t *testing.T) {
	const doubt = "set data.date_order"
	for _, c := range []struct{ known, cells, order, want string }{
		{"31/01/2024|01/02/2024", "2024-02-01|2024-01-02", "", "01/02/2024|2024-01-02"},
		{"1/31/24|2/1/24", "2024-02-01 00:00:00", "", "2/1/24"},
		{"2024-01-31|2024-02-01", "1/31/2024|2/1/2024|1/2/2024", "", "2024-01-31|2024-02-01|1/2/2024"},
		{"2024-02-01", "1.2.2024|1 Feb 2024|Feb 1, 2024|2024/2/1|Feb 2024|1-Feb-24", "", strings.Repeat("2024-02-01|", 5) + "2024-02-01"},
		{"14:30:00|31.01.2024 14:30", "2:30 PM|2024-01-31 14:30:00", "", "14:30:00|31.01.2024 14:30"},
		{"31/01/2024|3/2/2024", "01/31/2024|02/03/2024", "", "31/01/2024|3/2/2024"},
		{"01/02/2024", "02/01/2024|1/2/2024", "", "02/01/2024|01/02/2024"},
		{"01/02/2024|01/03/2024", "2024-02-01|2024-03-01", "", "01/02/2024|01/03/2024"},
		{"01/02/2024|01/03/2024", "2025-02-01", "", "2025-02-01"},
		{"01/02/2024|01/03/2024", "2024-02-01", "", doubt},
		{"01/02/2024|01/03/2024", "2024-02-01|2024-02-02", "", doubt},
		{"01/02/2024|02/01/2024", "2024-02-01|2024-01-02", "", doubt},
		{"2024-02-01", "01/02/2024", "", doubt},
		{"01/02/2024|02/01/2024", "2024-02-01", "dmy", "01/02/2024"},
		{"2024-02-01", "01/02/2024", "mdy", "01/02/2024"},
		{"2024-02-29|2024-03-01", "2024-03-01 00:00:00+01:00|2024-03-01T00:00-05:00|2024-03-01 01:00:00+01:00|2024-03-02 00:00:00+01:00", "", strings.Repeat("2024-03-01|", 3) + "2024-03-02 00:00:00+01:00"},
		{"2024-03-01 00:00:00+01:00", "2024-03-01|2024-02-29 23:00|2024-02-29", "", strings.Repeat("2024-03-01 00:00:00+01:00|", 2) + "2024-02-29"},
		{"2024-03-01 08:00|2024-03-01 09:00", "2024-03-01 09:00+01:00|2024-03-01 09:00+05:00", "", "2024-03-01 08:00|2024-03-01 09:00"},
		{"2024-10-27 02:30+02:00", "2024-10-27 02:30+01:00", "", "2024-10-27 02:30+01:00"},
	} {
		got, err := WithDateOrder(Strings("k", strings.Split(c.cells, "|")), c.order).Respelled(strings.Split(c.known, "|"))
		if err == nil && strings.Join(got.Cells(), "|") != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s among %s: got %q, %v; want %s", c.cells, c.known, got.Cells(), err, c.want)
		}
	}
}

func TestGroupsAndPoolsHaveOneTrue(t *testing.T) {
	c := Strings("k", []string{"True", "false", "TRUE", "maybe"})
	table, _ := New(c)
	if groups, err := table.GroupBy("k"); err != nil || len(groups) != 3 || groups[0].Rows.Len() != 2 {
		t.Errorf("got %v, %v", groups, err)
	}
	if both, err := Pool(c, Numbers("k", []float64{0, 1})); err != nil || !slices.Equal(both.Codes, []int32{0, 1, 0, 2, 1, 0}) {
		t.Errorf("got %v, %v", both, err)
	}
}
