package serial

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// spells are stretches of rows, such as days, that each have a level of their own. Three in each sample can be
// relabelled in only twenty ways, so blocks must be shorter, and are then not independent. A t test of the levels
// has no such limit, and a column with spells must pass it too. The zero value says that there are no spells.
type spells struct {
	counts   [2]int
	byColumn map[int]float64 // The t tests' p-values, for the columns that have spells, with Bonferroni's adjustment for all.
}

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

// newSpells finds some only if they are longer than the blocks.
func newSpells(courses [2][]course, block int) (s spells) {
	const evenParts = 8 // For a probe that has no spells.
	if len(courses[0]) == 0 || len(courses[1]) == 0 {
		return s
	}
	all := make([][2][]float64, len(courses[0]))
	for probe := range all {
		x, y := courses[0][probe], courses[1][probe]
		levels := [2][]float64{x.levels(len(all)), y.levels(len(all))}
		if all[probe] = levels; isDrift(levels[0], levels[1]) || isDrift(levels[1], levels[0]) {
			all[probe] = [2][]float64{batchMeans(x.means, evenParts), batchMeans(y.means, evenParts)}
		} else if x.rows+y.rows > block*(len(levels[0])+len(levels[1])) {
			if s.byColumn == nil {
				s = spells{[2]int{len(levels[0]), len(levels[1])}, map[int]float64{}}
			}
			s.byColumn[x.column] = 1
		}
	}
	columns := float64(courses[0][len(all)-1].column + 1)
	for probe, levels := range all {
		// A column's value is the probe that matters most, and has half of its share.
		column, share := courses[0][probe].column, 0.25
		if probe == 0 || courses[0][probe-1].column != column {
			share = 0.5
		}
		if p := studentTest(levels[0], levels[1]) * columns / share; p < s.byColumn[column] {
			s.byColumn[column] = p
		}
	}
	return s
}

// isDrift holds if one sample has one level, and the other's steps, if any, all go one way.
func isDrift(steady, other []float64) bool {
	return len(steady) == 1 && (slices.IsSorted(other) || slices.IsSortedFunc(other, func(a, b float64) int { return cmp.Compare(b, a) }))
}

// levels lists the mean of each spell. It finds them by binary segmentation, and chooses their number by
// Schwarz's criterion, in which a steady trend and AR(1) noise compete with them. So many probes are searched.
func (c course) levels(probes int) (levels []float64) {
	const mostSpells, leastBatches, mostExcess = 8, 6, 2
	n := float64(len(c.means))
	penalty := 2*math.Log(n) + math.Log(float64(probes))
	// Correlated noise that is cut where it happens to wander gains more than χ² allows, so there a step costs more.
	criterion := func(rest []float64, charge float64) float64 {
		squares := floats.Dot(rest, rest)
		r := max(floats.Dot(rest[1:], rest[:len(rest)-1])/(squares+math.SmallestNonzeroFloat64), 0)
		return n*math.Log(squares*(1-r*r)) + charge*(1+2*r)
	}
	rest := slices.Clone(c.means)
	removeMean(rest)
	// A few values that stand out, as those of a rare category do, would pass for spells by being near each other.
	if !(stat.ExKurtosis(rest, nil) < mostExcess) {
		return []float64{stat.Mean(c.means, nil)}
	}
	line := slices.Clone(rest)
	slope, _ := trend(line)
	removeTrend(line, slope)
	ends := []int{0, len(rest)}
	best, least := ends, min(criterion(rest, 0), criterion(line, math.Log(n)))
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
		if next := criterion(rest, penalty*float64(len(ends)-2)); next < least {
			best, least = ends, next
		}
	}
	for i, from := range best[:len(best)-1] {
		levels = append(levels, stat.Mean(c.means[from:best[i+1]], nil))
	}
	return levels
}

// studentTest is the two-sided p-value of the pooled t test. It is NaN if all the values are equal.
func studentTest(x, y []float64) float64 {
	m, n := float64(len(x)), float64(len(y))
	meanX, varianceX := stat.PopMeanVariance(x, nil)
	meanY, varianceY := stat.PopMeanVariance(y, nil)
	t := math.Abs(meanX-meanY) / math.Sqrt((m*varianceX+n*varianceY)/(m+n-2)*(1/m+1/n))
	if math.IsNaN(t) {
		return t
	}
	return 2 * distuv.StudentsT{Sigma: 1, Nu: m + n - 2}.Survival(t)
}
