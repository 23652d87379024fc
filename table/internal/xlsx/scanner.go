package xlsx

import (
	"cmp"
	"errors"
	"html"
	"iter"
	"strings"
	"unsafe"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/xml"
)

var errSyntax = errors.New("its XML is malformed or cut short")

// A scanner walks the elements of a large part. On a sheet, encoding/xml alone takes
// longer than pandas does for the whole job. Names lose their namespace prefix.
type scanner struct {
	*xml.Lexer
	open       []string    // The elements around the present place.
	attributes []attribute // Of the last start tag.
	isEmpty    bool        // That tag also ended its element.
	err        error       // The first fault, which ends every loop.
}

type attribute struct{ name, quoted string }

func newScanner(text []byte) *scanner {
	return &scanner{Lexer: xml.NewLexer(parse.NewInputBytes(text))}
}

func (s *scanner) fail(err error) { s.err = cmp.Or(s.err, err) }

// children yields the name of each child of the element just started, and passes over what the caller leaves unread.
func (s *scanner) children() iter.Seq[string] {
	return func(yield func(string) bool) {
		for depth := len(s.open); len(s.open) >= depth && s.err == nil; {
			if _, started := s.nextTag(); started && len(s.open) == depth+1 && !yield(localName(s.open[depth])) {
				return
			}
		}
	}
}

// text reads the content of the element just started.
func (s *scanner) text() (text string) {
	for depth := len(s.open); len(s.open) >= depth && s.err == nil; {
		more, _ := s.nextTag()
		text += more
	}
	return text
}

// attribute is for values that need no escapes, such as numbers. It is empty if the element just started has none.
func (s *scanner) attribute(name string) string {
	for _, a := range s.attributes {
		if a.name == name && len(a.quoted) > 1 {
			return a.quoted[1 : len(a.quoted)-1]
		}
	}
	return ""
}

// nextTag moves past the next start or end of an element, and returns the text before it.
func (s *scanner) nextTag() (text string, started bool) {
	if s.isEmpty {
		s.isEmpty, s.open = false, s.open[:len(s.open)-1]
		return "", false
	}
	for s.err == nil {
		switch token, _ := s.Next(); token {
		case xml.TextToken:
			text += html.UnescapeString(view(s.Text())) // XML's entities are among HTML's.
		case xml.CDATAToken:
			text += string(s.Text())
		case xml.StartTagToken:
			s.open, s.attributes = append(s.open, view(s.Text())), s.attributes[:0]
		case xml.AttributeToken:
			s.attributes = append(s.attributes, attribute{view(s.Text()), view(s.AttrVal())})
		case xml.StartTagCloseToken, xml.StartTagCloseVoidToken:
			if s.isEmpty = token == xml.StartTagCloseVoidToken; len(s.open) > 0 {
				return text, true
			}
			s.isEmpty = false
			s.fail(errSyntax)
		case xml.EndTagToken:
			if last := len(s.open) - 1; last >= 0 && string(s.Text()) == s.open[last] {
				s.open = s.open[:last]
				return text, false
			}
			s.fail(errSyntax)
		case xml.ErrorToken, xml.DOCTYPEToken: // The format forbids a DTD.
			s.fail(errSyntax)
		case xml.CommentToken, xml.StartTagPIToken, xml.StartTagClosePIToken:
		}
	}
	return "", false
}

func localName(name string) string { return name[strings.LastIndexByte(name, ':')+1:] }

// view spares a copy. The lexer does not change the bytes that it has passed.
func view(token []byte) string { return unsafe.String(unsafe.SliceData(token), len(token)) }
