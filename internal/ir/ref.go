package ir

// Ref is what a graph.Expr is made of. Converting between the two lets the module's own packages
// read an expression's nodes, which users cannot.
type Ref struct{ node *Node }

// RefTo refers to n.
func RefTo(n *Node) Ref { return Ref{n} }

// Node is nil for the zero Ref.
func (r Ref) Node() *Node { return r.node }
