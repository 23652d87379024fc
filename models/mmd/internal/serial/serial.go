// Package serial reads from the order of two tables' rows how they depend on each other: as a time series, as several
// series that take turns, or in spells such as days. It tells those from sorting, and from drift within a table.
package serial

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/models/mmd/internal/encode"
	"github.com/gradfit/gradfit/models/mmd/internal/relabel"
)

// negligible is a share of a sum of squares that is only rounding.
const negligible = 1e-12

// Dependence is what a test of two tables must allow for.
type Dependence struct {
	Block int // The number of neighbouring rows to relabel together.
	// Spells has the least p-value that each column with spells may have, adjusted for all the columns. It is nil if none has any.
	Spells map[int]float64
	// Doubtful says that a change of level within a table was taken for drift, though a few spells could have made it.
	Doubtful        bool
	Warnings, Notes []string
}

// Find takes the tables' standardised encoding. It lengthens the blocks that the dependence calls for where that costs little power, and
// shortens them where there would be too few to test.
func Find(tables [2]graph.Array, e encode.Encoding) (d Dependence) {
	const margin, ampleBlocks = 4, 10
	const leastSplits = 200 // As from five blocks in each sample, where p can reach 0.008.
	var tests [2]map[lagTest]autocorrelation
	var courses [2][]course
	parallel.Run(parallel.Workers(), len(tables), func(_, i int) { tests[i], courses[i] = autocorrelations(tables[i], e) })
	wanted := blockLength(tests[0], tests[1])
	if wanted == 1 {
		parallel.Run(parallel.Workers(), len(tables), func(_, i int) { tests[i] = interleavings(tables[i], e) })
		wanted = blockLength(tests[0], tests[1])
	}
	m, n, length := tables[0].Shape.Rows(), tables[1].Shape.Rows(), 1
	if wanted > 1 {
		length = min(max(wanted, min(margin*wanted, min(m, n)/ampleBlocks)), min(m, n)/2)
	}
	for length > 1 && relabel.Splits(m/length, n/length) < leastSplits {
		length--
	}
	if length > 1 {
		d.Notes = append(d.Notes, fmt.Sprintf("neighbouring rows depend on each other, so they are taken in blocks of %d rows", length))
	}
	found := newSpells(courses, length)
	switch d.Block, d.Spells, d.Doubtful = length, found.byColumn, found.doubtful; {
	case found.byColumn != nil:
		d.Warnings = append(d.Warnings, fmt.Sprintf("the rows come in about %d and %d spells, such as days, with levels of their own; so few can show only a difference that is far larger than those between them", found.counts[0], found.counts[1]))
	case 2*length < wanted:
		d.Warnings = append(d.Warnings, fmt.Sprintf("the dependence between rows calls for blocks of about %d rows, and the samples are too short for that; p may be too small", wanted))
	case length > 1 && min(m, n)/length <= ampleBlocks:
		d.Warnings = append(d.Warnings, fmt.Sprintf("with %d and %d blocks, a shift of less than about %.1f standard deviations is likely to be missed", m/length, n/length, detectable(m, n, length, wanted)))
	}
	return d
}

// detectable is the shift that a t test of the blocks' means finds four times in five, in deviations of an AR(1)
// series that calls for blocks of the wanted length.
func detectable(m, n, length, wanted int) float64 {
	const level, power = 0.02, 0.8 // The test's other parts take the rest of the usual level.
	ratio := float64(wanted) / blockReach
	r := (math.Sqrt(1+4*ratio*ratio) - 1) / (2 * ratio)
	student := distuv.StudentsT{Sigma: 1, Nu: float64(m/length + n/length - 2)}
	return (student.Quantile(1-level/2) + student.Quantile(power)) * math.Sqrt((1+r)/(1-r)*(1/float64(m)+1/float64(n)))
}

// A lagTest is of the correlation between a probe's rows, or its means over batches of rows, that are lag rows apart. Long
// batches show a weak dependence with a long reach. A column of allColumns stands for every column's first probe together.
type lagTest struct{ column, probe, lag int }

const allColumns = -1

// A block of b rows of an AR(1) series has a correlation with the next of about r/(1-r²)/b. This makes that 1/12.
const blockReach = 12

// blockLength is 1 unless either sample, or the two together, show serial dependence.
func blockLength(first, second map[lagTest]autocorrelation) int {
	const falseAlarms = 0.004 // For each sample and for both, the chance of one from the main test, and from all the others.
	both := map[lagTest]autocorrelation{}
	for test, a := range first {
		if b, ok := second[test]; ok && a != b { // A table and its copy are one piece of evidence.
			both[test] = autocorrelation{(a.r + b.r) / 2, (a.z + b.z) / math.Sqrt2} // Stouffer's method.
		}
	}
	length := 1.0
	for _, tests := range []map[lagTest]autocorrelation{first, second, both} {
		for test, a := range tests {
			chance := falseAlarms
			if test != (lagTest{column: allColumns, lag: 1}) {
				chance /= float64(len(tests))
			}
			if r := min(a.r, 0.99); distuv.UnitNormal.Survival(a.z) < chance {
				length = max(length, float64(test.lag)*max(2, blockReach*r/(1-r*r)))
			}
		}
	}
	return int(math.Ceil(length))
}

// autocorrelations is empty for a table that is too short, or whose order is all explained by sorting. It
// also gives the course of each probe, unless the table is sorted.
func autocorrelations(table graph.Array, e encode.Encoding) (_ map[lagTest]autocorrelation, courses []course) {
	const leastBatches = 12
	runs, rows, tests := sortedRuns(table, e), table.Shape.Rows(), map[lagTest]autocorrelation{}
	if rows < leastBatches || len(runs) > rows {
		return tests, nil
	}
	together := make([]lagProducts, int(math.Log2(float64(rows)/leastBatches))+1)
	for column := range e.Columns() {
		for probe, series := range probes(table, e.Only(column)) {
			if len(runs) == 2 {
				courses = append(courses, newCourse(column, series))
			}
			if !detrend(series, runs) {
				continue
			}
			for level := range together {
				products := newLagProducts(series, 1)
				if products.squares < float64(rows)/2 { // The rows cancel, as in a regular pattern, which raises no false alarm.
					break
				}
				if tests[lagTest{column, probe, 1 << level}] = products.autocorrelation(); probe == 0 {
					together[level].add(products)
				}
				series = halve(series)
			}
		}
	}
	for level, products := range together {
		tests[lagTest{column: allColumns, lag: 1 << level}] = products.autocorrelation()
	}
	return tests, courses
}

// halve overwrites a series with the sums of its pairs.
func halve(series []float64) []float64 {
	for i := range len(series) / 2 {
		series[i] = series[2*i] + series[2*i+1]
	}
	return series[:len(series)/2]
}

// lagProducts are the products of each term of some series with a later one, summed over the series.
type lagProducts struct {
	products []float64
	squares  float64
}

func newLagProducts(series []float64, lag int) lagProducts {
	fitted := float64(2 + lag) // Detrending and centring lower the sum of the products by about this many variances.
	n, squares := float64(len(series)), floats.Dot(series, series)
	products := floats.MulTo(make([]float64, len(series)-lag), series[lag:], series[:len(series)-lag])
	floats.AddConst(fitted*squares/(n*n), products)
	return lagProducts{products, squares}
}

func (l *lagProducts) add(more lagProducts) {
	if l.squares += more.squares; l.products == nil {
		l.products = slices.Clone(more.products)
	} else {
		floats.Add(l.products, more.products)
	}
}

// An autocorrelation has a self-normalised z-score, which holds for heavy tails and for correlated series.
type autocorrelation struct{ r, z float64 }

func (l lagProducts) autocorrelation() autocorrelation {
	sum := floats.Sum(l.products)
	return autocorrelation{sum / l.squares, sum / math.Sqrt(floats.Dot(l.products, l.products))}
}
