package table

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// load reads the named columns, or else all, as the kinds that the file suggests.
func load(content string, opts Options, names ...string) (*File, *Table, error) {
	f, err := Open("-", strings.NewReader(content), opts)
	if err != nil {
		return nil, nil, err
	}
	var fields []Field
	for _, name := range names {
		field, err := f.Find(name)
		if err != nil {
			return nil, nil, err
		}
		fields = append(fields, Field{Name: name, Kind: field.Kind})
	}
	if names == nil {
		fields = f.Fields
	}
	t, err := f.Read(fields...)
	return f, t, err
}

// show writes a table on one line, with text in quotes so that it cannot pass for a number.
func show(t *Table) string {
	var columns []string
	for _, c := range t.Columns {
		var cells []string
		for row := range t.Rows {
			switch c.Kind {
			case Number:
				cells = append(cells, fmt.Sprint(c.Values[row]))
			case Date:
				cells = append(cells, "@"+string(cellAppender(c)(nil, row)))
			default:
				cells = append(cells, fmt.Sprintf("%q", c.Labels[c.Codes[row]]))
			}
		}
		columns = append(columns, c.Name+"="+strings.Join(cells, ","))
	}
	return strings.Join(columns, " ")
}

func gzipped(content string) string {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write([]byte(content))
	w.Close()
	return packed.String()
}

func utf16(content string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
	return encoded
}

const clean = "x,y\n1,2.5\n3,-4\n"

var spellingsOfClean = map[string]string{
	"clean":               clean,
	"gzip":                gzipped(clean),
	"two gzip members":    gzipped("x,y\n1,2.5\n") + gzipped("3,-4\n"),
	"UTF-8 mark":          "\ufeff" + clean,
	"Excel Unicode text":  utf16("x\ty\r\n1\t2.5\r\n3\t-4\r\n"),
	"old Mac":             "x,y\r1,2.5\r3,-4",
	"semicolons":          "x;y\n1;2.5\n3;-4\n",
	"decimal commas":      "x;y\n1,0;2,5\n3,0;-4,0\n",
	"tabs and commas":     "x\ty\n1,0\t2,5\n3,0\t-4,0\n",
	"spaces and commas":   "x y\n1,0 2,5\n3,0 -4,0\n",
	"quoted commas":       "x,y\n1,\"2,5\"\n3,-4\n",
	"bars":                "x|y\n1|2.5\n3|-4\n",
	"aligned":             "  x     y \n  1   2.5 \n  3 \t-4\n",
	"aligned with tabs":   "x\t\ty\n1\t2.5\n3\t-4\n",
	"padded":              " X , Y \n 1 , 2.5 \n 3 ,\u00a0-4\n",
	"quoted":              "\"x\", \"y\"\n\"1\", \" 2.5\"\n\"3\" ,\"-4\"\n",
	"blank lines":         "\n\nx,y\n\n1,2.5\n  \n3,-4\n,\n,\n\n",
	"comments":            "# a, \"b\nx,y\n#\n1,2.5\n#2,9\n3,-4\n# end",
	"NumPy header":        "# made today\n# x y\n1.0e+00 2.5e+00\n3.0e+00 -4.0e+00\n",
	"title":               "Weekly report\nx,y\n1,2.5\n3,-4\n",
	"title with a comma":  "Report, weekly\n\nx,y\n1,2.5\n3,-4\n",
	"title with a number": "Run,7\nx,y\n1,2.5\n3,-4\n",
	"title from Excel":    "Report,\n,\nx,y\n1,2.5\n3,-4\n",
	"title over spaces":   "A long title here\nx y\n1 2.5\n3 -4\n",
	"separator line":      "sep=;\nx;y\n1;2,5\n3;-4\n",
	"units":               "x,y\ns,m/s\n1,2.5\n3,-4\n",
	"trailing delimiter":  "x,y,\n1,2.5,\n3,-4,\n",
	"only rows trail":     "x,y\n1,2.5,\n3,-4,\n",
	"only header trails":  "x,y,\n1,2.5\n3,-4\n",
	"write.csv":           "\"\",\"x\",\"y\"\n\"1\",1,2.5\n\"2\",3,-4\n",
	"write.table":         "\"x\" \"y\"\n\"1\" 1 2.5\n\"2\" 3 -4\n",
	"write.table commas":  "\"x\",\"y\"\n\"a\",1,2.5\n\"b\",3,-4\n",
	"write.table bare":    "x\ty\n1\t1\t2.5\n2\t3\t-4\n",
	"typographic minus":   "x,y\n+1,2.5\n3.,−4\n",
	"awkward text":        "x,note,y\n1,\"a,\n\"\"b\"\"\",2.5\n3,5\" disk; \xe9,-4\n",
	"semicolons in text":  "x,y,note\n1,2.5,a;b\n3,-4,c;d\n",
	"numbers in a name":   "7\tx\ty\n0\t1\t2.5\n0\t3\t-4\n",
}

func TestSpellingsOfOneTable(t *testing.T) {
	for name, content := range spellingsOfClean {
		_, table, err := load(content, Options{}, "x", "y")
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := strings.ToLower(show(table)); got != "x=1,3 y=2.5,-4" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

var readable = []struct {
	content    string
	opts       Options
	want, note string
}{
	{content: "1,2\n3,4\n", want: "0=1,3 1=2,4", note: "line 1 is read as data"},
	{content: "My data\n1,2.5\n3,4\n", want: "0=1,3 1=2.5,4", note: `title "My data"`},
	{content: "NA,NA\n1,2\n3,4\n", want: "0=NaN,1,3 1=NaN,2,4"},
	{content: "?,2\n3,4\n", want: "?=3 2=4", note: "is read as names"},
	{content: "plate,y\np4,1\np4.0,2\n", want: `plate="p4","p4.0" y=1,2`, note: "count as different values"},
	{content: "x,note\n1,odd\n2,\n3,\n4,\n", want: `x=1,2,3,4 note="odd","","",""`},
	{content: "1,\n3,4\n", want: "0=1,3 1=NaN,4"},
	{content: "a,1\nb,2\n", want: `0="a","b" 1=1,2`},
	{content: "0,1\n1,3\n2,5\n", want: "0=0,1,2 1=1,3,5"},
	{content: "\xb5g,site\n1,Z\xfcrich \x80\n", opts: Options{Encoding: "windows-1252"}, want: `µg=1 site="Zürich €"`},
	{content: "\ufeffy,site\n1,Zürich\n", opts: Options{Encoding: "latin1"}, want: `y=1 site="Zürich"`},
	{content: "y,site\n1,\x93\x8c\x8b\x9e\n", opts: Options{Encoding: "Shift_JIS"}, want: `y=1 site="東京"`},
	{content: utf16(clean)[2:], opts: Options{Encoding: "utf-16le"}, want: "x=1,3 y=2.5,-4"},
	{content: "t;g;y\n1900-01-01;?;-9,5\n2020-01-31;a;1,5\n", opts: Options{NA: []string{"1900-01-01", "?", "-9,5"}}, want: `t=@,@2020-01-31 g="","a" y=NaN,1.5`},
	{content: "5\n6\n", want: "0=5,6"},
	{content: "x,y\n1,2\n", want: "x=1 y=2"},
	{content: "0\t1\t2\tposition\n335\t148\t141\t0\n335\t148\t140\t1\n", want: "0=335,335 1=148,148 2=141,140 position=0,1"},
	{content: "0,1\n7,1\n2,5\n", opts: Options{Header: new(true)}, want: "0=7,2 1=1,5"},
	{content: "0,1\n7,1\n2,5\n", opts: Options{Header: new(false)}, want: "0=0,7,2 1=1,1,5"},
	{content: ",0,1\n0,7,1\n1,2,5\n", want: `rownames="0","1" 0=7,2 1=1,5`},
	{content: "Run\nsite,1990,2000\na,7,1\n", opts: Options{Header: new(true)}, want: `site="a" 1990=7 2000=1`},
	{content: "dose (mM)\n1,5\n2,25\n", want: "dose (mM)=1.5,2.25", note: "one column with decimal commas"},
	{content: "name,town\nAnn Lee,Rome\nBo Li,Oslo\n", want: `name="Ann Lee","Bo Li" town="Rome","Oslo"`},
	{content: "y,y,z\n1,2,3\n", want: "y.0=1 y.1=2 z=3"},
	{content: "x,y\n1,NA\n2,\n3,n/a\n4,#N/A\n#N/A,5\n", want: "x=1,2,3,4,NaN y=NaN,NaN,NaN,NaN,5"},
	{content: "x,y\nNA,NA\n1,2\n", want: "x=NaN,1 y=NaN,2"},
	{content: "x,y\n1,\n2,\n", want: "x=1,2 y=NaN,NaN"},
	{content: "x,y\n1,-999.0\n2,<LOD\n3,inf\n", opts: Options{NA: []string{"-999", "<LOD", "inf"}}, want: "x=1,2,3 y=NaN,NaN,NaN"},
	{content: "y\n1\n\"\"\n2\n", want: "y=1,NaN,2"},
	{content: "x,ok\n1,TRUE\n2,false\n", want: "x=1,2 ok=1,0"},
	{content: "x,y\n\"1,234\",0.5\n\"-1,234,567.5\",1\n", want: "x=1234,-1.2345675e+06 y=0.5,1"},
	{content: "x;y\n1.234;0,5\n1\u00a0234,5;1,234\n", want: "x=1234,1234.5 y=0.5,1.234"},
	{content: "x\ty\n1\t1.234\n", want: "x=1 y=1.234"},
	{content: "x;y\n1;1,234\n", opts: Options{Decimal: "comma"}, want: "x=1 y=1.234"},
	{content: "x;y\n1;1,234\n", opts: Options{Decimal: "point"}, want: "x=1 y=1234"},
	{content: "x:y\n1:2\n", opts: Options{Delimiter: ":"}, want: "x=1 y=2"},
	{content: "a,b\nc,d\nx,y\n1,2\n", opts: Options{Skip: new(2)}, want: "x=1 y=2"},
	{content: "g,y\na,1\nTotal,1\n\nSource: us\n", opts: Options{SkipFooter: new(2)}, want: `g="a" y=1`},
	{content: "g,y\na,1\nTotal,1\n", opts: Options{SkipFooter: new(0)}, want: `g="a","Total" y=1,1`},
	{content: "g,y\ntotal,1\ntotal,2\n", want: `g="total","total" y=1,2`},
	{content: "g,y\n#1,1\n#2,2\n", opts: Options{Comment: "none"}, want: `g="#1","#2" y=1,2`},
	{content: "% a\nx,y\n% b\n1,2\n", opts: Options{Comment: "%"}, want: "x=1 y=2"},
	{content: "g,y\ncafé,1\n cafe\u0301 ,2\nNA,3\n", want: `g="café","café","NA" y=1,2,3`},
	{content: "g,y\nnorth,1\nNorth,2\n", want: `g="north","North" y=1,2`, note: `both "north" and "North"`},
	{content: "t\n2020-01-31\n2020/2/1\n3 feb 2020\nFeb 4, 2020\n1958-03\nNA\n", want: "t=@2020-01-31,@2020-02-01,@2020-02-03,@2020-02-04,@1958-03-01,@"},
	{content: "t\n2020-01-31 10:00\n2020-01-31T10:00:00.25+02:00\n1/31/2020 1:05 pm\n", want: "t=@2020-01-31 10:00:00,@2020-01-31 08:00:00.25,@2020-01-31 13:05:00"},
	{content: "t,y\n9:30,1\n23:59:59.000001,2\n", want: "t=@09:30:00,@23:59:59.000001 y=1,2"},
	{content: "t,y\n03/04/2020,1\n13/04/2020,2\n", want: "t=@2020-04-03,@2020-04-13 y=1,2"},
	{content: "t,y\n3/4/2020,1\n3/14/2020,2\n", want: "t=@2020-03-04,@2020-03-14 y=1,2"},
	{content: "t;y\n03.04.2020;1\n", want: "t=@2020-04-03 y=1"},
	{content: "t,y\n03/04/2020,1\n3/4/69,2\n", opts: Options{DateOrder: "mdy"}, want: "t=@2020-03-04,@1969-03-04 y=1,2"},
}

func TestReadable(t *testing.T) {
	for _, c := range readable {
		f, table, err := load(c.content, c.opts)
		if err != nil {
			t.Errorf("%q: %v", c.content, err)
		} else if got, notes := show(table), strings.Join(f.Notes, "\n"); got != c.want || !strings.Contains(notes, c.note) {
			t.Errorf("%q:\n got %s (%s)\nwant %s (%s)", c.content, got, notes, c.want, c.note)
		}
	}
}

var refused = []struct {
	content string
	opts    Options
	columns []string
	want    string
}{
	{content: "", want: "the file is empty"},
	{content: "\"\"\n\"\"\n", want: "no rows"},
	{content: "x,y\n", want: "no rows"},
	{content: "#a,1\n#b,2\n", want: "data.comment"},
	{content: "g,y\n#1,1\nb,2\n", want: `:2: "#1,1" could be a comment or a row`},
	{content: "x,y\n1,2\n\n3,about 4\n5,6\n", want: `standard input:4: column "y": "about 4" is not a number`},
	{content: "x,y\n1,bad\n3,4\n5,6\n", want: `:2: column "y": "bad"`},
	{content: "g,y\na,bad\nb,worse\nc,4\nd,6\n", want: `:2: column "y": "bad"`},
	{content: "x,y\n1,2\n#DIV/0!,4\n5,6\n", want: `:3: column "x": "#DIV/0!"`},
	{content: "x,y\n1,2\n3,1e999\n", want: "not a finite number"},
	{content: "x,y\n1,2\n3,4\n5,1_0\n", want: "not a number"},
	{content: "x,y\n1,2\nx,y\n3,4\n", want: `:3: column "x": "x"`},
	{content: "x,y\n1,2\n3,4\n5\n", want: ":4: the table has 2 columns"},
	{content: "x,y\n1,2,5\n2,3,5\n", want: ":2: the table has 2 columns"},
	{content: "x,y\n1,5,2,5\n2,5,3,5\n", want: ":2: the table has 2 columns"},
	{content: "t y\n2020-01-01 10:00 5\n2020-01-02 10:00 6\n", want: ":2: the table has 2 columns"},
	{content: "x,y\n1,2\n3,\"4\n5,6\n", want: ":3: a quote in this row is never closed"},
	{content: "x,y\n1,\"1,234\"\n", want: `"1,234" could have decimals or thousands; set data.decimal`},
	{content: "x;y\n1;1.234\n", want: "data.decimal"},
	{content: "x;y\n1;1.5\n2;2,5\n", want: `:3: column "y": "2,5" has another decimal mark`},
	{content: "t,y\n03/04/2020,1\n", want: `"03/04/2020" could have the day or the month first; set data.date_order`},
	{content: "t,y\n13/04/2020,1\n04/13/2020,1\n", want: `:3: column "t"`},
	{content: "t,y\n13/04/20,1\n", want: "two-digit year"},
	{content: "t,y\n2021-02-28,1\n2021-02-29,1\n2021-03-01,1\n", want: `"2021-02-29" is not a date`},
	{content: "0,1\n0.7,1.5\n0.2,5.5\n", want: "could be names or data; set data.header"},
	{content: "g,y\na,1\nb,2\nTotal,3\n", columns: []string{"y"}, want: `:4: "Total,3" looks like a row of totals`},
	{content: "g,y\ncaf\xe9,1\n", want: "not UTF-8; set data.encoding"},
	{content: "dose,y\n1,2\n", columns: []string{"dos"}, want: `did you mean "dose"?`},
	{content: "ab,AB\n1,2\n", columns: []string{"Ab"}, want: `could be "ab" or "AB"`},
	{content: "site,1990\na,2\n", columns: []string{"1990"}, want: "data.header"},
	{content: "x\x00,\x00y\x00\n\x00", want: "not UTF-8 text"},
	{content: "PK\x03\x04", want: "damaged .xlsx"},
	{content: "\xd0\xcf\x11\xe0", want: "old .xls"},
	{content: "\xb5g,y\n1,1\n", want: "data.encoding"},
	{content: "x,y\n1,2\n3,4\n5,1\xa0000\n", opts: Options{Encoding: "utf8"}, want: "data.encoding"},
	{content: clean, opts: Options{Encoding: "ansi"}, want: `data.encoding is "ansi"`},
	{content: gzipped(clean)[:30], want: "damaged or cut short"},
	{content: "PAR1\x15 cut short", want: "damaged Parquet"},
	{content: "\x93NUMPY\x01\x00\x02\x00{}", want: "damaged .npy"},
	{content: clean, opts: Options{Skip: new(9)}, want: "data.skip"},
	{content: clean, opts: Options{SkipFooter: new(9)}, want: "data.skip_footer"},
	{content: clean, opts: Options{Decimal: "dot"}, want: `data.decimal is "dot"`},
}

func TestRefused(t *testing.T) {
	for _, c := range refused {
		if _, table, err := load(c.content, c.opts, c.columns...); err == nil {
			t.Errorf("%q was read as %s", c.content, show(table))
		} else if !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q:\n got %v\nwant %s", c.content, err, c.want)
		}
	}
}

// FuzzRead checks that any input gives an error, or a table that survives being written and read again.
func FuzzRead(f *testing.F) {
	for _, content := range spellingsOfClean {
		f.Add(content)
	}
	for _, c := range readable {
		f.Add(c.content)
	}
	for _, c := range refused {
		f.Add(c.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		_, table, err := load(content, Options{})
		if err != nil {
			return
		}
		var written strings.Builder
		if err := WriteCSV(&written, table.Columns...); err != nil {
			t.Fatal(err)
		}
		again, err := Open("-", strings.NewReader(written.String()), Options{Delimiter: ",", Header: new(true), Skip: new(0), SkipFooter: new(0)})
		if err != nil {
			t.Fatalf("%q: %v", written.String(), err)
		}
		if copied, err := again.Read(); err != nil || copied.Rows != table.Rows {
			t.Fatalf("%d rows were written as %q and read back as %v, %v", table.Rows, written.String(), copied, err)
		}
	})
}

func TestNamesThatSpellNumbersRaiseNoDoubt(t *testing.T) {
	f, table, err := load("t,inf,true\n1,2,3\n", Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := show(table); got != "t=1 inf=2 true=3" || len(f.Notes) > 0 {
		t.Errorf("got %s, with the notes %q", got, f.Notes)
	}
}
