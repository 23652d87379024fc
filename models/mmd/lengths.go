package mmd

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/optim"
)

// A length is a parameter to be learned, and the median distance in its columns.
type length struct {
	param  graph.Expr
	median float64
}

// lengthParam is bounded, because the best lengthscale of a column that does not matter is infinite.
func (s samples) lengthParam(slot covariance.Slot, median float64) graph.Expr {
	const reach = 1000
	start := graph.Const(median)
	if slot.Argument == covariance.Lengthscale {
		start = graph.Vector(slices.Repeat([]float64{median}, len(slot.Reads(s.encoding.Columns()))))
	}
	return graph.NewArrayParam(slot.Name, start, graph.Positive, graph.Bounds(median/reach, median*reach))
}

// columnsInUse counts those whose fitted length is short enough to matter.
func (l length) columnsInUse(fit *optim.Result) float64 {
	return fit.Scalar(graph.Sum(l.param.Less(graph.Const(2 * l.median))))
}

// scaled starts every length at a multiple of its median.
func scaled(lengths []length, factor float64) (start []graph.Assignment) {
	for _, l := range lengths {
		start = append(start, l.param.To(graph.Broadcast(graph.Const(factor*l.median), l.param)))
	}
	return start
}

// otherStarts lists finer scales, and kernels that see only one or two columns. At the median, a
// subtle difference in a few columns is lost in the noise of the others, and so is its gradient.
func otherStarts(lengths []length) (starts [][]graph.Assignment) {
	const mostSingles, mostInPairs, ignored = 200, 20, 10
	if len(lengths) == 0 {
		return nil
	}
	starts = append(starts, scaled(lengths, 1.0/3), scaled(lengths, 1.0/10))
	first := lengths[0]
	columns := first.param.Shape().Size()
	for i := 0; i < min(columns, mostSingles) && columns > 2; i++ {
		for j := i; j == i || j < columns && columns <= mostInPairs; j++ {
			values := slices.Repeat([]float64{ignored * first.median}, columns)
			values[i] = first.median / math.Sqrt(2*float64(columns)) // About one column's standard deviation.
			values[j] = values[i]
			starts = append(starts, append(scaled(lengths, 1), first.param.To(graph.Vector(values))))
		}
	}
	return starts
}
