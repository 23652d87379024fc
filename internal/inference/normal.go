// Package inference has the numerics of standard errors and intervals: covariances that allow for
// bounds, constraints and redundancy, the delta method, sandwich estimates and the ends of profiles.
package inference

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Normal is the normal approximation to the error in some parameters, whose entries lie end to end.
type Normal struct {
	// Units has a size for each entry, or 0 for one that a bound holds. The vectors below are in those units.
	Units []float64 `json:"units"`
	// Factor has the columns of a covariance factor: their outer products add up to the covariance.
	Factor [][]float64 `json:"spreads"`
	// Null spans the null space, along which the loss does not change.
	Null [][]float64 `json:"flat"`
	// Blocks has more of both, if the parameters have many levels.
	Blocks *Blocks `json:"blocks,omitempty"`
}

// Blocks holds the columns that are 0 outside one level. Each vector packs one for every level.
type Blocks struct {
	Layout
	Factor [][]float64 `json:"factor"`
	Null   [][]float64 `json:"null"`
}

// nullShare is how much of a quantity may lie in the null space by rounding alone.
const nullShare = 1e-5

// columns lists the factor's columns and the null vectors, the packed ones last.
func (n *Normal) columns() (factor, null [][]float64) {
	if n.Blocks == nil {
		return n.Factor, n.Null
	}
	return slices.Concat(n.Factor, n.Blocks.Factor), slices.Concat(n.Null, n.Blocks.Null)
}

// Check guards against a value that was loaded from an edited file.
func Check(n *Normal, entries int) error {
	factor, null := n.columns()
	misfit := func(v []float64) bool { return len(v) != entries }
	if misfit(n.Units) || slices.ContainsFunc(factor, misfit) || slices.ContainsFunc(null, misfit) || n.Blocks != nil && !n.Blocks.fits(entries) {
		return errors.New("the uncertainty does not match its parameters")
	}
	return nil
}

// Rank is the number of directions that the data determine.
func Rank(n *Normal) int {
	if n.Blocks == nil {
		return len(n.Factor)
	}
	return len(n.Factor) + n.Blocks.count(n.Blocks.Factor)
}

// Nullity is the number of directions that they do not.
func Nullity(n *Normal) int {
	if n.Blocks == nil {
		return len(n.Null)
	}
	return len(n.Null) + n.Blocks.count(n.Blocks.Null)
}

// count is the number of columns in some packed vectors.
func (b *Blocks) count(vectors [][]float64) (count int) {
	for _, packed := range vectors {
		for level := range b.Levels {
			if b.dot(packed, packed, level) > 0 {
				count++
			}
		}
	}
	return count
}

// Scale multiplies the covariance by a number.
func Scale(n *Normal, by float64) {
	factor, _ := n.columns()
	for _, column := range factor {
		floats.Scale(math.Sqrt(by), column)
	}
}

// Undetermine leaves no direction with a variance, as when nothing tells the size of the noise.
func Undetermine(n *Normal) {
	factor, _ := n.columns()
	for _, column := range factor {
		floats.Scale(1/floats.Norm(column, math.Inf(1)), column)
	}
	n.Factor, n.Null = nil, append(n.Null, n.Factor...)
	if b := n.Blocks; b != nil {
		b.Factor, b.Null = nil, append(b.Null, b.Factor...)
	}
}

// StdErrors gives each entry's standard error, or NaN if a bound holds it or the data do not determine it.
func StdErrors(n *Normal) []float64 {
	factor, null := n.columns()
	stdErrors := make([]float64, len(n.Units))
	for i, unit := range n.Units {
		variance := 0.0
		for _, column := range factor {
			variance += column[i] * column[i]
		}
		stdErrors[i] = unit * math.Sqrt(variance)
		if unit == 0 || slices.ContainsFunc(null, func(v []float64) bool { return math.Abs(v[i]) > nullShare }) {
			stdErrors[i] = math.NaN()
		}
	}
	return stdErrors
}

// Columns gives the covariance factor in the parameters' own units, with each level's columns unpacked.
func Columns(n *Normal) (columns [][]float64) {
	for _, column := range n.Factor {
		columns = append(columns, floats.MulTo(make([]float64, len(column)), column, n.Units))
	}
	for k := 0; n.Blocks != nil && k < len(n.Blocks.Factor); k++ {
		for level := range n.Blocks.Levels {
			column := make([]float64, len(n.Units))
			for _, offset := range n.Blocks.Offsets {
				column[offset+level] = n.Blocks.Factor[k][offset+level] * n.Units[offset+level]
			}
			if floats.Norm(column, 1) > 0 {
				columns = append(columns, column)
			}
		}
	}
	return columns
}

// Covariance is that of the entries. Those without a standard error have rows of NaN.
func Covariance(n *Normal) *mat.SymDense {
	size := len(n.Units)
	covariance := mat.NewSymDense(size, nil)
	for _, column := range Columns(n) {
		covariance.SymRankOne(covariance, 1, mat.NewVecDense(size, column))
	}
	for i, stdError := range StdErrors(n) {
		for j := 0; j < size && math.IsNaN(stdError); j++ {
			covariance.SetSym(i, j, stdError)
		}
	}
	return covariance
}

// times multiplies a gradient by the covariance, and overwrites it.
func times(n *Normal, gradient []float64) []float64 {
	for i, unit := range n.Units {
		if gradient[i] *= unit; unit == 0 { // On a bound the slope may be infinite.
			gradient[i] = 0
		}
	}
	product := make([]float64, len(gradient))
	for _, column := range n.Factor {
		floats.AddScaled(product, floats.Dot(column, gradient), column)
	}
	if n.Blocks != nil {
		n.Blocks.addProduct(product, 1, gradient)
	}
	floats.Mul(product, n.Units)
	return product
}

// combine gives Σ weights[k]·vectors[k].
func combine(vectors [][]float64, weights []float64) []float64 {
	sum := make([]float64, len(vectors[0]))
	for k, weight := range weights {
		if weight != 0 {
			floats.AddScaled(sum, weight, vectors[k])
		}
	}
	return sum
}

// eigen gives the eigenvalues of a symmetric matrix, and its eigenvectors.
func eigen(a *mat.SymDense) (values []float64, vectors [][]float64, ok bool) {
	n := a.SymmetricDim()
	if sum := floats.Sum(a.RawSymmetric().Data); math.IsNaN(sum - sum) {
		return nil, nil, false
	} else if n == 1 {
		return []float64{sum}, [][]float64{{1}}, true
	}
	var e mat.EigenSym
	if !e.Factorize(a, true) {
		return nil, nil, false
	}
	for k := range n {
		vectors = append(vectors, mat.Col(nil, k, e.RawQ()))
	}
	return e.RawValues(), vectors, true
}
