package report

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gradfit/gradfit/internal/vec"
)

// viridis is a colour scale that is even in lightness, from low to high.
var viridis = []color.NRGBA{
	{0x44, 0x01, 0x54, 0xff}, {0x48, 0x28, 0x78, 0xff}, {0x3e, 0x49, 0x89, 0xff}, {0x31, 0x68, 0x8e, 0xff}, {0x26, 0x82, 0x8e, 0xff},
	{0x1f, 0x9e, 0x89, 0xff}, {0x35, 0xb7, 0x79, 0xff}, {0x6e, 0xce, 0x58, 0xff}, {0xb5, 0xde, 0x2b, 0xff}, {0xfd, 0xe7, 0x25, 0xff},
}

// Map shades an even grid by its values, in bands of round width that the legend names. values has an entry
// for each pair of an x and a y, with y changing fastest. Both must rise, and have at least two entries.
func Map(x, y, values []float64) (layers []Layer) {
	low, high := extent(values)
	if low > high || len(x) < 2 || len(y) < 2 || len(values) != len(x)*len(y) {
		return nil
	}
	width := roundUp(max(high-low, 1e-6*max(-low, high), 1e-300) / float64(len(viridis)-1))
	first := math.Floor(low / width)
	bandOf := func(v float64) float64 { return math.Floor(v/width) - first }
	count := int(bandOf(high)) + 1
	for band := range count {
		shade := viridis[band*(len(viridis)-1)/max(count-1, 1)]
		layers = append(layers, Layer{
			shape: boxes, x: make(series, 2), y: make(series, 2), paint: func(p pen) { p.shade(shade) },
			label: Number((first+float64(band))*width) + "+",
		})
	}
	halfX, halfY := (x[1]-x[0])/2, (y[1]-y[0])/2
	for i := range x {
		strip := values[i*len(y):][:len(y)]
		for from, to := 0, 1; from < len(y); from, to = to, to+1 { // A run of cells in one band is one box.
			band := bandOf(strip[from])
			for to < len(y) && bandOf(strip[to]) == band {
				to++
			}
			if vec.Finite(band) {
				layers[int(band)].addBox(x[i]-halfX, x[i]+halfX, y[from]-halfY, y[to-1]+halfY)
			}
		}
	}
	return layers
}

// roundUp gives the next number that is 1, 2, 2.5 or 5 times a power of ten.
func roundUp(v float64) float64 {
	power, factors := math.Pow(10, math.Floor(math.Log10(v))), []float64{1, 2, 2.5, 5, 10}
	i, _ := slices.BinarySearch(factors, v/power)
	return power * factors[min(i, len(factors)-1)]
}

// shade fills the layer's boxes as one path. Its thin outline hides the seams between them.
func (p pen) shade(c color.NRGBA) {
	var shapes [][]vg.Point
	for i := range p.layer.x[0] {
		a, b := p.at(p.layer.x[0][i], p.layer.y[0][i]), p.at(p.layer.x[1][i], p.layer.y[1][i])
		shapes = append(shapes, []vg.Point{a, {X: a.X, Y: b.Y}, b, {X: b.X, Y: a.Y}, a})
	}
	if path := outline(shapes...); len(path) > 0 {
		p.area.SetLineStyle(draw.LineStyle{Color: c, Width: 0.6})
		p.area.Fill(path)
		p.area.Stroke(path)
	}
}
