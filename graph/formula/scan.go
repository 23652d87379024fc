package formula

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gradfit/gradfit/internal/lazy"
)

// token is a number, a name or text, which are nodes already, or else a symbol.
type token struct {
	Node
	symbol string
}

const endOfText = "the end"

func (t token) end() int { return t.Offset + len(t.Source) }

// describe names the token in a message.
func (t token) describe() string {
	if t.symbol == endOfText {
		return "the end of the formula"
	}
	return strconv.Quote(t.Source)
}

var (
	numberPattern = lazy.Regexp(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	namePattern   = lazy.Regexp(`^[\pL_][\pL\pM\pN_.]*`)
	symbolPattern = lazy.Regexp(`^(\*\*|&&|\|\||[<>=!]=|[-+*/%^@<>=!&|()\[\],:−×·≤≥≠])`)

	// spellings maps the operators of other languages, and of typeset text, to ours.
	spellings = map[string]string{
		"**": "^", "&&": "and", "&": "and", "||": "or", "|": "or", "!": "not",
		"−": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "≠": "!=",
	}
)

// scan splits text into tokens, the last of which is endOfText.
func scan(text string, faults *faults) []token {
	at, tokens := Position{Line: 1, Column: 1}, make([]token, 0, len(text)/2+2)
	for at.Offset < len(text) {
		rest := text[at.Offset:]
		r, size := utf8.DecodeRuneInString(rest)
		if !unicode.IsSpace(r) {
			t := scanToken(rest, at, faults)
			t.Position, size = at, len(t.Source)
			tokens = append(tokens, t)
		}
		for _, r := range rest[:size] {
			if at.Column++; r == '\n' {
				at.Line, at.Column = at.Line+1, 1
			}
		}
		at.Offset += size
	}
	return append(tokens, token{Node{Position: at}, endOfText})
}

// scanToken reads the token at the start of text.
func scanToken(text string, at Position, faults *faults) token {
	if source := numberPattern().FindString(text); source != "" {
		value, err := strconv.ParseFloat(source, 64)
		if err != nil {
			faults.add(at, "%s is too large a number", source)
		}
		return token{Kind: Number, Source: source, Value: value}
	}
	if source := namePattern().FindString(text); source == "and" || source == "or" || source == "not" {
		return token{Node{Source: source}, source}
	} else if source != "" {
		return token{Kind: Name, Source: source, Name: source}
	}
	if source := symbolPattern().FindString(text); spellings[source] != "" {
		return token{Node{Source: source}, spellings[source]}
	} else if source != "" {
		return token{Node{Source: source}, source}
	}
	if strings.ContainsAny(text[:1], "`'\"") {
		return scanQuoted(text, at, faults)
	}
	_, size := utf8.DecodeRuneInString(text)
	faults.add(at, "unexpected character %q; put a name that has one in `backticks`", text[:size])
	return token{Node{Source: text[:size]}, unreadable}
}

// scanQuoted reads a name in backticks or text in quotes. A doubled quote stands for one.
func scanQuoted(text string, at Position, faults *faults) token {
	quote, kind := text[:1], Text
	if quote == "`" {
		kind = Name
	}
	for i := 1; i < len(text); i++ {
		if strings.HasPrefix(text[i:], quote+quote) {
			i++
		} else if text[i] == quote[0] {
			return token{Kind: kind, Source: text[:i+1], Name: strings.ReplaceAll(text[1:i], quote+quote, quote)}
		}
	}
	faults.add(at, "this %s is never closed", quote)
	return token{Kind: kind, Source: text}
}
