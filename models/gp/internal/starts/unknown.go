// Package starts proposes values for the hyperparameters of a Gaussian process: first over ranges that come from
// the data, and then in the neighbourhood of an optimum.
package starts

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/vec"
)

// An Unknown is a positive parameter whose start comes from the data.
type Unknown struct {
	Param    graph.Expr
	Spans    []Span // For each entry.
	IsVector bool
	Argument covariance.Argument // Empty for the noise.
	Family   string              // The type of its kernel.
	Term     int                 // Which term of the sum holds that; -1 for the noise.
}

// Unknowns are those of one model.
type Unknowns []Unknown

// Index is -1 for a parameter that is no unknown.
func (us Unknowns) Index(param graph.Expr) int {
	return slices.IndexFunc(us, func(u Unknown) bool { return u.Param == param })
}

// ShapedTerms counts the terms that have more to learn than a variance, which adds no optima to speak of. It is at least 1.
func (us Unknowns) ShapedTerms() int {
	var terms []int
	for _, u := range us {
		if !u.IsVariance() {
			vec.IndexOrAdd(&terms, u.Term)
		}
	}
	return max(len(terms), 1)
}

// IsNoise holds for the noise, or a parameter that adds to it.
func (u Unknown) IsNoise() bool { return u.Argument == "" }

// IsVariance holds for the noise too.
func (u Unknown) IsVariance() bool { return u.IsNoise() || u.Argument == covariance.Variance }

// A Span is where to look for a positive number: evenly in its logarithm, or among some choices.
type Span struct {
	Low, High float64
	Choices   []float64
}

// at maps the interval from 0 to 1 onto the span. Earlier choices get more of it, about the middle.
func (s Span) at(u float64) float64 {
	if s.Choices != nil {
		return s.Choices[min(int((2*u-1)*(2*u-1)*float64(len(s.Choices))), len(s.Choices)-1)]
	}
	return s.Low * math.Pow(s.High/s.Low, u)
}

// Union covers all the spans.
func Union(spans []Span) Span {
	all := spans[0]
	for _, s := range spans[1:] {
		all = Span{min(all.Low, s.Low), max(all.High, s.High), slices.Concat(all.Choices, s.Choices)}
	}
	return all
}
