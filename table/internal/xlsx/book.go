// Package xlsx reads the cells of an Excel workbook (ECMA-376) as they are stored, whatever their format shows.
package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/gradfit/gradfit/table/internal/gunzip"
)

var errNoWorkbook = errors.New("this is a zip archive, but no .xlsx workbook; unpack it, or save the table as CSV or .xlsx")

func damaged(cause error) error { return fmt.Errorf("damaged .xlsx file: %w", cause) }

// A Book is an open workbook.
type Book struct {
	Tabs []Tab

	parts      map[string]*zip.File // By partKey.
	shared     []string             // The strings that cells give by number.
	dateStyles []bool               // Whether each style shows a date.
	from1904   bool                 // Dates count from 1904, as in early versions of Excel for the Mac.
	stale      bool                 // The writer asks for its formulas to be calculated on opening.
}

// A Tab names a sheet.
type Tab struct {
	Name   string
	Hidden bool
	part   string
}

// Open reads all that the sheets share.
func Open(whole *io.SectionReader) (*Book, error) {
	archive, err := zip.NewReader(whole, whole.Size())
	if err != nil {
		return nil, damaged(err)
	}
	b := &Book{parts: map[string]*zip.File{}}
	room := uint64(gunzip.Limit(whole.Size()))
	for _, part := range archive.File {
		if part.UncompressedSize64 > room {
			return nil, damaged(errors.New("it expands more than the limit"))
		}
		b.parts[partKey(part.Name)], room = part, room-part.UncompressedSize64
	}
	if err = b.readWorkbook(); err != nil && !errors.Is(err, errNoWorkbook) {
		err = damaged(err)
	}
	return b, err
}

func (b *Book) readWorkbook() error {
	top, err := b.relationships("")
	if err != nil {
		return err
	}
	main := top["officeDocument"]
	if !strings.HasSuffix(main, ".xml") {
		return errNoWorkbook
	}
	var workbook struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Calculation struct {
			Stale bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
		Sheets []struct {
			Name  string `xml:"name,attr"`
			State string `xml:"state,attr"`
			ID    string `xml:"id,attr"`
		} `xml:"sheets>sheet"`
	}
	related, err := b.relationships(main)
	if err := errors.Join(err, b.unmarshal(main, &workbook)); err != nil {
		return err
	}
	b.from1904, b.stale = workbook.Properties.From1904, workbook.Calculation.Stale
	for _, s := range workbook.Sheets {
		b.Tabs = append(b.Tabs, Tab{s.Name, s.State == "hidden" || s.State == "veryHidden", related[s.ID]})
	}
	if len(b.Tabs) == 0 {
		return errNoWorkbook
	}
	return errors.Join(b.readStyles(related["styles"]), b.readSharedStrings(related["sharedStrings"]))
}

// relationships finds the parts that one refers to, both by their id and by the last word of their type.
func (b *Book) relationships(from string) (map[string]string, error) {
	folder, name := path.Split(from)
	listing := folder + "_rels/" + name + ".rels"
	if !b.has(listing) {
		return nil, nil
	}
	var list struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		}
	}
	err := b.unmarshal(listing, &list)
	targets := map[string]string{}
	for _, r := range list.Relationship {
		if !path.IsAbs(r.Target) {
			r.Target = folder + r.Target
		}
		targets[r.ID], targets[path.Base(r.Type)] = partKey(r.Target), partKey(r.Target)
	}
	return targets, err
}

func (b *Book) readSharedStrings(part string) error {
	if !b.has(part) { // Some writers list the part, but leave it out when it is empty.
		return nil
	}
	return b.scan(part, func(s *scanner, name string) {
		if name == "si" {
			b.shared = append(b.shared, richText(s))
		}
	})
}

// partKey evens out the ways in which writers spell a part's name.
func partKey(name string) string {
	return strings.ToLower(path.Clean("/" + strings.ReplaceAll(name, `\`, "/")))
}

func (b *Book) has(part string) bool { return b.parts[partKey(part)] != nil }

func (b *Book) unpack(part string) ([]byte, error) {
	if !b.has(part) {
		return nil, fmt.Errorf("the part %q is missing", part)
	}
	file := b.parts[partKey(part)]
	r, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	text := bytes.NewBuffer(make([]byte, 0, file.UncompressedSize64+bytes.MinRead))
	_, err = text.ReadFrom(r)
	return text.Bytes(), err
}

// unmarshal is for the small parts.
func (b *Book) unmarshal[T any](part string, into *T) error {
	text, err := b.unpack(part)
	if err != nil {
		return err
	}
	return xml.Unmarshal(text, into)
}

// scan is for the large parts. It visits each child of the root element.
func (b *Book) scan(part string, visit func(s *scanner, name string)) error {
	text, err := b.unpack(part)
	if err != nil {
		return err
	}
	s := newScanner(text)
	s.nextTag()
	for name := range s.children() {
		visit(s, name)
	}
	return s.err
}
