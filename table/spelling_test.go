package table

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// labelsBothWays gives a file's first column as numbers or dates, and as the text that train would read.
func labelsBothWays(t *testing.T, path string, opts Options) (loaded *Table, text Column) {
	t.Helper()
	loaded, err := Load(path, opts)
	if err != nil || !loaded.Columns[0].Kind.IsNumeric() {
		t.Fatal(loaded, err)
	}
	opts.Text = []string{loaded.Columns[0].Name}
	asText, err := Load(path, opts)
	if err != nil {
		t.Fatal(err)
	}
	return loaded, asText.Columns[0]
}

func TestNumbersAndDatesAreLabelledAsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	among := func(cells ...string) func() string { return func() string { return cells[random.IntN(len(cells))] } }
	for name, cell := range map[string]func() string{
		"sections": func() string { return fmt.Sprintf("%d.%d", random.IntN(30), random.IntN(120)) },
		"padded":   func() string { return fmt.Sprintf("%0*d", random.IntN(18), random.IntN(2000)-1000) },
		"long":     func() string { return fmt.Sprint(1<<60 + random.IntN(50)) },
		"odd":      among("1", "1.", "1.0", "+1", "-0", "0", ".5", "-.50", "1E3", "1e+03", "1000", " 7 ", `"07"`, "", "123456789012345.", ".123456789012340"),
		"commas":   among("1,1", "1,10", "01,5", "2"),
		"booleans": among("True", "False"),
		"dates":    among("2024-03-01", "2024-03-01 00:00:00", "2024-03-01T10:20:30Z", "1969-03-01T10:20:31", "2024-03-01 10:20:30.50", "2024-03-01 01:00:00+01:00", "1 Mar 2024"),
	} {
		var file strings.Builder
		file.WriteString("site;note\n")
		for file.Len() < 3*blockBytes { // Some blocks end inside the quotes.
			fmt.Fprintf(&file, "%s;\"a\n%60s\"\n", cell(), "b")
		}
		loaded, text := labelsBothWays(t, filepath.Join(folderOf(t, "a.csv", file.String()), "a.csv"), Options{Decimal: map[bool]string{true: "comma", false: "point"}[name == "commas"]})
		if got := loaded.Columns[0].AsText(); !slices.Equal(got.Codes, text.Codes) || !slices.Equal(got.Labels, text.Labels) {
			t.Errorf("%s: the labels are %.200s, not %.200s", name, fmt.Sprint(got.Labels), fmt.Sprint(text.Labels))
		}
		part := loaded.Filter(func(row int) bool { return row%2 == 1 }).Take([]int{9, 2, 4})
		if got, want := part.Columns[0].AsText().Cells(), text.Take([]int{19, 5, 9}).Cells(); !slices.Equal(got, want) {
			t.Errorf("%s: some rows have the labels %q, not %q", name, got, want)
		}
	}
}

func TestChangedNumbersAreLabelledByValue(t *testing.T) {
	path := filepath.Join(folderOf(t, "a.csv", "site\n10\n1\n02\n"), "a.csv")
	for _, usedBefore := range []bool{false, true} {
		loaded, _ := labelsBothWays(t, path, Options{})
		site := loaded.Columns[0]
		if usedBefore {
			site.AsText()
		}
		if site.Values[0] = 1; !slices.Equal(site.AsText().Cells(), []string{"1", "1", "2"}) {
			t.Error(site.AsText().Cells())
		}
	}
}

func TestLongIntegersOfParquetAreLabelledInFull(t *testing.T) {
	type row struct{ ID int64 }
	path := filepath.Join(t.TempDir(), "a.parquet")
	if err := parquet.WriteFile(path, []row{{3}, {1<<60 + 1}, {1<<60 + 2}}); err != nil {
		t.Fatal(err)
	}
	loaded, text := labelsBothWays(t, path, Options{})
	if got := loaded.Columns[0].AsText().Labels; len(got) != 3 || !slices.Equal(got, text.Labels) {
		t.Error(got)
	}
}

func TestFoldersAreLabelledAsNamed(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"site=1.1", "site=1.10"} {
		if err := os.CopyFS(filepath.Join(folder, name), os.DirFS(folderOf(t, "a.parquet", fixture(t, "index.parquet")))); err != nil {
			t.Fatal(err)
		}
	}
	loaded, err := Load(folder, Options{}, "site")
	if err != nil {
		t.Fatal(err)
	}
	if site := loaded.Columns[0]; site.Kind != Number || !slices.Equal(site.AsText().Labels, []string{"1.1", "1.10"}) {
		t.Error(site)
	}
}

func TestTimestampsAreLabelledInTheirZone(t *testing.T) {
	for column, want := range map[string]string{
		"berlin": "2024-03-01 00:00:00+01:00,2024-07-01 00:00:00+02:00",
		"fixed":  "2024-03-01 00:00:00-05:00,2024-07-01 00:00:00-05:00",
		"utc":    "2024-03-01,2024-07-01",
	} {
		for _, opts := range []Options{{}, {Text: []string{column}}} {
			loaded, err := Load("testdata/zones.parquet", opts, column)
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(loaded.Columns[0].AsText().Cells(), ","); got != want {
				t.Errorf("%s: got %s, want %s", column, got, want)
			}
		}
	}
}

func TestBinary(t *testing.T) {
	for want, c := range map[string]Column{
		`[1 0 NaN 1] in column "y", "Yes" counts as 1 and "No" as 0`: Strings("y", []string{"Yes", "No", "", "yes"}),
		"[0 1]  <nil>":     Numbers("y", []float64{0, 1}),
		"has the number 2": Numbers("y", []float64{1, 2}),
		"has 3, beginning": Strings("y", []string{"a", "b", "c"}),
	} {
		coded, note, err := Binary(c)
		if got := fmt.Sprintln(coded.Values, note, err); !strings.Contains(got, want) {
			t.Errorf("got %swant %s", got, want)
		}
	}
}
