package ir

import (
	"fmt"
	"slices"
	"strings"
)

// printedDepth is the nesting beyond which String writes an ellipsis.
const printedDepth = 5

// The precedence of what is printed, loosest first.
const (
	comparison = iota
	sum
	product
	negation
	power
	atom
)

// operators are the functions that formulas write between their operands.
var operators = map[string]struct {
	symbol     string
	precedence int
}{
	"less": {" < ", comparison}, "less or equal": {" <= ", comparison}, "equal": {" == ", comparison},
	"add": {" + ", sum}, "sub": {" - ", sum}, "mul": {"*", product}, "div": {"/", product}, "pow": {"^", power},
}

// String writes n as a formula, for messages. Inputs and parameters appear by name.
func (n *Node) String() string { return n.print(comparison, printedDepth) }

// print puts n in brackets if it binds more loosely than least.
func (n *Node) print(least, depth int) string {
	text, precedence := "…", atom
	switch {
	case n.Kind == Broadcast, n.Kind == Reshape, n.Kind == Custom:
		return n.Args[0].print(least, depth)
	case depth > 0 || len(n.Args) == 0:
		text, precedence = n.spell(depth - 1)
	}
	if precedence < least {
		return "(" + text + ")"
	}
	return text
}

func (n *Node) spell(depth int) (text string, precedence int) {
	switch operator, infix := operators[n.Name()]; {
	case n.Kind == Const && n.Value < 0:
		return fmt.Sprintf("%.6g", n.Value), negation
	case n.Kind == Const:
		return fmt.Sprintf("%.6g", n.Value), atom
	case len(n.Args) == 0:
		return n.Name(), atom
	case n.Fn == Neg:
		return "-" + n.Args[0].print(power, depth), negation
	case n.Fn == Square:
		return n.Args[0].print(atom, depth) + "^2", power
	case infix && len(n.Args) == 2:
		left := operator.precedence
		if left == power {
			left = atom
		}
		return n.Args[0].print(left, depth) + operator.symbol + n.Args[1].print(operator.precedence+1, depth), operator.precedence
	}
	const mostArguments = 3
	var args []string
	for _, arg := range n.Args[:min(len(n.Args), mostArguments)] {
		args = append(args, arg.print(comparison, depth))
	}
	if len(n.Args) > mostArguments {
		args = slices.Concat(args, []string{"…"})
	}
	return n.Name() + "(" + strings.Join(args, ", ") + ")", atom
}
