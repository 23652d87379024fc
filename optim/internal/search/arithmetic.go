package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/simd"
)

// fillProduct leaves the goal to the factor that can best take on any size, once the other has a value.
func (d *drawer) fillProduct(n *node, g goal) {
	taker := 0
	if a, b := d.flexibility(n.args[0]), d.flexibility(n.args[1]); b > a || b == a && d.chance(0.5) {
		taker = 1
	}
	factor, other := n.args[taker], n.args[1-taker]
	divides := func(arg int) bool { return n.role == quotient && arg == 1 }
	const withoutPole = 0.7
	d.fill(other, goal{positive: divides(1-taker) && d.chance(withoutPole)})
	if d.settled(factor) {
		return
	}
	known := d.value(other)
	if g.kind == free && len(known) > 1 && !factor.vector { // make the product a pure number
		g = goal{kind: level, value: d.logNormal(1.5), anySign: !g.positive, positive: g.positive}
	}
	if len(known) == 0 {
		g.kind = free
	} else if g.kind != free {
		if divides(1 - taker) {
			simd.Div(d.scratch[:len(known)], one, known)
			known = d.scratch[:len(known)]
		}
		g = d.divided(g, known, other)
	}
	if divides(taker) {
		g.value, g.positive = 1/g.value, g.positive || d.chance(withoutPole)
	}
	d.fill(factor, g)
}

var one = []float64{1}

// divided is the goal of a factor, if g is that of its product with the known values of other.
func (d *drawer) divided(g goal, known []float64, other *node) goal {
	size := known[0]
	if len(known) > 1 {
		e := extentOf(known)
		switch size = e.extreme(); {
		case !other.vector:
		case g.kind == scale && d.isGap(other): // the width of a cluster
			size = stat.PopStdDev(known, nil) * d.width
		case g.kind == scale:
			size = math.Copysign(d.someScale(known), size)
		case g.kind == angle && other.role == wave: // a modulation of the phase, by a few radians
			g.kind, size = level, size*d.logNormal(0.8)
		case g.kind == angle:
			g.kind, size = level, e.spread()/(2*math.Pi*d.someCycles(other.column()))
		}
	}
	g.value, g.crosses, g.positive = g.value/size, 0, g.positive && size > 0
	return g
}

// flexibility ranks a factor. A scalar can be given any size, and best of all one that is linear. A column may
// be, if it has a factor that can.
func (d *drawer) flexibility(n *node) int {
	const depth = 8 // A deeper look could take without end in a graph that shares its parts.
	switch {
	case d.settled(n):
		return 0
	case !d.scalable(n, depth):
		return 1
	case n.vector:
		return 2
	case d.uses[n.id]&d.model.linear&^d.known == 0:
		return 3
	}
	return 4
}

func (d *drawer) scalable(n *node, depth int) bool {
	if d.settled(n) || depth == 0 {
		return false
	}
	is := func(arg *node) bool { return d.scalable(arg, depth-1) }
	switch n.role {
	case slot:
		return true
	case sum:
		return !n.vector || !slices.ContainsFunc(n.args, func(term *node) bool { return !is(term) })
	case exponential:
		return !n.vector || d.hasOffset(n.args[0])
	case product, quotient, power, root, comparison, choice:
		return slices.ContainsFunc(n.args, is)
	}
	return false
}

func (d *drawer) fillSum(n *node, g goal) {
	if len(n.args) == 1 { // a negation
		g.value, g.crosses, g.positive = g.value*n.signs[0], g.crosses*n.signs[0], false
		d.fill(n.args[0], g)
		return
	}
	d.fillColumns(n, g)
	for first, i := d.IntN(len(n.args)), 0; i < len(n.args); i++ {
		k := (first + i) % len(n.args)
		if !d.settled(n.args[k]) {
			constant := d.constant(n, g)
			constant.value *= n.signs[k]
			d.fill(n.args[k], constant)
		}
	}
}

// fillColumns sizes the terms of a sum that differ by row: by the sum's goal, or by the terms that are known already.
func (d *drawer) fillColumns(n *node, g goal) {
	g.crosses = 0
	for first, i := d.IntN(len(n.args)), 0; i < len(n.args); i++ {
		k := (first + i) % len(n.args)
		if !n.args[k].vector || d.settled(n.args[k]) {
			continue
		}
		d.row = d.IntN(d.rows)
		term := g
		term.value, term.positive = g.value*n.signs[k], false
		if known := d.settledTerms(n); len(known) > 0 {
			here := known[d.row%len(known)]
			switch {
			case g.kind == angle && len(known) > 1 && d.chance(0.4): // a chirp, beside the main frequency
				term.value *= d.logUniform(0.01, 1)
			case g.kind == level && d.chance(0.5):
				term.value *= d.Float64()
			case g.kind != angle && here != 0 && (g.kind != scale || d.chance(0.3)):
				term = goal{kind: scale, value: here, anySign: true}
			}
		}
		d.fill(n.args[k], term)
	}
}

// constant is the goal of a scalar term of a sum, whose other kinds of term are known.
func (d *drawer) constant(n *node, g goal) goal {
	known := d.settledTerms(n)
	switch {
	case g.kind == angle && len(known) > 0:
		return goal{kind: level, value: g.value * math.Pi * (2*d.Float64() - 1)}
	case d.isGap(n) && len(known) > 1:
		return goal{kind: level, value: -known[d.centreRow(n.column())]}
	case n.vector && len(known) > 1:
		return goal{kind: level, value: d.someOffset(known, g)}
	case len(known) == 0:
		g.value *= d.Float64()
		return g
	case g.kind != free:
		return goal{kind: level, value: d.signed(g) - known[0]}
	case d.chance(0.5): // as in 1 - share
		return goal{kind: level, value: -known[0] * d.Float64()}
	}
	return goal{kind: level, value: known[0] * d.logNormal(1.5), anySign: true}
}
