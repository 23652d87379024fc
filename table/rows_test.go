package table

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/internal/epoch"
)

// The blocks of a large file are cut inside quotes and between CR and LF, and must join as one.
func TestManyBlocks(t *testing.T) {
	const rows = 25_000 // About three blocks.
	for _, end := range []string{"\n", "\r\n", "\r"} {
		var content strings.Builder
		content.WriteString("i,note,group" + end)
		line, lines := 2, make([]int, rows)
		for i := range rows {
			if i%1000 == 7 {
				content.WriteString("# a \" comment" + end + end)
				line += 2
			}
			breaks := i % 4
			fmt.Fprintf(&content, "%d,\"%s\",g%d%s", i, strings.Repeat("9,\"\"x\"\",g0"+end, breaks), i%1001, end)
			lines[i], line = line, line+1+breaks
		}
		_, table, err := load(content.String(), Options{}, "i", "group")
		if err != nil || table.Rows != rows || len(table.Columns[1].Labels) != 1001 {
			t.Fatalf("%q: %v", end, err)
		}
		for i, group := 0, table.Columns[1]; i < rows; i++ {
			got := fmt.Sprint(table.Columns[0].Values[i], group.Codes[i], " ", group.Labels[group.Codes[i]], " ", table.Position(i))
			if want := fmt.Sprintf("%d %d g%[2]d standard input:%d", i, i%1001, lines[i]); got != want {
				t.Fatalf("%q: got %s, want %s", end, got, want)
			}
		}
		_, _, err = load(content.String()+"oops,,g0", Options{}, "i")
		if want := fmt.Sprintf(`:%d: column "i": "oops"`, line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", end, err, want)
		}
	}
}

func TestWideRows(t *testing.T) {
	const columns = 40_000
	var names []string
	for i := range columns {
		names = append(names, fmt.Sprint("gene", i))
	}
	content := strings.Join(names, ",") + "\n" + strings.Repeat(strings.Repeat("1.5,", columns-1)+"7\n", 3)
	if _, table, err := load(content, Options{}, "gene39999"); err != nil || show(table) != "gene39999=7,7,7" {
		t.Fatal(err)
	}
}

func TestLimits(t *testing.T) {
	for want, content := range map[string]string{
		"a row is longer":  clean + strings.Repeat("7", 2*maxRowBytes+blockBytes),
		"a closing quote":  "x,y\n1,2\n1,2\n3,\"" + strings.Repeat(strings.Repeat("a", 999)+"\n", maxRowBytes/900),
		"gzip data expand": gzipped("x,y\n") + strings.Repeat(gzipped("1,"+strings.Repeat("0", 1<<20)+"\n"), 80),
	} {
		if _, _, err := load(content, Options{Delimiter: ","}, "x"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// A value that is read where it stands must not run on over a delimiter.
func TestDelimitersThatOccurInValues(t *testing.T) {
	for _, c := range []struct {
		content, want string
		opts          Options
	}{
		{"a,b\n1,5\n\"2,5\",7\n", "a=1,2.5 b=5,7", Options{Decimal: "comma"}},
		{"a.b\n1.5\n2.7\n", "a=1,2 b=5,7", Options{Delimiter: "."}},
		{"a-b\n1e2-5\n2-7\n", "a=100,2 b=5,7", Options{Delimiter: "-"}},
		{"a b\n2024-01-31 06:00:00\n2024-02-01 12:00:00\n", "a=@2024-01-31,@2024-02-01 b=@06:00:00,@12:00:00", Options{Delimiter: "space"}},
	} {
		if _, table, err := load(c.content, c.opts); err != nil || show(table) != c.want {
			t.Errorf("%q: got %v, %v; want %s", c.content, table, err, c.want)
		}
	}
}

func TestEchoKeepsCellsAsWritten(t *testing.T) {
	f, err := Open("-", strings.NewReader("id;dose\n007;1,50\n12345678901234567891;NA\n"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	table, err := f.Read(Field{Name: "id", Kind: Verbatim}, Field{Name: "dose", Kind: Verbatim}, Field{Name: "dose", Kind: Number})
	if want := `id="007","12345678901234567891" dose="1.5","NA" dose=1.5,NaN`; err != nil || show(table) != want {
		t.Fatal(show(table), err)
	}
}

func TestWriteCSV(t *testing.T) {
	var got strings.Builder
	err := WriteCSV(&got,
		Strings("=name", []string{"=1+1", " @cmd", "-2.5", "-2+3", "a,\"b\"", "#7"}),
		Numbers("v", []float64{1e6, 0.1, -1e-7, math.NaN(), 1e300, 1234567.125}),
		Column{Name: "day", Kind: Date, Values: []float64{0, -1, 18262, math.NaN(), 1, 2}})
	want := `'=name,v,day
'=1+1,1000000,1970-01-01
' @cmd,0.1,1969-12-31
-2.5,-1e-07,2020-01-01
'-2+3,,
"a,""b""",1e+300,1970-01-02
"#7",1234567.125,1970-01-03
`
	if err != nil || got.String() != want {
		t.Errorf("got %s, %v", got.String(), err)
	}
}

func TestWrittenValuesReadBackExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	numbers, dates := Numbers("v", nil), Column{Name: "t", Kind: Date}
	for range 20_000 {
		numbers.Values = append(numbers.Values, random.NormFloat64()*math.Pow10(random.IntN(40)-20))
		dates.Values = append(dates.Values, ticksToDays(random.Int64N(8e12)-4e12, 1e6))
	}
	var written strings.Builder
	if err := WriteCSV(&written, numbers, dates); err != nil {
		t.Fatal(err)
	}
	_, table, err := load(written.String(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	for i := range numbers.Values {
		if v, day := table.Columns[0].Values[i], table.Columns[1].Values[i]; v != numbers.Values[i] || day != dates.Values[i] {
			t.Fatalf("row %d: got %v and %v, want %v and %v", i, v, day, numbers.Values[i], dates.Values[i])
		}
	}
}

func BenchmarkRead(b *testing.B) {
	random := rand.New(rand.NewPCG(5, 6))
	for name, appendRow := range map[string]func(text []byte, i int) []byte{
		"short": func(text []byte, i int) []byte {
			return fmt.Appendf(text, "%d,%.4f,%.4f,%.4f\n", i, random.NormFloat64(), random.NormFloat64(), 100*random.Float64())
		},
		"long": func(text []byte, _ int) []byte {
			return fmt.Appendf(text, "%v,%v,%v,%v\n", random.Float64(), random.NormFloat64(), random.NormFloat64(), random.NormFloat64())
		},
		"groups": func(text []byte, i int) []byte {
			return fmt.Appendf(text, "gene%d,%d,%d,%d\n", i/1000, i%1000, random.IntN(300), random.IntN(300))
		},
		"dates": func(text []byte, i int) []byte {
			return fmt.Appendf(text, "%s,%.3f,%.3f,1\n", epoch.Format(18262+float64(i)/1440), random.NormFloat64(), random.NormFloat64())
		},
	} {
		b.Run(name, func(b *testing.B) {
			text, path := []byte("a,b,c,d\n"), filepath.Join(b.TempDir(), "data.csv")
			for i := range 1_000_000 {
				text = appendRow(text, i)
			}
			if err := os.WriteFile(path, text, 0o600); err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				f, err := Open(path, nil, Options{})
				if err == nil {
					_, err = f.Read(f.Fields...)
				}
				if err != nil {
					b.Fatal(err)
				}
				f.Close()
			}
		})
	}
}

func BenchmarkWriteCSV(b *testing.B) {
	values := make([]float64, 1_000_000)
	for i := range values {
		values[i] = rand.NormFloat64()
	}
	columns := []Column{Numbers("a", values), Numbers("b", values), Numbers("c", values)}
	var written bytes.Buffer
	_ = WriteCSV(&written, columns...)
	b.SetBytes(int64(written.Len()))
	for b.Loop() {
		_ = WriteCSV(io.Discard, columns...)
	}
}
