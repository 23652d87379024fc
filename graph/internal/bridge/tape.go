package bridge

import (
	"gorgonia.org/gorgonia"

	"github.com/gradfit/gradfit/internal/ir"
)

// Tape computes root on gorgonia's tape machine, one whole array at a time, with do as the
// meaning of each node. It is the tests' second opinion on the fused executor.
func Tape(root *ir.Node, do func(n *ir.Node, in [][]float64) []float64) ([]float64, error) {
	b := newBuilder(0)
	nodes := map[*ir.Node]*gorgonia.Node{}
	for _, n := range ir.Sorted(root) {
		args := make(gorgonia.Nodes, len(n.Args))
		for i, arg := range n.Args {
			args[i] = nodes[arg]
		}
		node, err := b.apply(op{do: func(in [][]float64) []float64 { return do(n, in[:len(n.Args)]) }}, args...)
		if err != nil {
			return nil, err
		}
		nodes[n] = node
	}
	if err := gorgonia.Let(b.origin, pack(nil)); err != nil {
		return nil, err
	}
	machine := gorgonia.NewTapeMachine(b.graph)
	defer machine.Close()
	if err := machine.RunAll(); err != nil {
		return nil, err
	}
	return unpack(nodes[root].Value()), nil
}
