package table

import (
	"archive/zip"
	"bytes"
	"maps"
	"path/filepath"
	"strings"
	"testing"
)

// workbookOf packs a workbook around one sheet's XML. The other parts may be replaced, or left out as "".
func workbookOf(tb testing.TB, sheet string, replaced map[string]string) []byte {
	parts := map[string]string{
		"_rels/.rels":     `<Relationships><Relationship Id="a" Type="a/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/workbook.xml": `<workbook><sheets><sheet name="One" r:id="s"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="s" Type="a/worksheet" Target="/xl/Sheet.xml"/>
			<Relationship Id="t" Type="a/sharedStrings" Target="strings.xml"/><Relationship Id="u" Type="a/styles" Target="../styles.xml"/></Relationships>`,
		"xl/strings.xml": `<sst><si><t>y</t></si><si><r><rPr><b/></rPr><t xml:space="preserve">a </t></r><r><t>&lt;b&#233;</t></r><rPh><t>guide</t></rPh></si>
			<si><t>c_x0009__xD83D__xDE00__x005F_x0041_</t></si></sst>`,
		"styles.xml": `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[h]:mm"/><numFmt numFmtId="165" formatCode="d\ mmm"/></numFmts>
			<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="165"/></cellXfs></styleSheet>`,
		`xl\sheet.xml`: sheet,
	}
	maps.Copy(parts, replaced)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, text := range parts {
		if text == "" {
			continue
		}
		w, err := archive.Create(name)
		if err == nil {
			_, err = w.Write([]byte(text))
		}
		if err != nil {
			tb.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		tb.Fatal(err)
	}
	return packed.Bytes()
}

// columnOf is a sheet with the heading y, and a row for each of the cells.
func columnOf(cells ...string) string {
	return `<worksheet><sheetData><row><c t="s"><v>0</v></c></row><row>` + strings.Join(cells, "</row><row>") + `</row></sheetData></worksheet>`
}

// stale is the part of a workbook that asks for its formulas to be calculated on opening.
var stale = map[string]string{"xl/workbook.xml": `<workbook><sheets><sheet name="One" r:id="s"/></sheets><calcPr fullCalcOnLoad="1"/></workbook>`}

var sheets = []struct {
	sheet, want string
	parts       map[string]string
}{
	{sheet: columnOf(`<c><v>1.25</v></c>`, `<c><f>A2*2</f><v>2.5</v></c>`, `<c><f>A2*0</f><v>0</v></c>`), want: "y=1.25,2.5,0\n"},
	{sheet: columnOf(`<c><f>1*2</f><v>0</v></c>`), want: "such as that in A2 have no saved value",
		parts: stale},
	{sheet: columnOf(`<c><f>0*2</f><v>0</v></c>`, `<c><f>1*2</f><v>2</v></c>`), want: `a.xlsx:2: column "y": "=0*2" is a formula with no saved value`, parts: stale},
	{sheet: columnOf(`<c><f>1*2</f><v>2</v></c>`, `<c><f>2*2</f><v>0</v></c>`), want: `a.xlsx:3: column "y": "=2*2" is a formula with no saved value`, parts: stale},
	{sheet: columnOf(`<c><f>0*2</f><v>0.0</v></c>`, `<c><f>1*2</f><v>2</v></c>`, `<c><v>0</v></c>`), want: "y=0,2,0\n", parts: stale},
	{sheet: columnOf(`<c><f t="array" ref="A2:A3">{2;4}</f><v>2</v></c>`, `<c><v>0</v></c>`), want: `a.xlsx:3: column "y": "={2;4}" is a formula with no saved value`, parts: stale},
	{sheet: columnOf(`<c><f t="array" ref="A2:A3">{2;4}</f><v>2</v></c>`, `<c><v>4</v></c>`, `<c><v>0</v></c>`), want: "y=2,4,0\n", parts: stale},
	{sheet: columnOf(`<c><v>1</v></c>`, `<c><f>1*2</f><v>0</v></c>`, `<c><v>3</v></c>`), want: `a.xlsx:3: column "y": "=1*2" is a formula with no saved value; open`, parts: stale},
	{sheet: columnOf(`<c t="b"><v>1</v></c>`, `<c t="e"><v>#N/A</v></c>`, `<c t="n" s="2"><v> 1.5E0 </v></c>`), want: "y=1,NaN,1.5\n"},
	{sheet: columnOf(`<c s="1"><v>45322</v></c>`, `<c s="3"><v>59</v></c>`, `<c t="d"><v>2024-02-01T00:00:00</v></c>`), want: "y=@2024-01-31,@1900-02-28,@2024-02-01\n"},
	{sheet: columnOf(`<c t="s"><v>1</v></c>`, `<c t="s"><v>2</v></c>`, `<c t="inlineStr"><is><t>d<![CDATA[&<]]><!-- > -->e</t></is></c>`, `<c t="str"><f>"f"</f><v>f</v></c>`),
		want: `y="a <bé","c\t😀_x0041_","d&<e","f"`},
	{sheet: "\ufeff<?xml version='1.0'?>\n<x:worksheet note='a>b'> <x:sheetData>\n<x:row r = '3' ><x:c r='AB3'><x:v>2</x:v></x:c ><x:c r='AA3'><x:v>1</x:v></x:c></x:row>" +
		`<x:row r="2"><x:c r="AA2" t="s"><x:v>0</x:v></x:c><x:c t="str"><x:v>z</x:v></x:c><x:c s="1"/></x:row></x:sheetData></x:worksheet>`, want: "y=1 z=2\n"},
	{sheet: columnOf(`<c t="s"><v>3</v></c>`), want: `sheet "One": damaged .xlsx file: there is no shared string "3"`},
	{sheet: columnOf(`<c r="ZZZZ2"><v>3</v></c>`), want: `there is no cell "ZZZZ2"`},
	{sheet: `<worksheet><sheetData><row r="0"/></sheetData></worksheet>`, want: `there is no row "0"`},
	{sheet: columnOf(`<c><v>3</c></v>`), want: "malformed or cut short"},
	{sheet: strings.TrimSuffix(columnOf(`<c><v>3</v></c>`), "</worksheet>"), want: "malformed or cut short"},
	{want: `the part "/xl/sheet.xml" is missing`},
	{parts: map[string]string{"styles.xml": "<styleSheet>"}, want: "damaged .xlsx file"},
	{parts: map[string]string{"_rels/.rels": ""}, want: "a zip archive, but no .xlsx workbook"},
}

func TestSheets(t *testing.T) {
	for _, c := range sheets {
		path := filepath.Join(folderOf(t, "a.xlsx", string(workbookOf(t, c.sheet, c.parts))), "a.xlsx")
		if got := outcome(path, Options{}); !strings.Contains(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", c.sheet, got, c.want)
		}
	}
}

// FuzzSheet reaches the XML, which a checksum shields from changes to a whole file.
func FuzzSheet(f *testing.F) {
	for _, c := range sheets {
		f.Add(c.sheet)
	}
	f.Fuzz(func(t *testing.T, sheet string) {
		file, err := Open("-", bytes.NewReader(workbookOf(t, sheet, nil)), Options{})
		if err == nil && len(file.Fields) == 0 {
			t.Error("a sheet with no columns was opened")
		}
	})
}
