package search

import (
	"math"

	"github.com/gradfit/gradfit/internal/vec"
)

// The chances in this file only share out the draws. Each alternative is there for a kind of formula that
// the others would rarely reach.

// writtenPositive is the chance of a positive value, where either sign would do. People put the signs in the formula.
const writtenPositive = 0.75

func (d *drawer) chance(p float64) bool { return d.Float64() < p }

func (d *drawer) sign(positive float64) float64 {
	if d.chance(positive) {
		return 1
	}
	return -1
}

func (d *drawer) logNormal(sd float64) float64 { return math.Exp(sd * d.NormFloat64()) }

func (d *drawer) logUniform(from, to float64) float64 { return from * math.Pow(to/from, d.Float64()) }

func (d *drawer) signed(g goal) float64 {
	if g.anySign {
		return math.Abs(g.value) * d.sign(writtenPositive)
	}
	return g.value
}

// assign gives one value to those of a parameter's entries that have none.
func (d *drawer) assign(entries set, g goal) {
	const ignoreGoal = 0.02 // in case the reading is wrong
	if entries &^= d.known; entries == 0 {
		return
	}
	value := d.signed(g)
	if g.kind == free || !vec.Finite(value) || d.chance(ignoreGoal) {
		value = d.blind()
	}
	alike := entries.size() == 1 || d.chance(0.5)
	for i := range d.x {
		if !entries.has(i) {
			continue
		}
		if d.x[i] = value; !alike {
			d.x[i] *= d.logNormal(0.5)
		}
		d.x[i] = d.within(i, d.x[i])
	}
	d.known |= entries
}

// blind is a value near 1, or near the size of some column or its reciprocal.
func (d *drawer) blind() float64 {
	size := d.logNormal(1.5)
	if len(d.columns) > 0 && d.chance(0.5) {
		scale := d.someScale(d.value(d.columns[d.IntN(len(d.columns))]))
		size = math.Pow(scale, d.sign(0.5)) * d.logNormal(1)
	}
	return size * d.sign(0.9)
}

// within returns value if entry i may take it, and otherwise another that it may.
func (d *drawer) within(i int, value float64) float64 {
	lower, upper := d.model.bounds(i)
	switch {
	case lower < value && value < upper:
		return value
	case lower < -value && -value < upper:
		return -value
	case lower > 0 && vec.Finite(upper) && d.chance(0.5):
		return d.logUniform(lower, upper)
	case vec.Finite(upper - lower):
		return lower + (upper-lower)*d.Float64()
	case vec.Finite(lower):
		return lower + math.Abs(lower+d.blind())*d.logUniform(0.01, 3)
	}
	return upper - math.Abs(upper+d.blind())*d.logUniform(0.01, 3)
}

func (m *Model) bounds(entry int) (lower, upper float64) {
	p := m.owners[entry]
	if p.Positive {
		return max(p.Lower, 0), p.Upper
	}
	return p.Lower, p.Upper
}

func (m *Model) clamp(entry int, value float64) float64 {
	lower, upper := m.bounds(entry)
	return min(max(value, lower), upper)
}

// someScale is a magnitude at which something may happen along the values.
func (d *drawer) someScale(values []float64) float64 {
	const decades = 1e14 // Enough for the square of a column that spans seven.
	u := d.Float64()
	if here := math.Abs(values[d.row%len(values)]); u < 0.25 && here > 0 && vec.Finite(here) {
		return here * d.logNormal(0.5)
	}
	e := extentOf(values)
	largest := math.Abs(e.extreme())
	switch {
	case e.spread() <= 0:
		return largest * d.logNormal(1)
	case u < 0.6:
		return d.logUniform(max(min(e.smallest, e.spread()/30), largest/decades), 3*largest)
	case u < 0.85: // for calendar years, whose spread matters and whose size does not
		return e.spread() * d.logUniform(0.02, 2)
	case u < 0.92: // a gentle bend
		return largest * d.logUniform(1, 30)
	}
	return largest * (1 + d.logUniform(1e-3, 1)) // a singularity just beyond the data
}

// someOffset is a constant to add to the values: most often one that makes them cross 0 at some row.
func (d *drawer) someOffset(values []float64, g goal) float64 {
	inside, beyond := 0.7, 0.85
	if g.positive {
		inside, beyond = 0.1, 0.6
	}
	e := extentOf(values)
	switch u := d.Float64(); {
	case g.kind == level && d.chance(0.5):
		return g.value * d.Float64()
	case u < inside || g.crosses != 0:
		row := d.guide.someRow(d.Rand, len(values))
		gap := min(math.Abs(values[row]-values[(row+1)%len(values)]), e.spread()/float64(len(values)))
		return g.crosses - values[row] + gap*(d.Float64()-0.5)
	case u >= beyond && g.positive:
		return d.someScale(values) - min(e.least, 0)
	case u >= beyond:
		return d.someScale(values) * d.sign(0.5)
	case g.positive && d.chance(0.85) || d.chance(0.5):
		return e.spread()*d.logUniform(3e-3, 10) - e.least
	}
	return -e.spread()*d.logUniform(3e-3, 10) - e.greatest
}

// centreRow is where the next centre lies in a column. The columns agree, so that each centre is a row of the data.
func (d *drawer) centreRow(column *node) int {
	k := d.placed[column]
	if d.placed[column]++; k == len(d.centres) {
		d.centres = append(d.centres, d.guide.someRow(d.Rand, d.rows))
	}
	return d.centres[k]
}

// someCycles is how often a wave may repeat along a column.
func (d *drawer) someCycles(column *node) float64 {
	s := d.guide.spectra[column]
	if s.most == 0 {
		s.most = float64(d.rows) / 2
	}
	if !s.clear && d.chance(0.6) {
		s.peaks = nil
	}
	peak := func() float64 { return s.peaks[int(d.logUniform(1, float64(len(s.peaks)+1)))-1] }
	var cycles float64
	switch u := d.Float64(); {
	case len(s.peaks) > 1 && d.beating: // The waves multiply or modulate each other, and so share two peaks.
		a, b := s.peaks[d.pair[0]%len(s.peaks)], s.peaks[d.pair[1]%len(s.peaks)]
		cycles = [...]float64{a, (a + b) / 2, (a - b) / 2, a - b}[d.IntN(4)]
	case len(s.peaks) > 0 && u < 0.5:
		cycles = peak()
	case len(s.peaks) > 0 && u < 0.7: // a harmonic is strongest, as in sin²
		cycles = peak() / [...]float64{2, 2, 2, 3, 4, 0.5}[d.IntN(6)]
	case d.chance(0.5): // the few cycles that most plots show
		return d.logUniform(0.3, min(20, s.most))
	case d.chance(0.6):
		return d.logUniform(0.1, s.most)
	default:
		return s.most * d.Float64()
	}
	return math.Abs(cycles + 0.1*d.NormFloat64())
}
