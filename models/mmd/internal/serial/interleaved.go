package serial

import (
	"math"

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
		rest := make([]float64, rows)
		centredInTurns(series, series, max(cycleOf(series, len(together)-1), 1))
		for lag := 2; lag < len(together); lag++ {
			products := newLagProducts(centredInTurns(rest, series, lag), lag)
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

// cycleOf is the period, up to the longest, of the fixed pattern that Schwarz's criterion prefers. Such a pattern raises no
// false alarm, but would correlate at lags other than its period.
func cycleOf(series []float64, longest int) (best int) {
	n, least, rest := float64(len(series)), math.Inf(1), make([]float64, len(series))
	for period := 1; period <= longest; period++ {
		centredInTurns(rest, series, period)
		if criterion := n*math.Log(floats.Dot(rest, rest)) + float64(period)*math.Log(n); criterion < least {
			best, least = period, criterion
		}
	}
	return best
}

// centredInTurns takes out the mean of each of so many interleaved series, and writes what is left to centred.
func centredInTurns(centred, series []float64, count int) []float64 {
	for first := range count {
		sum, turns := 0.0, 0.0
		for i := first; i < len(series); i += count {
			sum, turns = sum+series[i], turns+1
		}
		for i, mean := first, sum/turns; i < len(series); i += count {
			centred[i] = series[i] - mean
		}
	}
	return centred
}
