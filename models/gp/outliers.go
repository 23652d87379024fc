package gp

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/optim"
)

// mostCheckedRows limits the leave-one-out errors that nobody asked for. More would take a large share of the run.
const mostCheckedRows = 200_000

// misses are the sizes of the leave-one-out errors, in their own deviations, on the rows that have one.
type misses struct {
	rows  []int
	sizes []float64
}

func (p *Posterior) misses() (m misses, _ error) {
	loo, err := p.LeaveOneOut()
	if err != nil {
		return m, err
	}
	for i, row := range p.rows.index {
		if size := math.Abs(p.rows.y[i]-loo.Mean[row]) / math.Sqrt(loo.Variance[row]); !math.IsNaN(size) {
			m.rows, m.sizes = append(m.rows, row), append(m.sizes, size)
		}
	}
	return m, nil
}

// Outliers lists the rows, counting from 0 and worst first, whose leave-one-out errors normal noise would not give: it
// gives any in about one data set in a thousand. Outliers inflate the fitted noise, so the errors are set against their median.
// It finds none under another likelihood or without noise.
func (p *Posterior) Outliers() ([]int, error) {
	const (
		falseAlarms = 1e-3
		leastError  = 3.0    // In the model's own deviations. A smaller one does no harm.
		normalMAD   = 0.6745 // The median size of a standard normal.
		efficiency  = 0.37   // Of the median as an estimate of the deviation, which sets its degrees of freedom.
	)
	if p.Likelihood != Gaussian || p.Noise == 0 {
		return nil, nil
	}
	found, err := p.misses()
	if err != nil {
		return nil, err
	}
	rows, sizes := found.rows, found.sizes
	n, order := float64(len(sizes)), array.Ranking(sizes)
	if n == 0 {
		return nil, nil
	}
	limit := sizes[order[len(order)/2]] / normalMAD * -distuv.StudentsT{Sigma: 1, Nu: efficiency * n}.Quantile(falseAlarms/2/n)
	order = slices.DeleteFunc(order, func(i int) bool { return sizes[i] <= max(limit, leastError) })
	slices.Reverse(order)
	return vec.Take(rows, order), nil
}

func (p *Posterior) warnOfOutliers(position func(row int) string) error {
	const mostNamed = 5
	if p.Fit.Status != optim.Converged || p.rows.count() > mostCheckedRows {
		return nil
	}
	outliers, err := p.Outliers()
	if len(outliers) == 0 {
		return err
	}
	if position == nil {
		position = func(row int) string { return fmt.Sprint("row ", row+1) }
	}
	var worst []string
	for _, row := range outliers[:min(len(outliers), mostNamed)] {
		worst = append(worst, position(row))
	}
	p.warn("the other rows predict %s far worse than normal noise allows, above all %s; %s", suggest.Count(len(outliers), "row"), strings.Join(worst, ", "), remedy(p.rows.y))
	return nil
}

// remedy names the likelihood that suits y, if normal noise does not.
func remedy(y []float64) string {
	switch {
	case slices.ContainsFunc(y, func(v float64) bool { return v < 0 || v != math.Floor(v) }):
		return "outliers can spoil the whole fit, and the student_t likelihood resists them"
	case slices.Max(y) <= 1:
		return "y is 0 or 1, which the bernoulli likelihood suits"
	}
	return "try the poisson likelihood if y counts something, or student_t to resist outliers"
}
