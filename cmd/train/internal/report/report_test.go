package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"
)

// texts draws a figure, checks that it is well-formed XML, and returns its text elements.
func texts(t *testing.T, f Figure) (found []string) {
	t.Helper()
	svg, err := f.Draw()
	if err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(svg, []byte("NaN")) || bytes.Contains(svg, []byte("Inf")) || bytes.Count(svg, []byte("font-family")) != 1 {
		t.Fatalf("a coordinate is not finite, or a text names its own font: %s", svg)
	}
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return found
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok && len(bytes.TrimSpace(text)) > 0 {
			found = append(found, strings.TrimSpace(string(text)))
		}
	}
}

func everyLayer(x, y []float64) []Layer {
	return []Layer{Points(x, y).Named("points"), Marks(x, y), Line(x, y).Named("line"), Band(x, y, x).Named("band"),
		ErrorBars(x, y, y, x).Named("errors"), Segments(x, y, y, x), Vertical(x...).Named("rule"), Horizontal(y...), Histogram(x).Named("bins")}
}

func TestOutliersDoNotSetTheScale(t *testing.T) {
	x, curve := make([]float64, 40), make([]float64, 40)
	for i := range x {
		x[i], curve[i] = float64(i)/100, math.Sin(float64(i))
	}
	y := slices.Clone(curve)
	panel := Panel{Layers: []Layer{Points(x, y), Line(x, curve)}}
	if len(panel.PinOutliers().Layers) != 2 {
		t.Error("points on the curve were pinned")
	}
	y[3], y[20] = 60, -25
	if found := texts(t, Figure{panel.PinOutliers()}); !slices.Contains(found, "2 off the scale, from -25 to 60") || !slices.Contains(found, "-1.0") {
		t.Errorf("got %q", found)
	}
}

func TestZeroHasItsPlaceOnALogAxis(t *testing.T) {
	axis := Axis{Log: true, LinearBelow: 0.1}
	x := axis.Span(50, 0, 1000)
	s := newScale(axis, series{x})
	for i := 1; i < len(x); i++ {
		if step := s.unit(x[i]) - s.unit(x[i-1]); !(0.01 < step && step < 0.03) {
			t.Errorf("from %g to %g is %g of the axis", x[i-1], x[i], step)
		}
	}
	if found := texts(t, Figure{{X: axis, Layers: []Layer{Vertical(x...)}}}); found[0] != "0.1" || found[slices.Index(found, "1000")+1] != "0" {
		t.Errorf("got %q", found)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `</text><b a="&'">汲`
	f := Figure{{Title: markup, X: Axis{Title: markup}, Y: Axis{Title: "a\x00\x1b\n\xff\uffffb"},
		Layers: []Layer{Bars([]string{markup}, []float64{1}).Named(markup)}}}
	found := texts(t, f)
	if count := strings.Count(strings.Join(found, "\n"), markup); count != 4 || !slices.Contains(found, "a�� ��b") {
		t.Errorf("got %q", found)
	}
	svg, _ := f.Draw()
	var html strings.Builder
	err := Page{Title: markup, Status: markup, Reason: markup, Warnings: []string{markup}, Fit: svg, Config: markup,
		More: []Section{{markup, svg}}, Tables: []Table{{markup, []string{markup}, [][]string{{markup}}}}}.WriteHTML(&html)
	if page := html.String(); err != nil || strings.Contains(page, "<b ") || strings.Count(page, "<svg") != 2 || !strings.Contains(page, "<th>&lt;/text&gt;") {
		t.Errorf("got %s, %v", page, err)
	}
}

func TestAwkwardValues(t *testing.T) {
	for _, values := range [][]float64{
		{}, {0}, {5, 5}, {math.NaN()}, {math.Inf(1), 1, math.NaN(), 2}, {-math.MaxFloat64, math.MaxFloat64}, {1e300, 1e300}, {1e-320, 2e-320},
		{1e13, 1e13 + 1}, {1, 1 + 1e-15}, {1e-300, 1e300}, {0, 1e-9}, {18262, 18262 + 1e-8}, {math.MaxFloat64},
	} {
		for _, axis := range []Axis{{}, {Log: true}, {Log: true, LinearBelow: 1e-9}, {Dates: true}} {
			names := make([]string, len(values))
			found := texts(t, Figure{{X: axis, Y: axis, Layers: everyLayer(values, values)}, {X: axis, Layers: []Layer{Bars(names, values)}},
				Agreement("y", values, values), LossCurve(values, values), {}})
			if !slices.Contains(found, "points") {
				t.Errorf("%v: got %q", values, found)
			}
		}
	}
	if _, err := (Figure{{Layers: []Layer{Line([]float64{1}, nil)}}}).Draw(); err == nil {
		t.Error("series of different lengths were drawn")
	}
}

func TestTicks(t *testing.T) {
	for _, c := range []struct {
		axis      Axis
		low, high float64
		want      string
	}{
		{Axis{}, -0.3, 0.7, "-0.2|0|0.2|0.4|0.6"},
		{Axis{}, 0, 2, "0|1|2"},
		{Axis{}, 1958, 2001, "1960|1970|1980|1990|2000"},
		{Axis{}, 1e9, 1e9 + 10, "1000000000|1000000002|1000000004|1000000006|1000000008|1000000010"},
		{Axis{}, 0, 2e-7, "0|5.0e-8|1.0e-7|1.5e-7|2.0e-7"},
		{Axis{Log: true}, 1e-6, 100, "1e-6|0.0001|0.01|1|100"},
		{Axis{Log: true}, 3, 60, "5|10|20|50"},
		{Axis{Log: true}, 700, 5600, "1000|2000|3000|5000"},
		{Axis{Log: true}, 0, 2, "0|1|2"},
		{Axis{Dates: true}, -4300, 11000, "1960|1970|1980|1990|2000"},
		{Axis{Dates: true}, 18262, 18620, "Jan 2020|Apr 2020|Jul 2020|Oct 2020|Jan 2021"},
		{Axis{Dates: true}, 18262, 18263, "00:00\n2020-01-01|12:00|00:00\n2020-01-02"},
		{Axis{Dates: true}, 0.25, 0.5, "06:00|08:00|10:00|12:00"},
	} {
		s := newScale(c.axis, series{{c.low, c.high}})
		var labels []string
		for _, tick := range s.ticks(6) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, "|"); got != c.want {
			t.Errorf("%v to %v: got %q, want %q", c.low, c.high, got, c.want)
		}
	}
}

func noisyCurve(rows int) (x, y []float64) {
	random := rand.New(rand.NewPCG(1, 2))
	x, y = make([]float64, rows), make([]float64, rows)
	for i := range x {
		x[i] = random.Float64()
		y[i] = 0.3 + 0.1*math.Sin(9*x[i]) + 0.03*random.NormFloat64()
	}
	return x, y
}

func TestThinningKeepsAnOutlier(t *testing.T) {
	x, y := noisyCurve(100_000)
	x[777], y[777] = 0.25, 0.9
	for _, layer := range []Layer{Points(x, y), Marks(x, y), Line(x, y), Band(x, y, y), ErrorBars(x, y, y, y)} {
		var canvas recorder.Canvas
		pen{draw.NewCanvas(&canvas, 800, 400), layer, scale{high: 1}, scale{high: 1}}.draw()
		var path vg.Path
		for _, action := range canvas.Actions {
			switch action := action.(type) {
			case *recorder.Stroke:
				path = append(path, action.Path...)
			case *recorder.Fill:
				path = append(path, action.Path...)
			}
		}
		kept := slices.ContainsFunc(path, func(c vg.PathComp) bool { return c.Pos == vg.Point{X: 200, Y: 360} })
		if !kept || len(path) > len(x)/5 {
			t.Errorf("shape %d: %d steps, outlier kept: %v", layer.shape, len(path), kept)
		}
	}
}

func TestLineIsOrderedAndBreaksAtNaN(t *testing.T) {
	p := pen{area: draw.NewCanvas(new(recorder.Canvas), 100, 100), x: scale{high: 100}, y: scale{high: 100}}
	got := p.trace([]float64{75, 25, 50, 0, 100}, []float64{0, 50, math.NaN(), 25, 75})
	want := [][]vg.Point{{{X: 0, Y: 25}, {X: 25, Y: 50}}, {{X: 75, Y: 0}, {X: 100, Y: 75}}}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v", got)
	}
}

func TestAMillionRowsStaySmall(t *testing.T) {
	x, y := noisyCurve(1_000_000)
	if svg, err := (Figure{{Layers: []Layer{Points(x, y), Line(x, x)}}}).Draw(); err != nil || len(svg) > 200_000 {
		t.Errorf("%d bytes, %v", len(svg), err)
	}
}

func TestOnlyTheLongestBarsAreShown(t *testing.T) {
	names, values := slices.Repeat([]string{"short"}, 100), make([]float64, 100)
	names[70], values[70] = "long", -3
	found := texts(t, Figure{{Title: "Effects", Layers: []Layer{Bars(names, values)}}})
	if !slices.Contains(found, "long") || !slices.Contains(found, "Effects (largest 20 of 100)") {
		t.Errorf("got %q", found)
	}
}

func TestWriteText(t *testing.T) {
	var got strings.Builder
	err := WriteText(&got, Table{Rows: [][]string{{"status", "converged"}}}, Table{Title: "Empty"}, Table{"Parameters", []string{"name", "value", "note"},
		[][]string{{"速度", Number(1234567.8), "\x1b[31m"}, {"k", Number(1.0 / 3)}, {"z", Number(math.Copysign(0, -1))}, {"n", Number(math.NaN())}}})
	want := `status  converged

Parameters
  name     value  note
  速度   1234568  �[31m
  k     0.333333
  z            0
  n            -
`
	if err != nil || got.String() != want {
		t.Errorf("got\n%s%v", got.String(), err)
	}
}

func BenchmarkPage(b *testing.B) {
	for name, rows := range map[string]int{"500": 500, "20k": 20_000, "1m": 1_000_000} {
		b.Run(name, func(b *testing.B) {
			x, y := noisyCurve(rows)
			for b.Loop() {
				fit, _ := Figure{{Layers: []Layer{Points(x, y).Named("data"), Line(x, x).Named("fit")}}}.Draw()
				diagnostics, _ := Figure{Residuals(Axis{}, x, y), LossCurve(x[:50], y[:50])}.Draw()
				if err := (Page{Fit: fit, Diagnostics: diagnostics}).WriteHTML(io.Discard); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(len(fit)), "svg-bytes")
			}
		})
	}
}
