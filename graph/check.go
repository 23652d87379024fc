package graph

import (
	"fmt"
	"math"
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
// central differences. The error names the first element that disagrees at every step size.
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
					k+1, p.n.Name(), gradient[offset+k], difference)
			}
		}
		offset += size
	}
	return nil
}

// difference returns the central difference in point[i] that comes nearest to want, and whether it
// is near enough. No one step suits all units, so it tries a ladder of them, down to where rounding
// in the loss hides the slope.
func (b *Binding) difference(point []float64, i int, want float64) (nearest float64, ok bool) {
	start := point[i]
	defer func() { point[i] = start }()
	lossAt := func(x float64) float64 {
		if point[i] = x; b.Run(point) != nil {
			return math.NaN()
		}
		return b.Output(0).Scalar()
	}
	nearest = math.NaN()
	step := 1e-2 * max(math.Abs(start), 1)
	for smallest := 1e-14 * min(math.Abs(start), 1); step > max(smallest, 1e-30); step /= 10 {
		above, below := lossAt(start+step), lossAt(start-step)
		width := (start + step) - (start - step)
		slope, noise := (above-below)/width, lossRounding*math.Abs(above)/width
		if !finite(slope) {
			continue
		}
		blurred := noise > 1e-2*max(math.Abs(want), math.Abs(slope))
		if blurred && !math.IsNaN(nearest) && want != 0 {
			break
		}
		if math.Abs(slope-want) <= gradientTolerance*math.Abs(want)+noise {
			return slope, true
		}
		if blurred {
			break
		}
		if math.IsNaN(nearest) || math.Abs(slope-want) < math.Abs(nearest-want) {
			nearest = slope
		}
	}
	return nearest, math.IsNaN(nearest)
}
