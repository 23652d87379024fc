package objective

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

const (
	// logRange keeps a positive parameter within a factor of 1e100 of its
	// start, so that it never rounds to zero or infinity.
	logRange = 230
	// LongestLogStep lets one step change a positive parameter about
	// 1000-fold. Longer ones land where the gradient has vanished.
	LongestLogStep = 7
)

// An Entry is one number of a free parameter.
type Entry struct {
	Param *graph.Param
	Start float64

	lower, upper float64 // the parameter's bounds, as coordinates
}

// A Space lays the free parameters end to end as coordinates. That of a positive
// parameter is the logarithm of its value over its start.
type Space struct {
	Params       []graph.Param // With the starts of this fit.
	Entries      []Entry
	Lower, Upper []float64
	Scale        []float64 // A typical size of each coordinate, or 0 until one is known.

	positive []int // the entries that are fitted by their logarithms
	values   []float64
}

// newSpace has the starts and sizes that with gives the parameters.
func newSpace(params []graph.Param, with []graph.Assignment) (s Space, err error) {
	s.Params = slices.Clone(params)
	size := 0
	for i := range s.Params {
		param := &s.Params[i]
		if value := analysis.Assigned(param.Expr, with); value != param.Expr {
			if param.Start, err = value.Value(); err != nil {
				return s, err
			}
		}
		size += len(param.Start.Data)
	}
	s.Entries, s.values = make([]Entry, 0, size), make([]float64, size)
	s.Lower, s.Upper, s.Scale = make([]float64, 0, size), make([]float64, 0, size), make([]float64, 0, size)
	for i := range s.Params {
		if err := s.addEntries(&s.Params[i]); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *Space) addEntries(param *graph.Param) error {
	starts := param.Start.Data
	scale := param.Scale
	if param.Positive {
		scale = 1
	} else if scale == 0 {
		scale = min(floats.Norm(starts, 2)/math.Sqrt(float64(len(starts))), param.Upper-param.Lower)
	}
	for _, given := range starts {
		start, lower, upper := Clamp(given, param.Lower, param.Upper), param.Lower, param.Upper
		if !vec.Finite(given) {
			return fmt.Errorf("optim: %s starts at %v; a start must be finite", param.Name, given)
		}
		if param.Positive {
			if start <= 0 {
				return fmt.Errorf("optim: %s starts at %v, but it must stay above 0", param.Name, given)
			}
			s.positive = append(s.positive, len(s.Entries))
			lower, upper = max(math.Log(max(lower, 0)/start), -logRange), min(math.Log(upper/start), logRange)
		}
		s.Entries = append(s.Entries, Entry{param, start, lower, upper})
		s.Lower, s.Upper, s.Scale = append(s.Lower, lower), append(s.Upper, upper), append(s.Scale, scale)
	}
	return nil
}

// Origin is the coordinate of the Entry's start.
func (e Entry) Origin() float64 {
	if e.Param.Positive {
		return 0
	}
	return e.Start
}

// StartingPoint is not yet evaluated: its loss is NaN.
func (s *Space) StartingPoint() *Point {
	at := &Point{X: make([]float64, len(s.Entries)), Loss: math.NaN()}
	for i, e := range s.Entries {
		at.X[i] = e.Origin()
	}
	return at
}

// Pin holds entry i at its start.
func (s *Space) Pin(i int) { s.Lower[i], s.Upper[i] = s.Entries[i].Origin(), s.Entries[i].Origin() }

// ValuesAt gives the parameters' values at x, in a buffer that the next call reuses.
func (s *Space) ValuesAt(x []float64) []float64 {
	copy(s.values, x)
	for _, i := range s.positive {
		switch e := s.Entries[i]; {
		case x[i] <= e.lower && x[i] > -logRange:
			s.values[i] = e.Param.Lower
		case x[i] >= e.upper && x[i] < logRange:
			s.values[i] = e.Param.Upper
		default:
			s.values[i] = Clamp(e.Start*math.Exp(x[i]), e.Param.Lower, e.Param.Upper)
		}
	}
	return s.values
}

// CoordinatesOf undoes ValuesAt.
func (s *Space) CoordinatesOf(values []float64) []float64 {
	x := slices.Clone(values)
	for _, i := range s.positive {
		x[i] = Clamp(math.Log(values[i]/s.Entries[i].Start), s.Lower[i], s.Upper[i])
	}
	return x
}

// Stretch is the derivative of entry i's value in its coordinate, at the last ValuesAt.
func (s *Space) Stretch(i int) float64 {
	if s.Entries[i].Param.Positive {
		return s.values[i]
	}
	return 1
}

// EntryName is "b" for a scalar and "w[3]" for an entry of an array.
func (s *Space) EntryName(i int) string {
	param := s.Entries[i].Param
	if len(param.Start.Shape) == 0 {
		return param.Name
	}
	first := slices.IndexFunc(s.Entries, func(e Entry) bool { return e.Param == param })
	return fmt.Sprintf("%s[%d]", param.Name, i-first)
}

// Resized reports whether a free parameter has been given another shape.
func (s *Space) Resized() bool {
	return slices.ContainsFunc(s.Params, func(p graph.Param) bool { return !slices.Equal(p.Start.Shape, p.Shape()) })
}

// Blocked reports whether a bound stops coordinate i of x from moving in the given direction.
func (s *Space) Blocked(x []float64, i int, direction float64) bool {
	return x[i] <= s.Lower[i] && direction <= 0 || x[i] >= s.Upper[i] && direction >= 0 // the predictable test first
}

// Move sets dst to x + step·direction, kept within the bounds, and reports whether they cut it short.
func (s *Space) Move(dst, x []float64, step float64, direction []float64) (clipped bool) {
	floats.AddScaledTo(dst, x, step, direction)
	for i, v := range dst {
		if v < s.Lower[i] || v > s.Upper[i] {
			dst[i], clipped = Clamp(v, s.Lower[i], s.Upper[i]), true
		}
	}
	return clipped
}

// Magnitude is the size against which a change in coordinate i counts as large or small.
func (s *Space) Magnitude(x []float64, i int) float64 {
	return cmp.Or(max(math.Abs(x[i]), s.Scale[i]), 1)
}

// Within reports whether step changes no coordinate of x by more than the given share.
func (s *Space) Within(x, step []float64, share float64) bool {
	for i, d := range step {
		if !(math.Abs(d) <= share*s.Magnitude(x, i)) {
			return false
		}
	}
	return true
}

// Nudged gives a point a hundredth of a scale from x, in no special direction.
func (s *Space) Nudged(x, scale []float64) []float64 {
	nudged := make([]float64, len(x))
	for i := range nudged {
		nudged[i] = Clamp(x[i]+math.Sin(float64(i+1))*cmp.Or(scale[i], 1)/100, s.Lower[i], s.Upper[i])
	}
	return nudged
}

// NearStart is a nudged start that does not depend on what the fit has measured since.
func (s *Space) NearStart() []float64 {
	x := s.StartingPoint().X
	return s.Nudged(x, x)
}

// Clamp keeps v between two limits.
func Clamp[T int | float64](v, lower, upper T) T { return min(max(v, lower), upper) }

// Assign pairs parameters with their stretches of x.
func Assign(params []graph.Param, x []float64) []graph.Assignment {
	assignments := make([]graph.Assignment, len(params))
	for i, param := range params {
		size := param.Start.Shape.Size()
		assignments[i] = param.To(graph.Array{Shape: param.Start.Shape, Data: x[:size:size]}.Expr())
		x = x[size:]
	}
	return assignments
}

// Project moves x to the nearest point within the bounds.
func (s *Space) Project(x []float64) {
	simd.Max(x, x, s.Lower)
	simd.Min(x, x, s.Upper)
}
