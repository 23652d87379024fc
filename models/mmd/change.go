package mmd

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/models/mmd/internal/encode"
)

// Change says how far one column moved. Each pair has the first sample's figure, and then the second's.
type Change struct {
	// Effect is, for numbers, the Wasserstein distance in standard deviations within a sample: a shift of
	// ten deviations gives 10. For categories it is the total variation distance: the share of rows that would
	// have to change category. It is at least the change in the share that is missing.
	Effect   float64
	Mean, SD [2]float64 // NaN for categories.
	Missing  [2]float64 // The share of rows with no value.

	Categories []Category // The ten whose shares changed most. It is nil for numbers.
	Unseen     float64    // The share of the second sample's rows whose category the first lacks.
}

// Category is a label, and the share of each sample's rows that has it.
type Category struct {
	Label  string // Empty for a missing value.
	Shares [2]float64
}

// changes describes each column, untested. Labels has the text of the codes, where there is any.
func (s samples) changes(labels [][]string) []Column {
	columns, nan := make([]Column, s.standard.Columns()), math.NaN()
	parallel.Run(parallel.Workers(), len(columns), func(_, j int) {
		c := Column{Score: nan, PValue: nan, Mean: [2]float64{nan, nan}, SD: [2]float64{nan, nan}}
		switch {
		case !s.standard.Only(j)[0].Category:
			c.ofNumbers(s, j)
		case labels != nil && labels[j] != nil:
			c.ofCategories(s, j, func(code float64) string { return labels[j][int(code)] })
		default:
			c.ofCategories(s, j, func(code float64) string { return strconv.FormatFloat(code, 'f', -1, 64) })
		}
		c.Effect = max(c.Effect, math.Abs(c.Missing[1]-c.Missing[0]))
		columns[j] = c
	})
	return columns
}

func (c *Change) ofNumbers(s samples, column int) {
	var values [2][]float64
	var trimmedSD [2]float64
	for i, table := range s.tables {
		var missing int
		values[i], missing = encode.Numbers(column, table)
		if c.Missing[i] = float64(missing) / float64(table.Shape.Rows()); values[i] == nil {
			continue
		}
		c.Mean[i], c.SD[i] = stat.MeanStdDev(values[i], nil)
		_, trimmedSD[i] = encode.TrimmedMoments(values[i])
		low, high := encode.Fences(values[i])
		for j, v := range values[i] { // Or one gross outlier would be the whole distance.
			values[i][j] = max(low, min(v, high))
		}
		slices.Sort(values[i])
	}
	if values[0] != nil && values[1] != nil {
		// Two constants have no spread within them, so theirs is that of the pooled rows.
		spread := cmp.Or(math.Hypot(trimmedSD[0], trimmedSD[1])/math.Sqrt2, s.standard.Only(column)[0].Scale, 1)
		c.Effect = wasserstein(values[0], values[1]) / spread
	}
}

// wasserstein is the mean absolute difference between the quantiles of two sorted samples.
func wasserstein(a, b []float64) (distance float64) {
	m, n := len(a), len(b)
	for i, j, done := 0, 0, 0; i < m && j < n; { // Probability is counted in steps of 1/(m·n).
		next := min((i+1)*n, (j+1)*m)
		distance += math.Abs(a[i]-b[j]) * (float64(next-done) / float64(m*n))
		i, j, done = next/n, next/m, next
	}
	return distance
}

func (c *Change) ofCategories(s samples, column int, label func(code float64) string) {
	// Rarer categories count as one in the effect, since their shares differ widely by chance.
	const listed, leastRows = 10, 10
	first, second := encode.CountCategories(column, s.tables[0]), encode.CountCategories(column, s.tables[1])
	rare := 0.0
	for _, code := range slices.Sorted(maps.Keys(encode.CountCategories(column, s.tables[:]...))) {
		shares := [2]float64{float64(first[code]) / float64(s.tables[0].Shape.Rows()), float64(second[code]) / float64(s.tables[1].Shape.Rows())}
		c.Categories = append(c.Categories, Category{label(code), shares})
		if first[code]+second[code] < leastRows && len(first)+len(second) > 2*listed {
			rare += shares[1] - shares[0]
		} else {
			c.Effect += math.Abs(shares[1]-shares[0]) / 2
		}
		if label(code) == "" {
			c.Missing = shares
		} else if first[code] == 0 {
			c.Unseen += shares[1]
		}
	}
	c.Effect += math.Abs(rare) / 2
	slices.SortStableFunc(c.Categories, func(a, b Category) int {
		return cmp.Compare(math.Abs(b.Shares[1]-b.Shares[0]), math.Abs(a.Shares[1]-a.Shares[0]))
	})
	c.Categories = slices.Clone(c.Categories[:min(listed, len(c.Categories))])
}
