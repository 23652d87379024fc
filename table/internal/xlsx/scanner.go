package xlsx

import (
	"cmp"
	"errors"
	"html"
	"iter"
	"strings"
)

var errSyntax = errors.New("its XML is malformed or cut short")

// A scanner walks XML that is in memory, and copies none of it. On a sheet, encoding/xml alone takes
// longer than pandas does for the whole job. Names lose their namespace prefix.
type scanner struct {
	rest       string
	open       []string    // The elements around the present place.
	attributes []attribute // Of the last start tag.
	isEmpty    bool        // That tag also ended its element.
	err        error       // The first fault, which ends every loop.
}

type attribute struct{ name, value string }

func (s *scanner) fail(err error) { s.err, s.rest, s.open = cmp.Or(s.err, err), "", nil }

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
		if a.name == name {
			return a.value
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
		if !s.skip("<") {
			text += html.UnescapeString(s.upTo("<")) // XML's entities are among HTML's.
		}
		switch {
		case s.skip("/"):
			s.endTag()
			return text, false
		case s.skip("?"):
			s.upTo("?>")
		case !s.skip("!"):
			s.startTag()
			return text, true
		case s.skip("[CDATA["):
			text += s.upTo("]]>")
		case s.skip("--"):
			s.upTo("-->")
		default:
			s.fail(errSyntax) // The format forbids a DTD.
		}
	}
	return "", false
}

func (s *scanner) startTag() {
	s.open, s.attributes = append(s.open, s.name()), s.attributes[:0]
	for !s.skip(">") {
		if s.isEmpty = s.skip("/>"); s.isEmpty {
			return
		}
		name := s.name()
		equals := s.skip("=")
		if s.skipSpace(); !equals || s.rest == "" || s.rest[0] != '"' && s.rest[0] != '\'' {
			s.fail(errSyntax)
			return
		}
		quote := s.rest[:1]
		s.rest = s.rest[1:]
		s.attributes = append(s.attributes, attribute{name, s.upTo(quote)})
		s.skipSpace()
	}
}

func (s *scanner) endTag() {
	if last := len(s.open) - 1; last >= 0 && s.name() == s.open[last] && s.skip(">") {
		s.open = s.open[:last]
	} else {
		s.fail(errSyntax)
	}
}

// name reads a name and the space after it.
func (s *scanner) name() string {
	rest, end := s.rest, 0
	for end < len(rest) && rest[end] > ' ' && rest[end] != '>' && rest[end] != '=' && rest[end] != '/' {
		end++
	}
	s.rest = rest[end:]
	s.skipSpace()
	return rest[:end]
}

func localName(name string) string { return name[strings.LastIndexByte(name, ':')+1:] }

func (s *scanner) skipSpace() {
	for s.rest != "" && s.rest[0] <= ' ' {
		s.rest = s.rest[1:]
	}
}

func (s *scanner) skip(prefix string) bool {
	found := strings.HasPrefix(s.rest, prefix)
	if found {
		s.rest = s.rest[len(prefix):]
	}
	return found
}

// upTo returns what comes before end, and moves past both.
func (s *scanner) upTo(end string) string {
	before, after, found := strings.Cut(s.rest, end)
	if s.rest = after; !found {
		s.fail(errSyntax)
	}
	return before
}
