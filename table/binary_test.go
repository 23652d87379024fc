package table

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// The fixtures are written by other libraries: see testdata/generate.py.
func fixture(t *testing.T, name string) string {
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestBinaryFormats(t *testing.T) {
	for name, want := range map[string]string{
		"rows.npy":    "0=1,3,5 1=2.5,-4,NaN",
		"columns.npy": "0=1,3,5 1=2,-4,6",
		"dates.npy":   "0=@2020-01-31 10:00:00,@",
		"records.npy": `Δ=0.3,-999.9 half=0.1,65500 id=1.8446744073709552e+19,1 site="Zürich","" code="a","0xff01" wait=1.5,NaN v_0=1,3 v_1=-2,4`,
		"units.npy": "Y=@1960-01-01 M=@1960-03-01 W=@1960-03-03 D=@1960-03-05 h=@1960-03-05 10:00:00 15m=@1960-03-05 10:45:00 s=@1960-03-05 10:50:30 " +
			"ms=@1960-03-05 10:50:30.25 us=@1960-03-05 10:50:30.25 ns=@1960-03-05 10:50:30.25 ps=@00:00:02.5 fs=@00:00:02.5 as=@00:00:02.5",
		"more_types.parquet": `single=0.3,-999.9 half=0.1,-2.5 big=1.8446744073709552e+19,1 uuid="80000000-0000-0000-0000-00000000000a","" ` +
			`bytes="0xff00","abc" wide=2273.7,-1.2345678901234567e+19 record.a=1,NaN record.b="x","" s=1.5,NaN ms=1.5,NaN ns=1.5,NaN clock=@06:00:00,@ nothing=NaN,NaN`,
		"lists.parquet":       `v_0=1.5,NaN,3 v_1=NaN,NaN,4 tag_0="a","b",""`,
		"index.parquet":       `rownames="7","2","3" y=1.5,2.5,4`,
		"named_index.parquet": `year="7","2","3" y=1.5,2.5,4`,
		"range_index.parquet": `year="2010","2006","2002" y=1.5,2.5,4`,
		"periods.parquet":     "Y=@2020-01-01 Q=@2020-04-01 M=@2020-05-01 W=@2020-05-11 D=@2020-05-14 h=@2020-05-14 10:00:00",
		"mac.xlsx":            "day=@2024-01-31",
		"book.xlsx": `#=1,2,3 site="north","north","a \"b\"" day=@2024-01-31 00:00:00,@2024-02-01 10:30:00,@1900-01-02 00:00:00 ` +
			`height (cm)=1.23456,NaN,2.5 well="B1","007","B2" clock=@06:00:00,@00:00:00,@23:59:59 wait=1.5,0,NaN ok=1,0,NaN`,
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

func TestParquetPagesAndDictionaries(t *testing.T) {
	type record struct {
		Plain   *float64 `parquet:"plain"`
		Listed  *float64 `parquet:"listed,dict"`
		Count   *int64   `parquet:"count"`
		Small   *int32   `parquet:"small,dict"`
		Label   *string  `parquet:"label,dict"`
		Written *string  `parquet:"written"`
	}
	random, records := rand.New(rand.NewPCG(1, 2)), make([]record, 3000)
	for i := range records {
		if v := random.IntN(50); random.IntN(10) < i/200 { // Whole pages are null, and whole pages are not.
			records[i] = record{new(float64(v)), new(float64(v)), new(int64(v)), new(int32(v)), new(strconv.Itoa(v)), new(strconv.Itoa(v))}
		}
	}
	var content strings.Builder
	if err := parquet.Write(&content, records, parquet.PageBufferSize(256), parquet.MaxRowsPerRowGroup(700)); err != nil {
		t.Fatal(err)
	}
	_, table, err := load(content.String(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range table.Columns {
		cell := cellAppender(c)
		for row, r := range records {
			if got := string(cell(nil, row)); got != orZero(r.Label) {
				t.Fatalf("%s, row %d: got %q, want %q", c.Name, row, got, orZero(r.Label))
			}
		}
	}
}

func TestDamagedBinaryFiles(t *testing.T) {
	for _, name := range []string{"rows.npy", "records.npy", "types.parquet", "mac.xlsx"} {
		whole := fixture(t, name)
		for length := 8; length < len(whole); length += 8 {
			if _, _, err := load(whole[:length], Options{}); err == nil {
				t.Errorf("%s was read from its first %d bytes", name, length)
			}
		}
	}
}

func TestChangedBytesNeverPanic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"records.npy", "units.npy", "more_types.parquet", "lists.parquet", "range_index.parquet"} {
		for range 200 {
			content := []byte(fixture(t, name))
			content[random.IntN(len(content))] ^= 1 << random.IntN(8)
			if _, table, err := load(string(content), Options{}); err == nil && slices.ContainsFunc(table.Columns, func(c Column) bool { return c.Len() != table.Rows }) {
				t.Errorf("%s gave columns of different lengths", name)
			}
		}
	}
}

func TestLongNumbersAreExactAsLabels(t *testing.T) {
	for name, want := range map[string]string{
		"more_types.parquet big":  `big="18446744073709551615","1"`,
		"more_types.parquet wide": `wide="2273.7","-12345678901234567890.123456789012345678"`,
		"records.npy id":          `id="18446744073709551615","1"`,
	} {
		file, column, _ := strings.Cut(name, " ")
		f, err := Open("-", strings.NewReader(fixture(t, file)), Options{})
		if err != nil {
			t.Fatal(err)
		}
		if table, err := f.Read(Field{Name: column, Kind: Text}); err != nil || show(table) != want {
			t.Errorf("%s: got %v, %v", name, table, err)
		}
	}
}

func TestNarrowFloatsAreTheirShortestDecimals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 300_000 {
		v := math.Float32frombits(random.Uint32())
		switch i % 3 {
		case 0:
			v = math.Float32frombits(uint32(i/3%512) << 23) // A power of two.
		case 1:
			v = float32(float64(random.IntN(1e5)) * math.Pow10(random.IntN(16)-8))
		}
		want, _ := strconv.ParseFloat(strconv.FormatFloat(float64(v), 'e', -1, 32), 64)
		if math.Abs(float64(v)) == 0x1p-12 { // Midway between two decimals, where NumPy takes the even one and strconv does not.
			want = math.Copysign(0.00024414062, want)
		}
		if got := fromFloat32(math.Float32bits(v)); got != want && !(math.IsNaN(got) && math.IsNaN(want)) {
			t.Fatalf("%g was read as %g", v, got)
		}
	}
	for bits, want := range map[uint16]float64{1: 6e-8, 0x0400: 6.104e-5, 0x2400: 0.01563, 0x3555: 0.3333, 0xbc00: -1, 0x7c00: math.Inf(1)} {
		if got := fromFloat16(bits); got != want {
			t.Errorf("%#x was read as %g, not %g", bits, got, want)
		}
	}
}

func BenchmarkFromFloat32(b *testing.B) {
	bits := math.Float32bits(0.001)
	for b.Loop() {
		bits++
		fromFloat32(bits&^(1<<30) | 1<<29 | 1<<28)
	}
}
