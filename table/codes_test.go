package table

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestCodesAmongNumbers(t *testing.T) {
	const refusal = "is not a number; correct it, or list it in data.na if it means a missing value, or the column in data.text"
	for _, c := range []struct{ cells, text, want string }{
		{"101 103b 102 103b 101", "", `id="101","103b","102","103b","101"`},
		{"1 A0 2 A3 4", "", "so it is read as labels"},
		{"101 1O2 103 104 105", "", refusal},
		{"101 103b 102 104 105", "", refusal},
		{"1 low 2 low 4", "", refusal},
		{"1.5 2b 2 3b 4", "", refusal},
		{"101 103b 102", "ID", `id="101","103b","102"`},
		{"1 2 3", "idd", "data.text: "},
	} {
		text := "y,id\n1," + strings.Join(strings.Fields(c.cells), "\n1,")
		got := outcome(filepath.Join(folderOf(t, "a.csv", text), "a.csv"), Options{Text: strings.Fields(c.text)})
		if !strings.Contains(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", c.cells, got, c.want)
		}
	}
}
