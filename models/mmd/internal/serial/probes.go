package serial

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/mmd/internal/encode"
)

// probes are series that show a column's dependence: for numbers the value, its size, and whether it
// is missing; for categories a random score of each, and whether it is the commonest.
func probes(table graph.Array, column encode.Encoding) [][]float64 {
	first, last := column[0], column[len(column)-1]
	readers := []func(row []float64) float64{first.Clipped, func(row []float64) float64 { return math.Abs(first.Clipped(row)) }}
	if first.Category {
		readers[0] = func(row []float64) float64 {
			return float64(rand.NewPCG(math.Float64bits(row[first.Column]), 0).Uint64())
		}
	} else if last.Missing {
		readers = append(readers, last.Of)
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
		removeMean(series[from:runs[i+1]])
	}
	before := floats.Dot(series, series)
	at, stepGain := changePoint(series, 1)
	if slope, lineGain := trend(series); lineGain >= stepGain {
		removeTrend(series, slope)
	} else {
		removeMean(series[:at])
		removeMean(series[at:])
	}
	after := floats.Dot(series, series)
	floats.Scale(math.Sqrt(float64(len(series))/after), series)
	return after > negligible*before
}

func removeMean(series []float64) {
	floats.AddConst(-series[0], series) // This leaves exact zeros for a constant.
	floats.AddConst(-stat.Mean(series, nil), series)
}

// trend is a series' least squares slope, and the fall in its squares that this brings.
func trend(series []float64) (slope, gain float64) {
	n, moment := float64(len(series)), 0.0
	for i, v := range series {
		moment += v * (float64(i) - (n-1)/2)
	}
	slope = moment / (n * (n*n - 1) / 12)
	return slope, slope * moment
}

func removeTrend(series []float64, slope float64) {
	for i := range series {
		series[i] -= slope * (float64(i) - float64(len(series)-1)/2)
	}
}

// changePoint is the CUSUM estimate of where a centred series steps, at least margin terms from each end, and the fall in its squares.
func changePoint(series []float64, margin int) (at int, gain float64) {
	n, sum := len(series), 0.0
	for i, v := range series {
		if g := sum * sum * float64(n) / (float64(i) * float64(n-i)); g > gain && min(i, n-i) >= margin {
			at, gain = i, g
		}
		sum += v
	}
	return at, gain
}
