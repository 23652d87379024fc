package graph

import (
	"fmt"
	"math"

	"github.com/gradfit/gradfit/internal/vec"
)

const (
	// checkedEntries is how many elements of each parameter CheckGradient tries, evenly spaced.
	checkedEntries = 16
	// gradientTolerance is the relative error allowed, far above that of a central difference.
	gradientTolerance = 1e-5
	// lossRounding is the relative error allowed in the loss itself, a long sum or a factorisation.
	lossRounding = 1e-14
)

// CheckGradient compares the gradient of a loss in its free parameters, at their starts, with
// central differences. The error names the first element that disagrees.
func CheckGradient(loss Expr, with ...Assignment) error {
	var free []Expr
	for _, p := range Params(loss) {
		if !p.Fixed {
			free = append(free, p.Expr)
		}
	}
	program, err := Compile(free, append([]Expr{loss}, Gradient(loss, free...)...)...)
	if err != nil {
		return err
	}
	binding, err := program.Bind(with...)
	if err != nil {
		return err
	}
	point := binding.Start()
	if err := binding.Explain(point); err != nil {
		return err
	}
	var gradient []float64
	for _, part := range binding.outputs()[1:] {
		gradient = append(gradient, part.Data...)
	}
	offset := 0
	for _, p := range free {
		size := len(binding.Value(p).Data)
		for k := 0; k < size; k += (size + checkedEntries - 1) / checkedEntries {
			if difference, ok := binding.difference(point, offset+k, gradient[offset+k]); !ok {
				return fmt.Errorf("graph: the gradient in element %d of %q is %g, but differences give %g",
					k+1, p.node().Name(), gradient[offset+k], difference)
			}
		}
		offset += size
	}
	return nil
}

// difference returns a central difference in point[i], and whether want agrees with it. No one step
// suits all units, so it tries ever shorter ones, and trusts the difference that changed the least.
func (b *Binding) difference(point []float64, i int, want float64) (best float64, ok bool) {
	start := point[i]
	defer func() { point[i] = start }()
	lossAt := func(x float64) float64 {
		if point[i] = x; b.Run(point) != nil {
			return math.NaN()
		}
		return b.Output(0).Scalar()
	}
	previous, leastError := math.NaN(), math.Inf(1)
	for step := 1e-2 * max(math.Abs(start), 1); step > max(1e-14*math.Abs(start), 1e-30); step /= 10 {
		above, below := lossAt(start+step), lossAt(start-step)
		width := (start + step) - (start - step)
		slope := (above - below) / width
		if math.Abs(slope-want) < gradientTolerance*math.Abs(want) {
			return slope, true
		}
		estimatedError := math.Abs(slope-previous) + lossRounding*math.Abs(above)/width
		if vec.Finite(estimatedError) && (math.IsInf(leastError, 1) || estimatedError*math.Abs(best) < leastError*math.Abs(slope)) {
			best, leastError = slope, estimatedError
		}
		previous = slope
	}
	return best, math.Abs(best-want) <= 2*leastError
}
