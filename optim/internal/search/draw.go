package search

import (
	"math"
	"math/rand/v2"
	"slices"
)

// A goal is what a node should come to. It is handed down the tree, changed by each operation on the way,
// until it gives a parameter its value.
type goal struct {
	kind     kind
	value    float64
	anySign  bool    // only the magnitude of value counts
	positive bool    // the node should stay above 0 on every row
	crosses  float64 // the value that a sum's constant term should make it pass through
}

// A kind says how a goal's value applies to a node that differs by row. A scalar just takes the value.
type kind uint8

const (
	free  kind = iota // any value will do
	level             // its extreme is the value, as for an amplitude
	scale             // it reaches the value at some scale of the data, as for a rate or a width
	angle             // it turns through some number of cycles, each 2π times the value
)

// unit is the goal of a function's argument.
var unit = goal{kind: scale, value: 1, anySign: true}

// A drawer draws random starts that suit the expression and its data.
type drawer struct {
	*sketch
	*rand.Rand
	source        *rand.PCG
	guide         *guide
	row           int  // where the term being drawn is compared with the rest of its sum
	beating       bool // the waves of this draw come from a pair of the spectrum's peaks
	pair          [2]int
	scratch, from []float64
	width         float64       // of this draw's clusters, as a share of each column's standard deviation
	centres       []int         // the rows at which this draw has put them
	placed        map[*node]int // how many centres have their coordinate in each column
}

func (s *sample) newDrawer() *drawer {
	source := rand.NewPCG(0, 0)
	return &drawer{sketch: s.newSketch(), Rand: rand.New(source), source: source, scratch: make([]float64, s.rows), placed: map[*node]int{}}
}

// draw gives new values to some entries of x: first to those of the curve, and then to any others, such as the noise's scale.
func (d *drawer) draw(x []float64, entries set) {
	d.reset(x, ^entries)
	d.row, d.beating = d.IntN(d.rows), d.waves > 1 && d.chance(0.3)
	if d.spelled {
		d.centres, d.width = d.centres[:0], d.logUniform(0.1, 1.5)
		clear(d.placed)
	}
	d.pair[0] = d.IntN(2)
	d.pair[1] = d.pair[0] + 1 + d.IntN(2)
	if d.predicted != nil {
		d.fillInnermostFirst(d.predicted, goal{kind: level, value: extentOf(d.value(d.observed)).extreme()})
	}
	d.fillInnermostFirst(d.loss, goal{})
	for _, pair := range d.couplings {
		const slight = 0.1
		if d.fill(pair[1], goal{}); len(d.value(pair[1])) > 0 {
			d.fill(pair[0], goal{kind: level, value: slight * d.NormFloat64() * d.value(pair[1])[0]})
		}
	}
	d.assign(d.model.all(), goal{})
}

// fillInnermostFirst lets the places that say most about a parameter choose it, in case it appears in several:
// the arguments of functions, then sums and comparisons with something known, and then the rest.
func (d *drawer) fillInnermostFirst(top *node, g goal) {
	nodes := d.nodes[:top.id+1]
	for _, n := range nodes {
		if n.vector && !d.settled(n) {
			d.fillArgument(n)
		}
	}
	for _, n := range nodes[:top.id] {
		if n.role == sum && !d.settled(n) && slices.ContainsFunc(n.args, d.settled) && !d.isOffsetExponent(n) {
			d.fill(n, goal{})
		}
	}
	d.fill(top, g)
}

// fillArgument sizes the argument of a function. The constant term of an exponent is an amplitude, so it waits for a goal.
func (d *drawer) fillArgument(n *node) {
	switch n.role {
	case wave, smooth, solution:
		d.fill(n, goal{})
	case exponential, power:
		exponent := n.args[len(n.args)-1]
		switch {
		case n.role == power && !exponent.vector:
			d.fill(exponent, goal{kind: level, value: d.logNormal(0.9), anySign: true})
		case d.hasOffset(exponent):
			d.fillColumns(exponent, unit)
		default:
			d.fill(n, goal{})
		}
	}
}

func (d *drawer) hasOffset(n *node) bool {
	return n.role == sum && slices.ContainsFunc(n.args, func(term *node) bool { return !term.vector && !d.settled(term) })
}

func (d *drawer) isOffsetExponent(n *node) bool {
	return slices.ContainsFunc(d.nodes[n.id:], func(f *node) bool { return f.role == exponential && f.args[0] == n })
}

// fill gives values to the entries beneath n that have none.
func (d *drawer) fill(n *node, g goal) {
	if d.settled(n) {
		return
	}
	switch n.role {
	case slot:
		d.assign(d.uses[n.id], g)
	case sum:
		d.fillSum(n, g)
	case product, quotient:
		d.fillProduct(n, g)
	case power:
		d.fillPower(n.args[0], n.args[1], g)
	case root:
		d.fill(n.args[0], g.raised(exponents[n.Name()]))
	case exponential:
		d.fillExponent(n.args[0], 1, g)
	case logarithm:
		if n.vector || g.kind == free {
			d.fill(n.args[0], goal{kind: scale, value: 1, positive: true})
		} else {
			d.fill(n.args[0], goal{kind: level, value: math.Exp(d.signed(g)), positive: true})
		}
	case wave:
		d.fill(n.args[0], goal{kind: angle, value: period(n) / (2 * math.Pi), anySign: true})
	case smooth:
		g = unit
		g.positive = is(n.Node, "lgamma") || is(n.Node, "gamma")
		if !n.vector {
			g.value = d.logNormal(1)
		}
		d.fill(n.args[0], g)
	case solution:
		d.fillSolution(n)
	case comparison, choice:
		d.fillBranches(n, g)
	default:
		for _, arg := range n.args {
			d.fill(arg, goal{})
		}
	}
}

var exponents = map[string]float64{"square": 2, "abs": 1, "sqrt": 0.5, "root": 0.5}

func period(wave *node) float64 {
	switch wave.Name() {
	case "floor":
		return 1
	case "tan":
		return math.Pi
	}
	return 2 * math.Pi
}

func (d *drawer) fillBranches(n *node, g goal) {
	branches := n.args
	if n.role == choice {
		d.fill(n.args[0], goal{})
		branches = n.args[1:]
	} else if g.kind == free || !is(n.Node, "min") && !is(n.Node, "max") {
		d.fill(n.gap, goal{})
	}
	for _, branch := range branches {
		d.fill(branch, g)
	}
}

// raised is the goal of a base, if g is that of its power.
func (g goal) raised(exponent float64) goal {
	whole := exponent == math.Round(exponent)
	if g.kind == angle {
		g.kind = scale
	}
	return goal{kind: g.kind, value: math.Pow(math.Abs(g.value), 1/exponent), anySign: whole, positive: !whole}
}

func (d *drawer) fillPower(base, exponent *node, g goal) {
	if d.settled(base) && len(d.value(base)) == 1 {
		d.fillExponent(exponent, math.Log(d.value(base)[0]), g)
		return
	}
	d.fill(exponent, goal{kind: level, value: d.logNormal(0.9), anySign: true})
	switch e := d.value(exponent); {
	case len(e) == 0:
		d.fill(base, goal{positive: true})
	case exponent.vector && !base.vector: // a factor of growth or decay for each unit of the exponent
		d.fill(base, goal{kind: level, value: math.Exp(d.sign(0.5) / d.someScale(e)), positive: true})
	default:
		d.fill(base, g.raised(e[d.row%len(e)]))
	}
}

// fillExponent serves the goal of exp(factor·n).
func (d *drawer) fillExponent(n *node, factor float64, g goal) {
	wanted := math.Log(math.Abs(g.value)) / factor
	switch {
	case g.kind == free && n.vector:
		d.fill(n, goal{kind: scale, value: 1 / factor, anySign: true})
	case g.kind == free:
		d.fill(n, goal{kind: level, value: 2 * d.NormFloat64() / factor})
	case n.vector:
		d.fill(n, goal{kind: scale, value: 1 / factor, anySign: true, crosses: wanted})
	default:
		d.fill(n, goal{kind: level, value: wanted})
	}
}
