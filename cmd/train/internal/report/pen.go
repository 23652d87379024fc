package report

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/gradfit/gradfit/internal/vec"
)

// A pen draws one layer in a panel's data area.
type pen struct {
	area  draw.Canvas
	layer Layer
	x, y  scale
}

func (p *pen) at(x, y float64) vg.Point {
	return vg.Point{X: p.area.X(p.x.unit(x)), Y: p.area.Y(p.y.unit(y))}
}

func visible(at vg.Point) bool { return vec.Finite(float64(at.X + at.Y)) }

func (p pen) draw() {
	if p.layer.paint != nil {
		p.layer.paint(p)
		return
	}
	x, y := p.layer.x, p.layer.y
	switch p.layer.shape {
	case points:
		p.scatter(x[0], y[0])
	case marks:
		p.marks(x[0], y[0])
	case line:
		p.stroke(outline(p.trace(x[0], y[0])...), 1.8)
	case band:
		lower, upper := slices.Concat(p.trace(x[0], y[0])...), slices.Concat(p.trace(x[0], y[1])...)
		slices.Reverse(lower)
		p.fill(outline(append(upper, lower...)), 0.2)
	case errorBars:
		p.stroke(outline(p.segments(x[0], y[1], x[0], y[2])...), 1.3)
		p.marks(x[0], y[0])
	case segments:
		p.stroke(outline(p.segments(x[0], y[0], x[1], y[1])...), 1.3)
	case rules:
		p.rules()
	default:
		p.boxes()
	}
}

// drawKey draws a sample of the layer for the legend.
func (l Layer) drawKey(c draw.Canvas) {
	middle, ends := []float64{0.5}, []float64{0, 1}
	switch l.shape {
	case points, marks, errorBars:
		l.x, l.y = series{middle}, series{middle, {0}, {1}}
	case band:
		l.x, l.y = series{ends}, series{{0, 0}, {1, 1}}
	case boxes:
		l.x, l.y = series{{0}, {1}}, series{{0}, {1}}
	default:
		l.shape, l.x, l.y = line, series{ends}, series{{0.5, 0.5}}
	}
	pen{c, l, scale{high: 1}, scale{high: 1}}.draw()
}

func (p *pen) setColor(opacity float64) {
	c := softInk
	if p.layer.color >= 0 {
		c = palette[int(p.layer.color)%len(palette)]
	}
	if p.layer.faint {
		opacity /= 2
	}
	c.A = uint8(opacity * math.MaxUint8)
	p.area.SetColor(c)
}

func (p *pen) stroke(path vg.Path, width vg.Length) {
	var dashes []vg.Length
	if p.layer.dashed {
		dashes = []vg.Length{5, 5}
	}
	if p.layer.faint {
		width /= 2
	}
	p.paint(path, width, dashes, 1)
}

func (p *pen) paint(path vg.Path, width vg.Length, dashes []vg.Length, opacity float64) {
	if len(path) > 0 {
		p.area.SetLineStyle(draw.LineStyle{Width: width, Dashes: dashes})
		p.setColor(opacity)
		p.area.Stroke(path)
	}
}

func (p *pen) fill(path vg.Path, opacity float64) {
	if len(path) > 0 {
		p.setColor(opacity)
		p.area.Fill(path)
	}
}

// outline joins each piece's points, to a tenth of a pixel. A piece of one point is a dot.
func outline(pieces ...[]vg.Point) (path vg.Path) {
	round := func(at vg.Point) vg.Point {
		return vg.Point{X: vg.Length(math.Round(float64(at.X)*10) / 10), Y: vg.Length(math.Round(float64(at.Y)*10) / 10)}
	}
	for _, piece := range pieces {
		for i, at := range piece {
			if i == 0 {
				path.Move(round(at))
			} else {
				path.Line(round(at))
			}
		}
		if len(piece) == 1 {
			path.Close()
		}
	}
	return path
}

func (p *pen) marks(x, y []float64) {
	const few = 60
	dots := p.segments(x, y, x, y)
	for i := range dots {
		dots[i] = dots[i][:1]
	}
	size := vg.Length(8)
	if len(dots) > few {
		size /= 2
	}
	p.paint(outline(dots...), size, nil, 1)
}

func (p *pen) segments(x0, y0, x1, y1 []float64) [][]vg.Point {
	return distinct(len(x0), func(i int) (from, to vg.Point) { return p.at(x0[i], y0[i]), p.at(x1[i], y1[i]) })
}

func (p *pen) rules() {
	values := slices.Concat(p.layer.x, p.layer.y)[0]
	p.stroke(outline(distinct(len(values), func(i int) (from, to vg.Point) {
		from, to = p.area.Min, p.area.Max
		if at := p.at(values[i], values[i]); len(p.layer.x) > 0 {
			from.X, to.X = at.X, at.X
		} else {
			from.Y, to.Y = at.Y, at.Y
		}
		return from, to
	})...), 1.4)
}

func (p *pen) boxes() {
	var shapes [][]vg.Point
	x, y := p.layer.x, p.layer.y
	for i := range x[0] {
		if a, b := p.at(x[0][i], y[0][i]), p.at(x[1][i], y[1][i]); visible(a) && visible(b) {
			shapes = append(shapes, []vg.Point{a, {X: a.X, Y: b.Y}, b, {X: b.X, Y: a.Y}, a})
		}
	}
	p.fill(outline(shapes...), 0.55)
	p.paint(outline(shapes...), 0.7, nil, 0.9) // Keeps a box of no width in sight.
}
