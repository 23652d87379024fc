package report

import (
	"bytes"
	"fmt"
	"image/color"
	"slices"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/gradfit/gradfit/internal/parallel"
)

// Lengths are in the SVG's units, which a browser shows as pixels.
const (
	figureWidth  = 960
	wideHeight   = 400
	narrowHeight = 330
	panelMargin  = 14
	lineHeight   = 20 // Of a title or a row of the legend.
	letterWidth  = 7  // Of an average letter in a title.
)

var (
	ink     = color.NRGBA{0x22, 0x28, 0x30, 0xff}
	softInk = color.NRGBA{0x59, 0x62, 0x6d, 0xff}
	gridInk = color.NRGBA{0xe8, 0xeb, 0xee, 0xff}
	palette = []color.NRGBA{
		{0x24, 0x6c, 0xb4, 0xff}, {0xe6, 0x78, 0x14, 0xff}, {0x1e, 0x96, 0x6e, 0xff}, {0xcd, 0x32, 0x3c, 0xff}, {0x82, 0x5a, 0xb9, 0xff},
		{0x8c, 0x5f, 0x3c, 0xff}, {0xd7, 0x69, 0xaa, 0xff}, {0x28, 0xaa, 0xc8, 0xff}, {0xa0, 0xa0, 0x23, 0xff},
	}
)

// SVG is a drawn figure: a whole SVG file.
type SVG []byte

// Check says why the figure cannot be drawn, if it cannot.
func (f Figure) Check() error {
	for _, p := range f {
		if i := slices.IndexFunc(p.Layers, func(l Layer) bool { return !l.complete() }); i >= 0 {
			return fmt.Errorf("plot %q: the series of layer %d differ in length", p.Title, i+1)
		}
	}
	return nil
}

// Draw draws the figure, or returns nil if it has no panels.
func (f Figure) Draw() (SVG, error) {
	if err := f.Check(); err != nil || len(f) == 0 {
		return nil, err
	}
	places, height := f.arrange()
	drawings := make([]string, len(f))
	parallel.Run(parallel.Workers(), len(f), func(_, i int) {
		canvas := vgsvg.New(figureWidth, height)
		f[i].draw(draw.Canvas{Canvas: canvas, Rectangle: places[i].Add(vg.Point{Y: height})})
		drawings[i] = content(canvas)
	})
	// Round caps make a dot of a path with no length, in a tenth of the bytes of a circle.
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]g" viewBox="0 0 %[1]d %[2]g" role="img" `+
		`font-family="'Liberation Sans',Arial,Helvetica,sans-serif" stroke-linecap="round" stroke-linejoin="round">`+"\n"+
		`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%[3]s</svg>\n", figureWidth, height, strings.Join(drawings, "")), nil
}

// content is what a canvas holds inside its root element, less the font that it names
// on every text with no fallback. Users' text cannot match, as its quotes are escaped.
func content(canvas *vgsvg.Canvas) string {
	var whole bytes.Buffer
	_, _ = canvas.WriteTo(&whole) // A Buffer does not fail.
	drawing := strings.TrimSuffix(whole.String()[bytes.Index(whole.Bytes(), []byte("<g ")):], "</svg>\n")
	return strings.ReplaceAll(drawing, "\n\t"+`style="font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal;`, ` style="`)
}

// arrange places the panels downwards from y = 0.
func (f Figure) arrange() (places []vg.Rectangle, height vg.Length) {
	for len(f) > 0 {
		narrow := slices.IndexFunc(f, func(p Panel) bool { return p.Wide })
		if narrow < 0 {
			narrow = len(f)
		}
		count, rowHeight := 2, vg.Length(narrowHeight)
		if narrow == 0 || narrow%2 == 1 {
			count, rowHeight = 1, wideHeight
		}
		width := figureWidth / vg.Length(count)
		for left := vg.Length(0); left < figureWidth; left += width {
			places = append(places, vg.Rectangle{Min: vg.Point{X: left, Y: -height - rowHeight}, Max: vg.Point{X: left + width, Y: -height}})
		}
		f, height = f[count:], height+rowHeight
	}
	return places, height
}

func textStyle(size vg.Length, c color.Color, x text.XAlignment, y text.YAlignment) text.Style {
	return text.Style{Color: c, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, XAlign: x, YAlign: y, Handler: plot.DefaultTextHandler}
}

func (p Panel) draw(c draw.Canvas) {
	p.Layers = slices.Clone(p.Layers)
	p.binHistograms()
	names := p.stackBars()
	var xs, ys series
	for _, l := range p.Layers {
		xs, ys = append(xs, l.x...), append(ys, l.y...)
	}
	x, y := newScale(p.X, xs), newScale(p.Y, ys)

	c = p.drawHeading(draw.Crop(c, panelMargin, -panelMargin, panelMargin, -panelMargin))
	const xTickGap, yTickGap = 62, 40
	xTicks, yTicks := x.ticks(int(c.Size().X/xTickGap)), y.ticks(max(int(c.Size().Y/yTickGap), 2))
	for i := range names {
		names[i].Value, yTicks = y.unit(names[i].Value), names
	}
	axes := plot.New()
	axes.BackgroundColor = nil
	styleAxis(&axes.X, p.X.Title, c.Size().X, xTicks)
	styleAxis(&axes.Y, p.Y.Title, c.Size().Y, yTicks)
	axes.Y.Width, axes.Y.Tick.Width = 0, 0

	area := axes.DataCanvas(c)
	grid := draw.LineStyle{Color: gridInk, Width: 1}
	for _, tick := range xTicks {
		area.StrokeLine2(grid, area.X(tick.Value), area.Min.Y, area.X(tick.Value), area.Max.Y)
	}
	for _, tick := range yTicks[len(names):] {
		area.StrokeLine2(grid, area.Min.X, area.Y(tick.Value), area.Max.X, area.Y(tick.Value))
	}
	axes.Draw(c)
	for _, dense := range []bool{true, false} { // A cloud of points would hide a band under it.
		for _, l := range p.Layers {
			if l.dense() == dense {
				pen{area, l, x, y}.draw()
			}
		}
	}
}

func styleAxis(axis *plot.Axis, title string, length vg.Length, ticks plot.ConstantTicks) {
	axis.Min, axis.Max, axis.Padding = 0, 1, 0
	axis.LineStyle = draw.LineStyle{Color: softInk, Width: 0.8}
	axis.Label.Text, axis.Label.Padding = caption(title, int(length/letterWidth)), 7
	axis.Label.TextStyle = textStyle(13, ink, text.XCenter, text.YBottom)
	axis.Tick.Marker, axis.Tick.LineStyle, axis.Tick.Length = ticks, axis.LineStyle, 2
	axis.Tick.Label = textStyle(12, softInk, axis.Tick.Label.XAlign, axis.Tick.Label.YAlign)
}

// drawHeading puts the title and the legend above the axes, where they hide no data, and returns the room left.
func (p Panel) drawHeading(c draw.Canvas) draw.Canvas {
	const keyWidth, gap, longestLabel, mostRows = 20, 6, 40, 4
	const widerFont = 1.15 // A viewer without our font may put a wider one in its place.
	title, style := caption(p.Title, int(c.Size().X/letterWidth)), textStyle(15, ink, text.XLeft, text.YCenter)
	at := vg.Point{X: c.Min.X, Y: c.Max.Y - lineHeight/2}
	if title != "" {
		c.FillText(style, at.Add(vg.Point{Y: 3}), title) // Level with the keys.
		at.X += widerFont*style.Width(title) + 4*gap
	}
	style = textStyle(12, softInk, text.XLeft, text.YCenter)
	var labels []string
	for _, l := range p.Layers {
		if l.label != "" && !slices.Contains(labels, l.label) {
			labels = append(labels, l.label)
		}
	}
	widthOf := func(label string) vg.Length {
		return keyWidth + gap + widerFont*style.Width(caption(label, longestLabel))
	}
	end := at.X - 3*gap
	for _, label := range labels {
		end += widthOf(label) + 3*gap
	}
	for i, label := range labels {
		shown, width := caption(label, longestLabel), widthOf(label)
		if at.X+width > c.Max.X || i == 0 && title != "" && end > c.Max.X { // A legend is beside the title whole, or below it.
			if at = (vg.Point{X: c.Min.X, Y: at.Y - lineHeight}); c.Max.Y-at.Y > mostRows*lineHeight {
				c.FillText(style, at, fmt.Sprintf("and %d more", len(labels)-i))
				break
			}
		}
		key := draw.Canvas{Canvas: c.Canvas, Min: at.Sub(vg.Point{Y: gap}), Max: at.Add(vg.Point{X: keyWidth, Y: gap})}
		drawn := map[shape]bool{} // Colours on top of each other would make another.
		for _, l := range p.Layers {
			if l.label == label && !drawn[l.shape] {
				l.drawKey(key)
				drawn[l.shape] = true
			}
		}
		c.FillText(style, at.Add(vg.Point{X: keyWidth + gap, Y: 2}), shown)
		at.X += width + 3*gap
	}
	c.Max.Y = at.Y - lineHeight/2 - gap
	return c
}

// printable replaces what would break a line, steer a terminal or be illegal in XML.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r) && unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || r == 0xfffe || r == 0xffff:
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// caption fits users' text to a plot. The font that measures it has no wide
// letters and takes them for narrower, so a space at the end makes up for each.
func caption(s string, mostColumns int) string {
	var shown, padding string
	columns := 0
	for letters := uniseg.NewGraphemes(printable(s)); letters.Next(); {
		if columns += letters.Width(); columns > mostColumns {
			return shown + "…" + padding
		}
		if shown += letters.Str(); letters.Width() > 1 {
			padding += " "
		}
	}
	return shown + padding
}
