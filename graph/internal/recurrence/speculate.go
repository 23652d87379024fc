package recurrence

import (
	"math"
	"slices"
)

// Most recurrences in statistics forget where they began: a filter started from a wrong state soon agrees
// with the right one in every bit. So a long series is cut into pieces that run speculatively across
// lanes, each from the initial value, and only the start of each is then recomputed in turn.
// The result is that of running the series in order, whether or not the recurrence forgets.

// longestWarmUp is whole blocks, and shorter than any piece.
const longestWarmUp = shortestGuess / blockSteps * blockSteps

// slowerCorrection is about how many rows of a first-order recurrence take as long as correcting one.
const slowerCorrection = 16

func (s *scan) pieces() int { return len(s.steppers) * max(s.steppers[0].Lanes, pair) }

// piece is the position at which the i-th piece begins.
func (s *scan) piece(i int) int { return i * s.out.Rows / s.pieces() }

// correct recomputes each piece from its true start, until it meets what was guessed.
func (s *scan) correct() {
	if s.corrector == nil {
		s.corrector = s.body.NewMachine(1, 0)
	}
	m, p, corrected := s.corrector, 0, 0
	state := m.Registers[:s.out.Cols]
	load(m, s.inputs, 0, 0)
	for i := 1; i < s.pieces(); i++ {
		for p = max(p, s.piece(i)); p < s.out.Rows && !s.begins(p); p++ {
			copy(state, s.out.Row(s.row(p-1)))
			s.step(m, s.row(p-1))
			guessed := s.out.Row(s.row(p))
			if slices.EqualFunc(state, guessed, sameBits) {
				break
			}
			copy(guessed, state)
			corrected++
		}
	}
	if s.remembers = corrected > s.out.Rows/2; s.affine != nil {
		s.remembers = corrected > s.out.Rows/slowerCorrection
	}
	// The next run's lanes start so much earlier that they have forgotten by their pieces.
	s.warmUp += (corrected/s.pieces() + blockSteps - 1) / blockSteps * blockSteps
	s.warmUp = min(s.warmUp, longestWarmUp)
}

func sameBits(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
