package formula

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/suggest"
)

// Scope says what the names in a formula stand for.
type Scope struct {
	// Values may shadow pi, true and false. A name that exists but must not be used is a [graph.Invalid], which says why.
	Values map[string]graph.Expr
	// Functions adds to the built-in ones, or replaces them. Apply runs once for each call, in the
	// order of the text, so it may return a fresh random draw. A negative Arity takes any number.
	Functions map[string]graph.Function
	// Text gives both sides of a comparison such as site == "north" as numbers. Nil refuses them.
	Text func(name, text string) (values, value graph.Expr, err error)
	// Levels has the names whose entries are picked by a label, as in top["p3"], or top[3] for the label 3.
	Levels map[string]func(label string) (graph.Expr, error)
}

// Build parses a formula and builds its expression.
func Build(text string, scope Scope) (graph.Expr, error) {
	n, err := Parse(text)
	if err != nil {
		return graph.Invalid(err), err
	}
	return n.Expr(scope)
}

// Expr builds the node's expression. Its error joins an [*Error] for each fault.
func (n *Node) Expr(scope Scope) (graph.Expr, error) {
	b := builder{Scope: scope, built: map[*Node]graph.Expr{}}
	e := b.expr(n)
	if err := b.faults.err(); err != nil {
		return graph.Invalid(err), err
	}
	return e, nil
}

// Constant evaluates a node that names nothing, such as 1/12, 2*pi or [1, 2].
func (n *Node) Constant() (graph.Array, error) {
	e, err := n.Expr(Scope{})
	if err != nil {
		return graph.Array{}, err
	}
	value, err := e.Value()
	if err != nil {
		return value, &Error{n.Position, err}
	}
	return value, nil
}

type builder struct {
	Scope
	built  map[*Node]graph.Expr
	faults faults
}

// errReported marks an expression whose fault is on the list already.
var errReported = errors.New("reported")

func (b *builder) fail(at Position, format string, args ...any) graph.Expr {
	b.faults.add(at, format, args...)
	return graph.Invalid(errReported)
}

func (b *builder) expr(n *Node) graph.Expr {
	e, ok := b.built[n]
	if ok {
		return e
	}
	if b.faults.full() {
		return graph.Invalid(errReported)
	}
	if e = b.translate(n); e.Err() != nil && !errors.Is(e.Err(), errReported) {
		e = b.fail(n.symbolAt, "%w", e.Err())
	}
	b.built[n] = e
	return e
}

func (b *builder) exprs(nodes []*Node) []graph.Expr {
	list := make([]graph.Expr, len(nodes))
	for i, n := range nodes {
		list[i] = b.expr(n)
	}
	return list
}

func (b *builder) translate(n *Node) graph.Expr {
	switch n.Kind {
	case Number:
		return graph.Const(n.Value)
	case Name:
		return b.name(n)
	case List:
		return b.list(n)
	case Call:
		return b.call(n)
	case Operator:
		return b.operator(n)
	case Index:
		return b.index(n)
	case Slice:
		return b.slice(n)
	}
	return b.fail(n.Position, "text can only be compared with a name; put a name in `backticks`, not quotes")
}

func (b *builder) name(n *Node) graph.Expr {
	if e, ok := b.Values[n.Name]; ok {
		return e
	}
	if n.Name == "pi" {
		return graph.Const(math.Pi)
	}
	if value, ok := Truth(n.Name); ok {
		return graph.Const(value)
	}
	hint := suggest.Hint(n.Name, append(slices.Collect(maps.Keys(b.Values)), "pi"))
	if n.Name == "e" {
		hint = "; write exp(x) for e^x"
	} else if _, ok := b.function(n.Name); ok {
		hint = cmp.Or(hint, "; to call the function, write "+n.Name+"(...)")
	}
	return b.fail(n.Position, "unknown name %q%s", n.Name, hint)
}

// Truth reads true as 1 and false as 0, in any case.
func Truth(word string) (value float64, ok bool) {
	if strings.EqualFold(word, "true") {
		return 1, true
	}
	return 0, strings.EqualFold(word, "false")
}

// list makes a vector of numbers, a matrix whose rows are lists, or one whose columns are vectors.
func (b *builder) list(n *Node) graph.Expr {
	items := b.exprs(n.Args)
	switch {
	case len(items) == 0:
		return b.fail(n.Position, "the list is empty")
	case !slices.ContainsFunc(items, func(e graph.Expr) bool { return len(e.Shape()) > 0 }):
		return graph.Concat(items...)
	case !slices.ContainsFunc(n.Args, func(item *Node) bool { return item.Kind != List }):
		return graph.Columns(items...).T()
	}
	return graph.Columns(items...)
}

func (b *builder) function(name string) (graph.Function, bool) {
	f, ok := b.Functions[name]
	if !ok {
		f, ok = builtin()[name]
	}
	return f, ok
}

func (b *builder) call(n *Node) graph.Expr {
	args := b.exprs(n.Args)
	f, known := b.function(n.Name)
	if _, isValue := b.Values[n.Name]; !known && isValue {
		return b.fail(n.Position, "%q is not a function; write * to multiply", n.Name)
	} else if !known {
		names := slices.AppendSeq(slices.Collect(maps.Keys(b.Functions)), maps.Keys(builtin()))
		return b.fail(n.Position, "unknown function %q%s", n.Name, suggest.Hint(n.Name, names))
	}
	for i, arg := range n.Args {
		if arg.Keyword != nil {
			return b.fail(arg.Keyword.Position, "%s takes no named arguments; write == to compare", n.Name)
		} else if args[i].Err() != nil {
			return args[i]
		}
	}
	if f.Arity == 1 && len(args) != 1 {
		return b.fail(n.Position, "%s takes 1 argument, not %d", n.Name, len(args))
	} else if f.Arity >= 0 && len(args) != f.Arity {
		return b.fail(n.Position, "%s takes %d arguments, not %d", n.Name, f.Arity, len(args))
	}
	return f.Apply(args...)
}

func (b *builder) operator(n *Node) graph.Expr {
	if name, text := n.textComparison(); name != nil {
		b.built[name], b.built[text] = b.compared(name, text)
	}
	args := b.exprs(n.Args)
	switch {
	case n.Name == "not":
		return args[0].Equal(graph.Const(0))
	case len(args) == 1:
		return args[0].Neg()
	}
	return operators[n.Name](args[0], args[1])
}

func (b *builder) compared(name, text *Node) (values, value graph.Expr) {
	if _, known := b.Values[name.Name]; !known {
		return b.name(name), graph.Const(0)
	}
	if b.Text == nil {
		return b.fail(text.Position, "%s cannot be compared with text here", name.Source), graph.Const(0)
	}
	values, value, err := b.Text(name.Name, text.Name)
	if err != nil {
		return b.fail(text.Position, "%w", err), graph.Const(0)
	}
	return values, value
}

func (b *builder) index(n *Node) graph.Expr {
	of, at := b.expr(n.Args[0]), n.Args[1]
	if pick := b.Levels[n.Args[0].Name]; pick != nil && n.Args[0].Kind == Name {
		if at.Kind != Text && at.Kind != Number {
			return b.fail(at.Position, "pick one level of %s by its label, in quotes", n.Args[0].Source)
		}
		e, err := pick(cmp.Or(at.Name, at.Source))
		if err != nil {
			return b.fail(at.Position, "%w", err)
		}
		return e
	}
	if at.Kind != Number {
		return of.Gather(b.expr(at))
	}
	i := b.integer(at, 0)
	if size := of.Shape().Rows(); len(of.Shape()) > 0 && (i >= size || i < -size) {
		return b.fail(at.Position, "%s has %d entries, numbered from 0 to %d", n.Args[0].Source, size, size-1)
	}
	return of.At(i)
}

func (b *builder) slice(n *Node) graph.Expr {
	return b.expr(n.Args[0]).Slice(b.integer(n.Args[1], 0), b.integer(n.Args[2], graph.End))
}

// integer reads an index, which may be absent.
func (b *builder) integer(n *Node, absent int) int {
	if n == nil {
		return absent
	}
	if n.Kind != Number || n.Value != math.Trunc(n.Value) || math.Abs(n.Value) > math.MaxInt32 {
		b.fail(n.Position, "the index %s is not a whole number that a list could have", n.Source)
		return absent
	}
	return int(n.Value)
}
