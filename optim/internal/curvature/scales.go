package curvature

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/optim/internal/objective"
)

// mostlyConstant is the ratio of a loss to what can be gained, past which its size says nothing about scales.
const mostlyConstant = 1e3

// A span is a run of coordinates that are measured together.
type span struct {
	from, to int
	relative []float64 // each one's scale beside the others'; nil if they are alike

	length, slope, curvature float64 // the last two per length
}

func (s *span) weight(i int) float64 {
	if s.relative == nil {
		return 1
	}
	return s.relative[i-s.from]
}

// spans lists what is to be measured: each coordinate if they are few, and otherwise each parameter that has no scale.
func spans(o *objective.Objective) (all []span) {
	few, designed := len(o.Entries) <= objective.FewEntries, 0
	for k, from := 0, 0; k < len(o.Params); k++ {
		param := &o.Params[k]
		whole := span{from: from, to: from + len(param.Start.Data)}
		if from = whole.to; param.Positive || param.Scale > 0 || whole.from == whole.to {
			continue
		}
		var offset bool
		switch whole.relative, offset = designScales(o, param); {
		case whole.relative != nil:
			if all = append(all, whole); !offset {
				designed = max(designed, whole.to-whole.from)
			}
		case few && designed > 0 && o.Scale[whole.from] == 0: // Beside a design each evaluation is dear, and these are as a rule its intercepts.
			whole.relative = slices.Repeat([]float64{1}, whole.to-whole.from)
			all = append(all, whole)
		case few:
			for i := whole.from; i < whole.to; i++ {
				all = append(all, span{from: i, to: i + 1})
			}
		case o.Scale[whole.from] == 0:
			all = append(all, whole)
		}
	}
	o.Linear = 2*designed > len(o.Entries) && !slices.ContainsFunc(o.Params, func(p graph.Param) bool {
		return len(p.Start.Shape) == 2 && len(p.Start.Data) != designed
	})
	return all
}

// MeasureScales fills the gaps in o.Scale, and returns for each coordinate a
// distance that a first step may safely cover. Both follow the units of the data.
func MeasureScales(o *objective.Objective, at *objective.Point) ([]float64, error) {
	all := spans(o)
	gain := 0.0 // the most that any one span promises
	for k := range all {
		s := &all[k]
		if err := s.measure(o, at); err != nil {
			return nil, err
		}
		gain = max(gain, s.slope*s.slope/max(s.curvature, math.SmallestNonzeroFloat64))
	}
	// The scale is the distance over which the loss changes by about its own
	// size or, if that is mostly a constant, by what can be gained.
	level := math.Abs(at.Loss)
	if vec.Finite(gain) && gain > 0 && (level == 0 || level > mostlyConstant*gain) {
		level = mostlyConstant * gain
	}
	reach := slices.Clone(o.Scale)
	for _, s := range all {
		distance := s.length * 2 * level / (s.slope + math.Hypot(s.slope, math.Sqrt(2*s.curvature*level)))
		if !(distance > 0 && vec.Finite(distance)) {
			distance = s.length
		}
		for i := s.from; i < s.to; i++ {
			if s.length != o.Scale[i] || o.Scale[i] == 0 {
				o.Scale[i] = min(distance*s.weight(i), o.Upper[i]-o.Lower[i])
			}
			reach[i] = min(distance*s.weight(i), o.Scale[i])
		}
	}
	return reach, nil
}

// measure probes the loss as the span's coordinates all move downhill by
// s.length. That is their scale, unless they start at zero or as good as.
func (s *span) measure(o *objective.Objective, at *objective.Point) error {
	direction := make([]float64, len(at.X))
	downhill := func(length float64) []float64 {
		for i := s.from; i < s.to; i++ {
			direction[i] = -math.Copysign(length*s.weight(i), at.Gradient[i])
		}
		return direction
	}
	steepness := math.Abs(floats.Dot(downhill(1)[s.from:s.to], at.Gradient[s.from:s.to]))
	guess := math.Abs(at.Loss) / steepness
	if !(guess > 0 && vec.Finite(guess)) {
		guess = 0
	}
	s.length = cmp.Or(o.Scale[s.from]/s.weight(s.from), guess, 1)
	b, err := Along(o, at, downhill(s.length))
	if err == nil && b.tooShort && s.length < probeStep*guess {
		var wide Directional
		if wide, err = probe(o, at, downhill(guess), probeStep); !wide.tooLong && !wide.tooShort {
			s.length, b = guess, wide
		}
	}
	if s.slope, s.curvature = steepness*s.length, math.Abs(b.Curvature); s.relative != nil {
		// Their columns are taken to be orthogonal, which makes these the figures for each one alone.
		count := float64(s.to - s.from)
		s.slope, s.curvature = s.slope/count, s.curvature/count
	}
	return err
}
