package table

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// outcome is the table and its notes, or the error.
func outcome(path string, opts Options, columns ...string) string {
	table, err := Load(path, opts, columns...)
	if err != nil {
		return err.Error()
	}
	return show(table) + "\n" + strings.Join(table.Notes, "\n")
}

func TestLoad(t *testing.T) {
	for _, c := range []struct {
		file, columns string
		opts          Options
		want          string
	}{
		{file: "named_index.parquet", want: "year=7,2,3 y="},
		{file: "range_index.parquet", columns: "year", want: "year=2010,2006,2002\n"},
		{file: "index.parquet", want: `rownames="7","2","3"`},
		{file: "ragged.parquet", want: `column "v" holds maps, nested lists, or lists that are empty or differ in length`},
		{file: "more_types.parquet", columns: "single record.b", opts: Options{NA: []string{"-999.9", "x"}}, want: `single=0.3,NaN record.b="",""`},
		{file: "more_types.parquet", columns: "ms", want: `"ms" holds durations, which are read in days`},
		{file: "records.npy", columns: "Δ", opts: Options{NA: []string{"-999.9"}}, want: "Δ=0.3,NaN"},
		{file: "parts", want: `y=1,2,3.5,4 note="","","late","odd" site="a/b","a/b","a/b","c" n=2,2,10,NaN` + "\n"},
		{file: "book.xlsx", want: `read the sheet "Growth" and passed over ["Empty" "Read me" "Faults"]`},
		{file: "book.xlsx", want: `passed over the title "Growth in 2024"`},
		{file: "book.xlsx", opts: Options{Sheet: "Grwth"}, want: `the sheets are ["Empty" "Read me" "Hidden" "Growth" "Faults"]`},
		{file: "book.xlsx", opts: Options{Sheet: "Empty"}, want: `sheet "Empty": there are no rows`},
		{file: "book.xlsx", columns: "ratio", opts: Options{Sheet: "faults"}, want: `book.xlsx:3: column "ratio": "#DIV/0!" is not a number`},
		{file: "book.xlsx", columns: "twice", opts: Options{Sheet: "Faults"}, want: "have no saved value"},
		{file: "book.xlsx", columns: "typed", opts: Options{Sheet: "Faults"}, want: "set data.decimal"},
		{file: "book.xlsx", columns: "typed", opts: Options{Sheet: "Faults", Decimal: "comma"}, want: "typed=1.5,1.234"},
		{file: "doses.csv", opts: Options{Sheet: "a"}, want: "data.sheet does not apply"},
	} {
		if got := outcome("testdata/"+c.file, c.opts, strings.Fields(c.columns)...); !strings.Contains(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", c.file, got, c.want)
		}
	}
}

// folderOf makes a folder of files, by their names and contents.
func folderOf(t *testing.T, files ...string) string {
	folder := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(folder, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestFolders(t *testing.T) {
	part := func(name string) string { return fixture(t, "parts/"+name+"/0.parquet") }
	index, named, lists := fixture(t, "index.parquet"), fixture(t, "named_index.parquet"), fixture(t, "lists.parquet")
	for want, files := range map[string][]string{
		"year=7,2,3,2010,2006,2002":               {"part.10", fixture(t, "range_index.parquet"), "part.9", named},
		"passed over README, which is not":        {"a", index, "README", "Three rows."},
		`column "year" is in b but not in a`:      {"a", index, "b", named},
		`column "note" is in a but not in b`:      {"a", part("site=a%2Fb/n=10"), "b", index},
		"v_0=1.5,NaN,3,1.5,NaN,3":                 {"a", lists, "b", lists},
		"b.parquet: damaged Parquet":              {"a.parquet", index, "b.parquet", ""},
		"no Parquet files":                        {"a.csv", clean},
		"_delta_log shows this to be a versioned": {"a", index, "_delta_log", ""},
	} {
		if got := outcome(folderOf(t, files...), Options{}); !strings.Contains(got, want) {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestPartsOfDifferentTypesAreRefused(t *testing.T) {
	part := func(name string, kind Kind) *parquetPart {
		return &parquetPart{name: name, columns: []parquetColumn{{Name: "y", Kind: kind}}}
	}
	if _, err := alignParts([]*parquetPart{part("a", Number), part("b", Text)}); err == nil || err.Error() != `column "y" holds numbers in a and text in b` {
		t.Error(err)
	}
}

func TestLoadJudgesAColumnThatStartsEmptyByAllItsRows(t *testing.T) {
	content := "x,late,day,remark\n" + strings.Repeat("1,,,\n", 2*layoutRows) + "2,3.5,2020-01-31,spilled\n"
	table, err := Load(filepath.Join(folderOf(t, "a.csv", content), "a.csv"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	last := table.With()
	for _, c := range table.Columns {
		last.Columns, last.Rows = append(last.Columns, c.Take([]int{table.Rows - 1})), 1
	}
	if got := show(last); got != `x=2 late=3.5 day=@2020-01-31 remark="spilled"` {
		t.Error(got)
	}
}

func TestCopiedCellsMustBeUTF8(t *testing.T) {
	f, err := Open("-", strings.NewReader("y,site\n1,Z\xfcrich\n"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := f.Read(Field{Name: "site", Kind: Verbatim}); err == nil || !strings.Contains(err.Error(), "data.encoding") {
		t.Error(err)
	}
}

func TestOpenTable(t *testing.T) {
	made, _ := New(Strings("g", []string{"1", "?"}), Numbers("y", []float64{2, -9}))
	f, err := OpenTable(made, Options{NA: []string{"?", "-9"}})
	if err != nil {
		t.Fatal(err)
	}
	if table, err := f.Read(Field{Name: "G", Kind: Number}, f.Fields[1]); err != nil || show(table) != "g=1,NaN y=2,NaN" {
		t.Error(table, err)
	}
	if _, err := f.Read(); err == nil {
		t.Error("the rows were read twice")
	}
}
