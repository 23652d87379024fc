package serial

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A course is how one probe of a column runs through a sample, as means over batches of rows.
type course struct {
	column, rows int
	means        []float64
}

func newCourse(column int, series []float64) course {
	const mostBatches = 256
	size := (len(series) + mostBatches - 1) / mostBatches
	return course{column, len(series), batchMeans(series, len(series)/size)}
}

func batchMeans(series []float64, count int) []float64 {
	means := make([]float64, count)
	for i := range means {
		means[i] = stat.Mean(series[i*len(series)/count:(i+1)*len(series)/count], nil)
	}
	return means
}

// A segmentation is a course as one level, as several, or as a straight line.
type segmentation struct {
	course
	ends     []int   // Of the stretches that have one level, from 0. A line is cut in thirds.
	trend    float64 // The slope, if the course is a line.
	noise    float64 // The variance of a batch's mean about the fit.
	evidence float64 // The fall in Schwarz's criterion from that of one level.
}

// segment finds steps by binary segmentation, and chooses their number by Schwarz's criterion, in
// which a steady trend and AR(1) noise compete with them. So many probes are searched.
func (c course) segment(probes int) segmentation {
	const leastBatches, mostExcess = 6, 2
	n := float64(len(c.means))
	penalty := 2*math.Log(n) + math.Log(float64(probes))
	rest := slices.Clone(c.means)
	removeMean(rest)
	ends := []int{0, len(rest)}
	var best segmentation
	var steady float64
	consider := func(rest []float64, charge float64, ends []int, trend float64) {
		squares := floats.Dot(rest, rest)
		r := max(floats.Dot(rest[1:], rest[:len(rest)-1])/(squares+math.SmallestNonzeroFloat64), 0)
		// Correlated noise that is cut where it happens to wander gains more than χ² allows, so there a step costs more.
		criterion := n*math.Log(squares*(1-r*r)) + charge*(1+2*r)
		if charge == 0 {
			steady = criterion
		}
		if charge == 0 || steady-criterion > best.evidence {
			best = segmentation{c, ends, trend, squares / n * (1 + r) / (1 - r), steady - criterion}
		}
	}
	consider(rest, 0, ends, 0)
	// A few values that stand out, as those of a rare category do, would pass for spells by being near each other.
	if !(stat.ExKurtosis(rest, nil) < mostExcess) {
		return best
	}
	line := slices.Clone(rest)
	slope, _ := trend(line)
	removeTrend(line, slope)
	consider(line, penalty-math.Log(n)/2, []int{0, len(rest) / 3, 2 * len(rest) / 3, len(rest)}, slope) // Unlike a step, it has no place to search for.
	for len(ends) <= mostSpells {
		var spell, at int
		var most float64
		for i, from := range ends[:len(ends)-1] {
			if step, gain := changePoint(rest[from:ends[i+1]], leastBatches); gain > most {
				spell, at, most = i, from+step, gain
			}
		}
		if most == 0 {
			break
		}
		removeMean(rest[ends[spell]:at])
		removeMean(rest[at:ends[spell+1]])
		ends = slices.Insert(slices.Clone(ends), spell+1, at)
		consider(rest, penalty*float64(len(ends)-2), ends, 0)
	}
	return best
}

func (s segmentation) levels() []float64 {
	levels := make([]float64, s.count())
	for i := range levels {
		levels[i] = stat.Mean(s.means[s.ends[i]:s.ends[i+1]], nil)
	}
	return levels
}

func (s segmentation) isSteady() bool { return s.count() == 1 }

// mayBeSteady also holds for the faint steps that noise makes now and then, which must not hide a plain drift in the other sample.
func (s segmentation) mayBeSteady() bool {
	const faint = 4 // A Bayes factor of about 7.
	return s.isSteady() || s.evidence < faint
}

// isMonotone reports whether the steps all go one way.
func (s segmentation) isMonotone() bool {
	levels := s.levels()
	return s.trend != 0 || slices.IsSorted(levels) || slices.IsSortedFunc(levels, func(a, b float64) int { return cmp.Compare(b, a) })
}

func (s segmentation) count() int { return len(s.ends) - 1 }

// shortest is the number of rows in the shortest stretch.
func (s segmentation) shortest() int {
	batches := len(s.means)
	for i := range s.count() {
		batches = min(batches, s.ends[i+1]-s.ends[i])
	}
	return batches * s.rows / len(s.means)
}

// countBeside is the number of spells, if they are no longer than another's. Neighbours that happen to be alike look like one.
func (s segmentation) countBeside(other segmentation) int {
	if other.isSteady() {
		return s.count()
	}
	return max(s.count(), min(int(math.Round(float64(s.rows*other.count())/float64(other.rows))), mostSpells))
}

// spells lists the levels of so many spells, which are those that were found, or else even parts.
func (s segmentation) spells(count int) []float64 {
	if count == s.count() {
		return s.levels()
	}
	return batchMeans(s.means, count)
}

// outlasts reports whether the course is steady for as long as many stretches of another, which moves one way. Those are then no spells.
func (s segmentation) outlasts(other segmentation) bool {
	const many = 6 // So many spells are seldom all alike by chance.
	return s.mayBeSteady() && other.isMonotone() && s.rows >= many*other.shortest()
}

// isTooSteadyFor reports whether an F test says that the course's even parts are more alike than spells with
// the spread of another's levels would be. Its steps all go one way, so this is a drift that began earlier.
func (s segmentation) isTooSteadyFor(other segmentation) bool {
	const level = 0.05
	if other.isSteady() || !s.mayBeSteady() || !other.isMonotone() {
		return false
	}
	parts := max(s.countBeside(other), 2)
	spread := max(stat.Variance(batchMeans(s.means, parts), nil), s.noise*float64(parts)/float64(len(s.means)))
	return distuv.F{D1: float64(parts - 1), D2: float64(other.count() - 1)}.CDF(spread/stat.Variance(other.levels(), nil)) < level
}

// departsFrom reports whether the course moves one way, from or to the level at which another stays. That is how drift looks.
func (s segmentation) departsFrom(other segmentation) bool {
	const reach = 2.5 // Standard errors.
	if s.isSteady() || !other.mayBeSteady() || !s.isMonotone() {
		return false
	}
	levels, level, n := s.levels(), stat.Mean(other.means, nil), float64(len(s.means))
	for _, i := range []int{0, len(levels) - 1} {
		end, variance := levels[i], s.noise/float64(s.ends[i+1]-s.ends[i])
		if s.trend != 0 {
			end, variance = stat.Mean(s.means, nil)+s.trend*n/2*float64(i-1), 4*s.noise/n
		}
		if math.Abs(end-level) <= reach*math.Sqrt(variance+other.noise/float64(len(other.means))) {
			return true
		}
	}
	return false
}
