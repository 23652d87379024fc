package report

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/internal/vec"
)

// PinOutliers keeps a few far points from flattening the curve of a fit that gives them little weight.
// They are drawn in red at the panel's edge, and the legend says how far they reach.
func (p Panel) PinOutliers() Panel {
	var curves, data series
	for _, l := range p.Layers {
		if l.shape == points {
			data = append(data, l.y...)
		} else {
			curves = append(curves, l.y...)
		}
	}
	low, high := extent(append(curves, bulk(data))...)
	if !(low < high) {
		return p
	}
	isFar := func(y float64) bool { return vec.Finite(y) && (y < low-(high-low) || y > high+(high-low)) }
	var farX, farY []float64
	p.Layers = slices.Clone(p.Layers)
	for i, l := range p.Layers {
		if l.shape != points || !l.complete() {
			continue
		}
		var nearX, nearY []float64
		for row, y := range l.y[0] {
			if isFar(y) {
				farX, farY = append(farX, l.x[0][row]), append(farY, y)
			} else {
				nearX, nearY = append(nearX, l.x[0][row]), append(nearY, y)
			}
		}
		p.Layers[i].x, p.Layers[i].y, curves = series{nearX}, series{nearY}, append(curves, nearY)
	}
	if farY == nil {
		return p
	}
	least, greatest := extent(farY)
	label := fmt.Sprintf("%d off the scale, from %.3g to %.3g", len(farY), least, greatest)
	if least == greatest {
		label = fmt.Sprintf("%d off the scale, at %.3g", len(farY), least)
	}
	bottom, top := extent(curves...)
	gap := (top - bottom) / 20
	for i, y := range farY {
		farY[i] = min(max(y, bottom-gap), top+gap)
	}
	p.Layers = append(p.Layers, Marks(farX, farY).Colored(Red).Named(label))
	return p
}

// bulk is the first and the last decile of the values, judged from an even sample.
func bulk(data series) []float64 {
	const sampled = 1000
	var sample []float64
	for _, values := range data {
		for i := 0; i < len(values); i += 1 + len(values)/sampled {
			if vec.Finite(values[i]) {
				sample = append(sample, values[i])
			}
		}
	}
	if slices.Sort(sample); sample == nil {
		return nil
	}
	return []float64{stat.Quantile(0.1, stat.Empirical, sample, nil), stat.Quantile(0.9, stat.Empirical, sample, nil)}
}
