package config

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits far above any real config, so that a wrong or hostile file is refused quickly.
const (
	maxBytes  = 1 << 20
	maxDepth  = 32
	maxValues = 1_000_000 // Counting each use of an alias.
)

// form is the kind of a YAML value.
type form string

const (
	null    form = "null"
	scalar  form = "scalar"
	list    form = "list"
	mapping form = "mapping"
)

// node is a YAML value with aliases resolved. A scalar keeps its text, and the field
// that receives it decides what it means: so 1e-3 is a number and "x: 0" names a column.
type node struct {
	place
	form     form
	text     string
	children []*node

	key   string // In its parent, if that is a mapping.
	keyAt place
}

func (n *node) child(key string) *node {
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key }); i >= 0 {
		return n.children[i]
	}
	return nil
}

func readText(r io.Reader) (string, error) {
	text, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	return strings.ReplaceAll(string(text), "\r\n", "\n"), err
}

func parseTree(src *source) (*node, error) {
	start := place{src, 1, 1}
	if len(src.text) > maxBytes {
		return nil, start.errorf("a config may have %d bytes at most; is this a data file?", maxBytes)
	}
	b := builder{source: src, anchors: map[string]*node{}}
	tokens := lexer.Tokenize(src.text)
	if err := b.screen(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, b.place(syntax.GetToken()).errorf("not valid YAML: %s", syntax.GetMessage())
	} else if err != nil {
		return nil, start.errorf("not valid YAML: %w", err)
	}
	root := &node{place: start, form: null}
	for _, document := range file.Docs {
		if _, isDirective := document.Body.(*ast.DirectiveNode); isDirective || document.Body == nil {
			continue
		}
		if root.form != null {
			return nil, b.place(document.Body.GetToken()).errorf("a config holds one YAML document, and this begins a second")
		}
		if root, err = b.build(document.Body, 0); err != nil {
			return nil, err
		}
	}
	root.keyAt = start
	return root, nil
}

type builder struct {
	source  *source
	anchors map[string]*node
	values  int
}

func (b *builder) place(t *token.Token) place {
	if t == nil {
		return place{b.source, 1, 1}
	}
	return place{b.source, t.Position.Line, t.Position.Column}
}

// screen refuses tags, which would be dropped, and deep nesting, before the parser spends
// quadratic time on it. It lets "path: -" be the text that it looks like.
func (b *builder) screen(tokens token.Tokens) error {
	depth := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			if depth++; depth > maxDepth {
				return b.tooDeep(t)
			}
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.TagType:
			if !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map"}, t.Value) {
				return b.place(t).errorf(`YAML reads %s as a tag and not as part of the value; to negate a condition write not, as in "not (x > 2)", and put other text in quotes`, t.Value)
			}
		case token.SequenceEntryType:
			if t.PreviousType() == token.MappingValueType && t.Prev.Position.Line == t.Position.Line &&
				(t.Next == nil || t.Next.Position.Line > t.Position.Line || t.Next.Type == token.CommentType || depth > 0) {
				t.Type, t.Indicator, t.CharacterType = token.StringType, token.NotIndicator, token.CharacterTypeMiscellaneous
			}
		}
	}
	return nil
}

func (b *builder) tooDeep(t *token.Token) error {
	return b.place(t).errorf("values nest more than %d deep", maxDepth)
}

func (b *builder) build(from ast.Node, depth int) (*node, error) {
	if depth > maxDepth {
		return nil, b.tooDeep(from.GetToken())
	}
	n := &node{place: b.place(from.GetToken()), form: scalar}
	n.keyAt = n.place
	switch from := from.(type) {
	case *ast.NullNode:
		n.form = null
	case *ast.StringNode:
		n.text = from.Value
	case *ast.LiteralNode:
		n.text, n.line, n.column = strings.TrimRight(from.Value.Value, "\n"), n.line+1, 1
	case *ast.TagNode:
		return b.build(from.Value, depth+1)
	case *ast.MappingKeyNode:
		return b.build(from.Value, depth+1)
	case *ast.AnchorNode:
		value, err := b.build(from.Value, depth+1)
		b.anchors[from.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if b.anchors[name] == nil {
			return nil, n.errorf("alias *%s has no anchor above it", name)
		}
		return b.expand(b.anchors[name], n.place)
	case *ast.SequenceNode:
		n.form = list
		for _, value := range from.Values {
			item, err := b.build(value, depth+1)
			if err != nil {
				return nil, err
			}
			n.children = append(n.children, item)
		}
	case *ast.MappingNode:
		return n, b.fill(n, from.Values, depth)
	case *ast.MappingValueNode:
		return n, b.fill(n, []*ast.MappingValueNode{from}, depth)
	default:
		n.text = from.GetToken().Value
	}
	return n, nil
}

// fill makes n a mapping. Keys that "<<" merges in give way to those written out.
func (b *builder) fill(n *node, entries []*ast.MappingValueNode, depth int) error {
	n.form = mapping
	var merged []*node
	seen := map[string]bool{}
	for _, entry := range entries {
		key, err := b.build(entry.Key, depth+1)
		if err != nil {
			return err
		}
		value, err := b.build(entry.Value, depth+1)
		if err != nil {
			return err
		}
		switch {
		case entry.Key.IsMergeKey() && value.form == list:
			for _, item := range value.children {
				merged = append(merged, item.children...)
			}
		case entry.Key.IsMergeKey():
			merged = append(merged, value.children...)
		default:
			value.key, value.keyAt, seen[key.text] = key.text, key.place, true
			n.children = append(n.children, value)
		}
	}
	for _, value := range merged {
		if !seen[value.key] {
			n.children, seen[value.key] = append(n.children, value), true
		}
	}
	return nil
}

// expand copies an anchored value for one use.
func (b *builder) expand(n *node, use place) (*node, error) {
	if b.values++; b.values > maxValues {
		return nil, use.errorf("aliases expand to more than %d values", maxValues)
	}
	clone := *n
	clone.children = slices.Clone(n.children)
	for i, child := range n.children {
		var err error
		if clone.children[i], err = b.expand(child, use); err != nil {
			return nil, err
		}
	}
	return &clone, nil
}
