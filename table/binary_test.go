package table

import (
	"os"
	"strings"
	"testing"
)

// The fixtures are written by NumPy and PyArrow: see testdata/generate.py.
func fixture(t *testing.T, name string) string {
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestBinaryFormats(t *testing.T) {
	for name, want := range map[string]string{
		"rows.npy":      "0=1,3,5 1=2.5,-4,NaN",
		"columns.npy":   "0=1,3,5 1=2,-4,6",
		"dates.npy":     "0=@2020-01-31 10:00:00,@",
		"spark.parquet": "time=@2020-01-31 10:00:00.25,@1960-01-01 00:00:00,@",
		"types.parquet": `double=2.5,NaN,-4 float=0.5,1,2 int=-1,2,3 unsigned=4e+09,0,1 flag=1,0,NaN decimal=-1.25,300.5,NaN ` +
			`day=@2020-01-31,@1960-01-01,@ time=@2020-01-31 10:00:00.25,@1960-01-01 00:00:00,@ site="a","","a" ` +
			`id=9.007199254740992e+15,9.007199254740992e+15,1 digits="1.5","2","NA"`,
	} {
		for _, content := range []string{fixture(t, name), gzipped(fixture(t, name))} {
			if _, table, err := load(content, Options{}); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if got := show(table); got != want {
				t.Errorf("%s:\n got %s\nwant %s", name, got, want)
			}
		}
	}
}

func TestBinaryColumnsAsOtherKinds(t *testing.T) {
	read := func(fields ...Field) (*Table, error) {
		f, err := Open("testdata/types.parquet", nil, Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
		return f.Read(fields...)
	}
	table, err := read(Field{Name: "id", Kind: Text}, Field{Name: "digits", Kind: Number}, Field{Name: "day", Kind: Verbatim})
	if want := `id="9007199254740992","9007199254740993","1" digits=1.5,2,NaN day="2020-01-31","1960-01-01",""`; err != nil || show(table) != want {
		t.Errorf("got %s, %v", show(table), err)
	}
	if _, err := read(Field{Name: "site", Kind: Number}); err == nil || !strings.Contains(err.Error(), `types.parquet: row 1: column "site": "a" is not a number`) {
		t.Error(err)
	}
}

func TestDamagedBinaryFiles(t *testing.T) {
	for _, name := range []string{"rows.npy", "types.parquet"} {
		whole := fixture(t, name)
		for length := 8; length < len(whole); length += 8 {
			if _, _, err := load(whole[:length], Options{}); err == nil {
				t.Errorf("%s was read from its first %d bytes", name, length)
			}
		}
	}
}
