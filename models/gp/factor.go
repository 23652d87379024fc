package gp

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
)

// A Factor is the levels of a column of text, in order. It turns labels into columns of x.
type Factor []string

// NewFactor sorts the distinct labels.
func NewFactor(labels []string) Factor { return slices.Compact(slices.Sorted(slices.Values(labels))) }

// Codes gives the column that a kernel.Group reads. Each new label gets a code of its own, so a
// prediction for it is that of the population.
func (f Factor) Codes(labels []string) graph.Expr {
	codes, unknown := make([]float64, len(labels)), map[string]int{}
	for i, label := range labels {
		code, known := slices.BinarySearch(f, label)
		if !known {
			if _, seen := unknown[label]; !seen {
				unknown[label] = len(f) + len(unknown)
			}
			code = unknown[label]
		}
		codes[i] = float64(code)
	}
	return graph.Vector(codes)
}

// Indicators gives a column for each level after the first, to join the basis as [Model.Covariates].
// They are NaN for a new label, which has no coefficient.
func (f Factor) Indicators(labels []string) (columns []graph.Expr) {
	codes := f.Codes(labels)
	for level := 1; level < len(f); level++ {
		columns = append(columns, graph.Where(codes.Less(graph.Const(float64(len(f)))), codes.Equal(graph.Const(float64(level))), graph.Const(math.NaN())))
	}
	return columns
}
