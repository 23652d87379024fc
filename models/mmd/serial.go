package mmd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
)

// inBlocks cuts each sample into blocks of neighbouring rows. A length of zero is for the rows'
// serial dependence to decide, and then the notes say what it decided.
func (s samples) inBlocks(length int) (d dependence, err error) {
	m, n := len(s.x), len(s.y)
	if length > min(m, n)/2 {
		return d, fmt.Errorf("mmd: blocks of %d rows leave fewer than two blocks in a sample of %d rows", length, min(m, n))
	}
	if length == 0 {
		length, d.notes = s.chooseBlock()
	}
	if length <= 1 {
		return d, nil
	}
	d.block, d.cluster = length, make([]int, m+n)
	for i := range m {
		d.cluster[i] = i * (m / length) / m
	}
	for i := range n {
		d.cluster[m+i] = m/length + i*(n/length)/n
	}
	return d, nil
}

// chooseBlock lengthens the blocks that the dependence calls for where that costs little power, and
// shortens them where there would be too few to test.
func (s samples) chooseBlock() (length int, notes []string) {
	const margin, ampleBlocks = 4, 10
	const leastSplits = 200 // As from five blocks in each sample, where p can reach 0.008.
	wanted := blockLength(autocorrelations(s.tables[0], s.standard), autocorrelations(s.tables[1], s.standard))
	if wanted == 1 {
		wanted = blockLength(interleavings(s.tables[0], s.standard), interleavings(s.tables[1], s.standard))
	}
	if wanted == 1 {
		return 1, nil
	}
	m, n := len(s.x), len(s.y)
	length = min(max(wanted, min(margin*wanted, min(m, n)/ampleBlocks)), min(m, n)/2)
	for length > 1 && splits(m/length, n/length) < leastSplits {
		length--
	}
	if length > 1 {
		notes = append(notes, fmt.Sprintf("neighbouring rows depend on each other, so they are taken in blocks of %d rows", length))
	}
	if 2*length < wanted {
		notes = append(notes, fmt.Sprintf("the dependence between rows calls for blocks of about %d rows, and the samples are too short for that; p may be too small", wanted))
	}
	return length, notes
}

// A lagTest is of the correlation between a probe's rows, or its means over batches of rows, that are lag rows apart. Long
// batches show a weak dependence with a long reach. A column of allColumns stands for every column's first probe together.
type lagTest struct{ column, probe, lag int }

const allColumns = -1

// blockLength is 1 unless either sample, or the two together, show serial dependence.
func blockLength(first, second map[lagTest]autocorrelation) int {
	const (
		falseAlarms = 0.004 // For each sample and for both, the chance of one from the main test, and from all the others.
		// A block of b rows of an AR(1) series has a correlation with the next of about r/(1-r²)/b. This makes that 1/12.
		reach = 12
	)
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
				length = max(length, float64(test.lag)*max(2, reach*r/(1-r*r)))
			}
		}
	}
	return int(math.Ceil(length))
}

// autocorrelations is empty for a table that is too short, or whose order is all explained by sorting.
func autocorrelations(table graph.Array, e encoding) map[lagTest]autocorrelation {
	const leastBatches = 12
	runs, rows, tests := sortedRuns(table, e), table.Shape.Rows(), map[lagTest]autocorrelation{}
	if rows < leastBatches || len(runs) > rows {
		return tests
	}
	together := make([]lagProducts, int(math.Log2(float64(rows)/leastBatches))+1)
	for column := range e.columns() {
		for probe, series := range probes(table, e.only(column)) {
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
	return tests
}

// probes are series that show a column's dependence: for numbers the value, its size, and whether it
// is missing; for categories a random score of each, and whether it is the commonest.
func probes(table graph.Array, column encoding) [][]float64 {
	first, last := column[0], column[len(column)-1]
	readers := []func(row []float64) float64{first.clipped, func(row []float64) float64 { return math.Abs(first.clipped(row)) }}
	if first.Category {
		readers[0] = func(row []float64) float64 {
			return float64(rand.NewPCG(math.Float64bits(row[first.Column]), 0).Uint64())
		}
	} else if last.Missing {
		readers = append(readers, last.of)
	}
	series := make([][]float64, len(readers))
	for i, read := range readers {
		series[i] = make([]float64, table.Shape.Rows())
		for row := range series[i] {
			series[i][row] = read(table.Row(row))
		}
	}
	return series
}

// detrend centres a series within each run, takes out a line or one step, whichever fits better, and scales
// what is left, if anything is. A change within one sample is drift, and blocks long enough to absorb it would hide it.
func detrend(series []float64, runs []int) (varies bool) {
	for i, from := range runs[:len(runs)-1] {
		run := series[from:runs[i+1]]
		floats.AddConst(-run[0], run)
		floats.AddConst(-stat.Mean(run, nil), run)
	}
	n, before := float64(len(series)), floats.Dot(series, series)
	var sum, moment, stepSum, stepGain, stepAt float64
	for i, v := range series {
		at := float64(i)
		if gain := sum * sum * n / (at * (n - at)); gain > stepGain { // The CUSUM estimate of a change point.
			stepSum, stepGain, stepAt = sum, gain, at
		}
		sum, moment = sum+v, moment+v*(at-(n-1)/2)
	}
	slope := moment / (n * (n*n - 1) / 12)
	for i := range series {
		switch at := float64(i); {
		case slope*moment >= stepGain:
			series[i] -= slope * (at - (n-1)/2)
		case at < stepAt:
			series[i] -= stepSum / stepAt
		default:
			series[i] += stepSum / (n - stepAt)
		}
	}
	after := floats.Dot(series, series)
	floats.Scale(math.Sqrt(n/after), series)
	return after > tieTolerance*before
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
