package pwlr

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/cmd/train/internal/task"
	"github.com/gradfit/gradfit/internal/suggest"
)

// A sketch is what is kept of each gene, so that the report can draw those that it picks once all are fitted.
type sketch struct {
	Axis   string
	Curves []sketchedCurve
}

type sketchedCurve struct {
	Name      string
	Front     float64
	X, Y, Fit []float64 // Means over even stretches of x.
}

func (f *fit) sketch() sketch {
	const bins = 100
	s := sketch{Axis: f.data.X[0].Name}
	for i, c := range f.Curves {
		rows, y := c.Observed()
		least, most := slices.Min(rows.X), slices.Max(rows.X)
		var sums [bins + 1]struct{ x, y, count float64 }
		for row, x := range rows.X {
			bin := &sums[int((x-least)/cmp.Or(most-least, 1)*bins)]
			bin.x, bin.y, bin.count = bin.x+x, bin.y+y[row], bin.count+1
		}
		curve := sketchedCurve{Name: f.course.Names[i], Front: f.Rate.Fronts[i], X: make([]float64, 0, len(sums)), Y: make([]float64, 0, len(sums))}
		for _, bin := range sums {
			if bin.count > 0 {
				curve.X, curve.Y = append(curve.X, bin.x/bin.count), append(curve.Y, bin.y/bin.count)
			}
		}
		curve.Fit = c.Predict(curve.X)
		s.Curves = append(s.Curves, curve)
	}
	return s
}

func (s sketch) encode() []byte {
	var b bytes.Buffer
	_ = gob.NewEncoder(&b).Encode(s) // Text and numbers always encode.
	return b.Bytes()
}

// draw shows one gene's coverage, curves and fronts.
func draw(g *task.Group) (report.Panel, error) {
	var s sketch
	memo, err := g.Memo()
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(memo)).Decode(&s)
	}
	panel := report.Panel{Title: fmt.Sprintf("%s: no rate", g.Key), X: report.Axis{Title: s.Axis}}
	if rate := g.Cell("rate").Value; !math.IsNaN(rate) {
		panel.Title = fmt.Sprintf("%s: %.4g (%.4g to %.4g)", g.Key, rate, g.Cell("rate_lower").Value, g.Cell("rate_upper").Value)
	}
	for i, c := range s.Curves {
		color := report.Color(i)
		panel.Layers = append(panel.Layers, report.Points(c.X, c.Y).Colored(color).Faint(), report.Line(c.X, c.Fit).Colored(color).Named(c.Name))
		panel.Layers = append(panel.Layers, frontAt(c.Front, color)...)
	}
	return panel, err
}

// compare shows the rates of all genes, and the curves of a few: typical ones, those whose rate is
// least sure, and one for each reason that there was no rate.
func compare(_ []string, groups []*task.Group) (c task.Comparison, err error) {
	const shown = 4
	var measured, examples []*task.Group
	var rates []float64
	without := map[string][]*task.Group{}
	for _, g := range groups {
		if rate := g.Cell("rate").Value; !math.IsNaN(rate) {
			measured, rates = append(measured, g), append(rates, rate)
		} else if note := g.Cell("rate_note").Text; note != "" {
			without[note] = append(without[note], g)
		}
	}
	for _, note := range slices.Sorted(maps.Keys(without)) {
		examples = append(examples, without[note][0])
		c.Warnings = append(c.Warnings, fmt.Sprintf("no rate for %s, such as %q: %s", suggest.Count(len(without[note]), "group"), without[note][0].Key, note))
	}
	if len(rates) > task.LongestList {
		c.Overview = report.Figure{{X: report.Axis{Title: "rate"}, Layers: []report.Layer{report.Histogram(rates)}, Wide: true}}
	}
	width := func(g *task.Group) float64 {
		return (g.Cell("rate_upper").Value - g.Cell("rate_lower").Value) / g.Cell("rate").Value
	}
	slices.SortStableFunc(measured, func(a, b *task.Group) int { return cmp.Compare(width(a), width(b)) })
	others := max(len(measured)-shown, min(len(measured), shown))
	middle := max(min(len(measured)/2-shown/2, others-shown), 0)
	worst := slices.Clone(measured[others:])
	slices.Reverse(worst)
	for _, section := range []struct {
		title string
		genes []*task.Group
	}{
		{"Typical genes", measured[middle:min(middle+shown, others)]}, {"Worst fits: the widest intervals", worst}, {"Genes with no rate", examples},
	} {
		figure := make(report.Figure, len(section.genes))
		for i, g := range section.genes {
			if figure[i], err = draw(g); err != nil {
				return c, err
			}
		}
		svg, err := figure.Draw()
		if err != nil {
			return c, err
		}
		if svg != nil {
			c.Sections = append(c.Sections, report.Section{Title: section.title, SVG: svg})
		}
	}
	return c, nil
}
