package gp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/vec"
)

func (t task) checkKernel() error {
	if err := covariance.Check(t.Kernel, t.rows.X); err != nil {
		return fmt.Errorf("gp: %w", err)
	}
	for _, slot := range covariance.Slots(t.Kernel) {
		if slot.Type == "energy" {
			return errors.New("gp: the energy kernel is no covariance; brownian and matern12 are its nearest kin")
		}
	}
	return nil
}

func (t task) checkNoise() error {
	if t.Noise.IsZero() {
		return nil
	}
	noise, err := graph.Eval(t.Noise, t.noiseStart...)
	if err != nil {
		return fmt.Errorf("gp: the noise: %w", err)
	}
	if len(noise.Shape) > 0 && (noise.Shape.Rows() != t.rows.given || noise.Shape.Cols() != 1) {
		return fmt.Errorf("gp: the noise has shape %v; it must be one number, or one for each of the %d rows", noise.Shape, t.rows.given)
	}
	for _, row := range t.rows.index {
		if v, where := noise.Data[min(row, len(noise.Data)-1)], ""; !(v >= 0) || math.IsInf(v, 1) {
			if len(noise.Shape) > 0 {
				where = fmt.Sprintf(" in row %d", row+1)
			}
			return fmt.Errorf("gp: the noise is %g%s; it is a variance, so it must be finite and not negative", v, where)
		}
	}
	if t.Likelihood == StudentT && t.isNoiseless() {
		return errors.New("gp: the student_t likelihood needs noise above 0")
	}
	return t.checkRepeats(noise.Data)
}

// checkRepeats refuses rows without noise that agree in x and the basis, and not in y.
func (t task) checkRepeats(noise []float64) error {
	const rounding = 1e-9 // Of y's deviation.
	if !slices.Contains(noise, 0) {
		return nil
	}
	r, size := t.rows, t.trend.size()
	order := slices.DeleteFunc(vec.Sequence(r.count()), func(i int) bool { return noise[min(r.index[i], len(noise)-1)] > 0 })
	compare := func(a, b int) int {
		return cmp.Or(slices.Compare(r.X.Row(a), r.X.Row(b)), slices.Compare(r.Columns.Row(a)[:size], r.Columns.Row(b)[:size]))
	}
	slices.SortStableFunc(order, compare)
	for k := 1; k < len(order); k++ {
		if a, b := order[k-1], order[k]; compare(a, b) == 0 && math.Abs(r.y[a]-r.y[b]) > rounding*math.Sqrt(t.level) {
			return fmt.Errorf("gp: rows %d and %d repeat the same x with different y, %g and %g, which a noise of 0 cannot explain; learn the noise, or average the repeats",
				r.index[a]+1, r.index[b]+1, r.y[a], r.y[b])
		}
	}
	return nil
}

// checkRows refuses to learn from rows that say nothing about the parameters.
func (t task) checkRows() error {
	switch n := t.rows.count(); {
	case n > max(t.trend.size(), 1) || len(t.freeParams()) == 0 || !t.Prior.IsZero():
	case n == 1:
		return errors.New("gp: there is only one row, from which neither the kernel nor the noise can be learned")
	case t.trend.PriorGram.Data == nil:
		return fmt.Errorf("gp: the %d basis functions fit the %d rows exactly, which leaves no row to learn the kernel and the noise from", t.trend.size(), n)
	}
	return nil
}

// isNoiseless holds if some row has no noise.
func (t task) isNoiseless() bool {
	noise, err := graph.Eval(t.Noise, t.noiseStart...)
	return err == nil && slices.Contains(noise.Data, 0)
}
