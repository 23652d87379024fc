package serial

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/mmd/internal/encode"
)

// interleavings tests for several series whose rows take turns, as those of sensors do. Neighbours are then independent.
func interleavings(table graph.Array, e encode.Encoding) map[lagTest]autocorrelation {
	const mostSeries, leastTurns = 32, 8
	const enoughRows, enoughColumns = 1024, 16 // More would cost a good share of a test.
	rows, tests := min(table.Shape.Rows(), enoughRows), map[lagTest]autocorrelation{}
	if rows < 2*leastTurns {
		return tests
	}
	table = graph.Array{Shape: graph.Shape{rows, table.Shape.Cols()}, Data: table.Data[:rows*table.Shape.Cols()]}
	runs, together := sortedRuns(table, e), make([]lagProducts, min(rows/leastTurns, mostSeries)+1)
	for column := 0; column < min(e.Columns(), enoughColumns) && len(runs) <= rows; column++ {
		series := probes(table, e.Only(column))[0]
		if !detrend(series, runs) {
			continue
		}
		series = withoutCycle(series, len(together)-1)
		for lag := 2; lag < len(together); lag++ {
			products := newLagProducts(centredInTurns(series, lag), lag)
			if products.squares > negligible*float64(rows) {
				tests[lagTest{column: column, lag: lag}] = products.autocorrelation()
				together[lag].add(products)
			}
		}
	}
	for lag, products := range together {
		if products.squares > 0 {
			tests[lagTest{column: allColumns, lag: lag}] = products.autocorrelation()
		}
	}
	return tests
}

// withoutCycle takes out the fixed pattern, up to the longest period, that Schwarz's criterion prefers. It raises no
// false alarm, but would correlate at lags other than its period.
func withoutCycle(series []float64, longest int) (best []float64) {
	n, least := float64(len(series)), math.Inf(1)
	for period := 1; period <= longest; period++ {
		rest := centredInTurns(series, period)
		if criterion := n*math.Log(floats.Dot(rest, rest)) + float64(period)*math.Log(n); criterion < least {
			best, least = rest, criterion
		}
	}
	return best
}

// centredInTurns takes out the mean of each of so many interleaved series.
func centredInTurns(series []float64, count int) []float64 {
	centred := slices.Clone(series)
	for first := range count {
		sum, turns := 0.0, 0.0
		for i := first; i < len(series); i += count {
			sum, turns = sum+series[i], turns+1
		}
		for i := first; i < len(series); i += count {
			centred[i] -= sum / turns
		}
	}
	return centred
}
