package search

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// A flow is a system of differential equations, with the observations standing in for each part of its state.
type flow struct {
	time           *ir.Node
	initial, rates []*ir.Node
}

func (m *Model) readFlows() {
	for _, n := range m.nodes {
		if n.Op == nil || n.Op.Rates == nil || m.observed == nil {
			continue
		}
		var f flow
		f.time, f.initial, f.rates = n.Op.Rates(n.Args, m.observed)
		if slices.ContainsFunc(f.rates, func(rate *ir.Node) bool { return rate.Err != nil }) {
			continue
		}
		for _, rate := range f.rates {
			m.note(rate)
		}
		if m.flows == nil {
			m.flows = map[*ir.Node]flow{}
		}
		m.flows[n] = f
	}
}

// fillSolution sizes each rate so that it changes the state by about its own size, over some share of the time observed.
func (d *drawer) fillSolution(n *node) {
	size, duration := extentOf(d.observations()).extreme(), 1.0
	if d.settled(n.time) {
		duration = extentOf(d.value(n.time)).spread() * d.logUniform(0.02, 1)
	}
	for _, initial := range n.initial {
		share := 1.0
		if d.chance(0.5) { // as for something that grows
			share = d.logUniform(1e-4, 1)
		}
		d.fill(initial, goal{kind: level, value: size * share})
	}
	for _, rate := range n.rates {
		g := goal{kind: level, value: math.Abs(size) / duration * d.logNormal(1), anySign: true}
		if d.chance(0.15) { // an acceleration
			g.value /= duration
		}
		d.fill(rate, g)
	}
	for _, arg := range n.args {
		d.fill(arg, goal{})
	}
}
