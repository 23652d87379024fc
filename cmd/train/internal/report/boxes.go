package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"

	"github.com/gradfit/gradfit/internal/vec"
)

// gather lists the x values of the panel's layers of one shape.
func (p *Panel) gather(shape shape) (values series) {
	for _, l := range p.Layers {
		if l.shape == shape {
			values = append(values, l.x...)
		}
	}
	return values
}

func (l *Layer) addBox(x0, x1, y0, y1 float64) {
	l.x = series{append(l.x[0], x0), append(l.x[1], x1)}
	l.y = series{append(l.y[0], y0), append(l.y[1], y1)}
}

// replace turns each layer of a shape into the boxes that fill adds for its values.
func (p *Panel) replace(shape shape, fill func(l *Layer, values []float64)) {
	for i := range p.Layers {
		if l := &p.Layers[i]; l.shape == shape {
			values := l.x[0]
			l.shape, l.x, l.y = boxes, make(series, 2), make(series, 2)
			fill(l, values)
		}
	}
}

func (p *Panel) binHistograms() {
	const fewestBins, mostBins = 8, 50
	all := p.gather(histogram)
	low, high := extent(all...)
	if low == high {
		spread := cmp.Or(math.Abs(low)/100, 0.5)
		low, high = low-spread, high+spread
	}
	p.replace(histogram, func(l *Layer, values []float64) {
		bins := min(max(int(math.Sqrt(float64(len(all[0])))), fewestBins), mostBins)
		width, counts := high/float64(bins)-low/float64(bins), make([]float64, bins)
		for _, v := range values {
			if at := (v - low) / width; vec.Finite(at) {
				counts[min(int(at), bins-1)]++
			}
		}
		for i, count := range counts {
			if count > 0 {
				l.addBox(low+float64(i)*width, low+float64(i+1)*width, 0, count/float64(len(values)))
			}
		}
	})
}

// stackBars gives each of the longest bars a row, and returns the rows' names.
func (p *Panel) stackBars() (names []plot.Tick) {
	const halfHeight, longestName = 0.36, 28
	first := slices.IndexFunc(p.Layers, func(l Layer) bool { return l.shape == bars })
	if first < 0 {
		return nil
	}
	all := p.Layers[first].names
	shown, lengths := make([]int, len(all)), make([]float64, len(all))
	for _, values := range p.gather(bars) {
		for i, v := range values[:min(len(values), len(all))] {
			if shown[i] = i; vec.Finite(v) {
				lengths[i] = max(lengths[i], math.Abs(v))
			}
		}
	}
	if len(all) > MostBars {
		slices.SortStableFunc(shown, func(a, b int) int { return cmp.Compare(lengths[b], lengths[a]) })
		shown = slices.Sorted(slices.Values(shown[:MostBars]))
		p.Title += fmt.Sprintf(" (largest %d of %d)", MostBars, len(all))
	}
	p.replace(bars, func(l *Layer, values []float64) {
		for row, i := range shown {
			if l.addBox(0, math.NaN(), -float64(row)-halfHeight, -float64(row)+halfHeight); i < len(values) {
				l.x[1][row] = values[i]
			}
		}
	})
	for row, i := range shown {
		names = append(names, plot.Tick{Value: -float64(row), Label: caption(all[i], longestName)})
	}
	return names
}
