package formula

import (
	"slices"
	"strings"

	"github.com/gradfit/gradfit/internal/suggest"
)

// Kind says what a [Node] is.
type Kind int

// The kinds of node, and the fields that each uses.
const (
	Number   Kind = iota // Value; a leading minus is part of it.
	Name                 // Name, without its backticks.
	Text                 // Name holds the text, without its quotes.
	List                 // Args are the items.
	Call                 // Name is the function; Args may have a Keyword.
	Operator             // Name is one of + - * / % ^ @ < <= > >= == != and or not; one or two Args.
	Index                // Args[0][Args[1]].
	Slice                // Args[0][Args[1]:Args[2]]; an end that was left out is nil.
)

// Node is a formula, or a part of one.
type Node struct {
	Kind     Kind
	Position        // Where Source begins.
	Source   string // The node's own stretch of the text.
	Name     string
	Value    float64
	Args     []*Node
	Keyword  *Node // The name before "=", on an argument that has one.

	symbolAt Position // Where a fault in the node's own operation is reported.
}

// Walk calls visit on n and, where that returns true, on each of its parts in turn.
func (n *Node) Walk(visit func(*Node) bool) {
	visited := map[*Node]bool{nil: true} // In a < b < c, two comparisons share b.
	var walk func(*Node)
	walk = func(n *Node) {
		if !visited[n] && visit(n) {
			for _, arg := range n.Args {
				walk(arg)
			}
		}
		visited[n] = true
	}
	walk(n)
}

// Names lists the names that n reads, pi among them, once each and in order of first use.
// Functions and keywords are not names.
func (n *Node) Names() []string {
	return n.collect(func(n *Node) *Node { return n })
}

// TextNames lists those of [Node.Names] that are compared with quoted text.
func (n *Node) TextNames() []string {
	return n.collect(func(n *Node) *Node {
		name, _ := n.textComparison()
		return name
	})
}

// collect lists the names among the nodes that pick chooses.
func (n *Node) collect(pick func(*Node) *Node) (names []string) {
	listed := map[string]bool{}
	n.Walk(func(n *Node) bool {
		if picked := pick(n); picked != nil && picked.Kind == Name && !listed[picked.Name] {
			names, listed[picked.Name] = append(names, picked.Name), true
		}
		return true
	})
	return names
}

// textComparison returns the two sides of n if it compares a name with text, in either order.
func (n *Node) textComparison() (name, text *Node) {
	if n.Kind == Operator && precedence[n.Name] == comparing {
		for i, arg := range n.Args {
			if other := n.Args[1-i]; arg.Kind == Name && other.Kind == Text {
				return arg, other
			}
		}
	}
	return nil, nil
}

// Arguments matches a call's arguments to the given names, by position and then by keyword.
// One that was left out is not in the map. Those that did match are returned even with an error.
func (n *Node) Arguments(names ...string) (map[string]*Node, error) {
	takes := n.Name + " takes " + strings.Join(names, ", ")
	if len(names) == 0 {
		takes += "no arguments"
	}
	var faults faults
	matched := map[string]*Node{}
	for i, arg := range n.Args {
		switch key := arg.Keyword; {
		case key == nil && i >= len(names):
			faults.add(arg.Position, "too many arguments: %s", takes)
		case key == nil:
			matched[names[i]] = arg
		case !slices.Contains(names, key.Name):
			faults.add(key.Position, "unknown argument %q: %s%s", key.Name, takes, suggest.Hint(key.Name, names))
		case matched[key.Name] != nil:
			faults.add(key.Position, "%s is given twice", key.Name)
		default:
			matched[key.Name] = arg
		}
	}
	return matched, faults.err()
}

// Quote writes a name as a formula needs it: as it is if it can be, and otherwise in backticks.
func Quote(name string) string {
	if n, err := Parse(name); err == nil && n.Kind == Name && n.Name == name {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}
