package formula

import "slices"

// Limits on a formula, far above real use.
const (
	MaxLength = 100_000 // Bytes of text.
	MaxDepth  = 200     // Levels of brackets, calls, signs and powers. A long sum or product is one level.
)

// How tightly the operators bind, loosest first.
const (
	either = iota + 1
	both
	negating
	comparing
	adding
	multiplying
	signing
	raising
)

// unreadable is the symbol of a character that scan has reported. The parser takes it for
// an operand or an operator, whichever comes next, so that it causes no second error.
const unreadable = "?"

var precedence = map[string]int{
	"or": either, "and": both,
	"<": comparing, "<=": comparing, ">": comparing, ">=": comparing, "==": comparing, "!=": comparing,
	"+": adding, "-": adding,
	"*": multiplying, "/": multiplying, "%": multiplying, "@": multiplying,
	"^": raising,
}

// Parse reads a formula into a tree. Its error joins an [*Error] for each fault.
func Parse(text string) (*Node, error) {
	if len(text) > MaxLength {
		return nil, Position{Line: 1, Column: 1}.Errorf("the formula is %d bytes long; the limit is %d", len(text), MaxLength)
	}
	p := parser{text: text}
	p.tokens = scan(text, &p.faults)
	root := p.expression(either)
	p.skipTo(endOfText)
	if err := p.faults.err(); err != nil {
		return nil, err
	}
	return root, nil
}

// parser descends by precedence. After a fault it carries on with a guess, to find the others.
type parser struct {
	text    string
	tokens  []token // Those not yet read.
	last    token
	depth   int
	tooDeep bool
	faults  faults
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	if p.last = p.peek(); p.last.symbol != endOfText {
		p.tokens = p.tokens[1:]
	}
	return p.last
}

func (p *parser) accept(symbol string) bool {
	found := p.peek().symbol == symbol
	if found {
		p.next()
	}
	return found
}

func (p *parser) fault(at Position, format string, args ...any) {
	if !p.tooDeep {
		p.faults.add(at, format, args...)
	}
}

// finish gives n the text from start to the last token read.
func (p *parser) finish(n Node, start token) *Node {
	n.Position, n.symbolAt = start.Position, n.Position
	n.Source = p.text[start.Offset:max(start.Offset, p.last.end())]
	return &n
}

func (p *parser) operator(symbol string, at Position, start token, args ...*Node) *Node {
	return p.finish(Node{Kind: Operator, Position: at, Name: symbol, Args: args}, start)
}

// expression reads operands joined by operators that bind at least as tightly as level.
func (p *parser) expression(level int) *Node {
	start := p.peek()
	left := p.unary()
	var compared *Node // The right side of the comparison just read.
	for precedence[p.peek().symbol] >= level {
		op := p.next()
		binding := precedence[op.symbol]
		if binding == raising {
			left = p.operator(op.symbol, op.Position, start, left, p.nested(signing))
			continue
		}
		right := p.expression(binding + 1)
		if binding == comparing && compared != nil { // a < b < c is a < b and b < c.
			left = p.operator("and", op.Position, start, left, p.operator(op.symbol, op.Position, start, compared, right))
		} else {
			left = p.operator(op.symbol, op.Position, start, left, right)
		}
		if compared = nil; binding == comparing {
			compared = right
		}
	}
	return left
}

// nested reads an expression one level further in.
func (p *parser) nested(level int) *Node {
	if p.depth == MaxDepth {
		p.fault(p.last.Position, "the formula is nested more than %d levels deep", MaxDepth)
		p.tooDeep, p.tokens = true, p.tokens[len(p.tokens)-1:]
		return &Node{}
	}
	p.depth++
	defer func() { p.depth-- }()
	return p.expression(level)
}

func (p *parser) unary() *Node {
	start := p.peek()
	switch {
	case p.accept("not"):
		return p.operator("not", start.Position, start, p.nested(negating))
	case p.accept("+"):
		return p.nested(signing)
	case p.accept("-"):
		operand := p.nested(signing)
		if operand.Kind == Number {
			return p.finish(Node{Kind: Number, Position: start.Position, Value: -operand.Value}, start)
		}
		return p.operator("-", start.Position, start, operand)
	}
	n := p.operand()
	for p.accept("[") {
		n = p.index(n, start)
	}
	return n
}

func (p *parser) operand() *Node {
	start := p.peek()
	switch {
	case p.accept(""):
		n := start.Node
		if n.Kind == Name && p.accept("(") {
			n.Kind, n.Args = Call, p.items(")")
		}
		return p.finish(n, start)
	case p.accept("("):
		n := p.nested(either)
		p.close(start, ")")
		return n
	case p.accept("["):
		return p.finish(Node{Kind: List, Position: start.Position, Args: p.items("]")}, start)
	}
	p.fault(start.Position, "expected a number, a name or \"(\", but found %s", start.describe())
	p.accept(unreadable)
	return &Node{}
}

// index reads what follows the "[" in of[i] or of[from:to].
func (p *parser) index(of *Node, start token) *Node {
	open := p.last
	n := Node{Kind: Index, Position: open.Position, Args: []*Node{of, nil}}
	if p.peek().symbol != ":" {
		n.Args[1] = p.nested(either)
	}
	if p.accept(":") {
		n.Kind, n.Args = Slice, append(n.Args, nil)
		if p.peek().symbol != "]" {
			n.Args[2] = p.nested(either)
		}
	}
	p.close(open, "]")
	return p.finish(n, start)
}

// items reads a list's items or a call's arguments, and the closing bracket.
func (p *parser) items(closer string) (items []*Node) {
	open, named := p.last, false
	for p.peek().symbol != closer && p.peek().symbol != endOfText {
		var keyword *Node
		if first := p.peek(); closer == ")" && first.Kind == Name && p.tokens[1].symbol == "=" {
			keyword, named, p.tokens = &first.Node, true, p.tokens[2:]
		} else if named {
			p.fault(first.Position, "an argument without a name cannot follow one with a name")
		}
		item := p.nested(either)
		item.Keyword, items = keyword, append(items, item)
		p.skipTo(",", ")", "]")
		if !p.accept(",") {
			break
		}
	}
	p.close(open, closer)
	return items
}

func (p *parser) close(open token, closer string) {
	p.skipTo(")", "]")
	if t := p.next(); t.symbol == endOfText {
		p.fault(open.Position, "this %q is never closed", open.symbol)
	} else if t.symbol != closer {
		p.fault(t.Position, "expected %q, but found %s", closer, t.describe())
	}
}

// skipTo reports whatever stands between a finished expression and one of the symbols.
func (p *parser) skipTo(symbols ...string) {
	for t := p.peek(); t.symbol != endOfText && !slices.Contains(symbols, t.symbol); t = p.peek() {
		switch t.symbol {
		case "", "(":
			p.fault(t.Position, "expected an operator before %s; write * to multiply, and put a name like `a b` or `2nd` in backticks", t.describe())
			p.nested(either)
			continue
		case "=":
			p.fault(t.Position, "unexpected \"=\"; write == to compare")
		default:
			p.fault(t.Position, "unexpected %s", t.describe())
		}
		p.next()
		if precedence[p.peek().symbol] > 0 {
			p.next()
		}
		if after := p.peek().symbol; after == "" || after == "(" || after == "[" {
			p.nested(either)
		}
	}
}
