package optim

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// LevenbergMarquardt minimises a sum of squared residuals, within bounds, from
// their exact Jacobian. A step costs rows·parameters², and few are needed. It is
// the default for such a loss in up to 64 parameters.
type LevenbergMarquardt struct{}

func (LevenbergMarquardt) String() string { return "lm" }

func (LevenbergMarquardt) suits(o *Objective) bool {
	_, err := o.problem.squares()
	return err == nil && len(o.entries) <= fewEntries
}

// Start implements [Method].
func (LevenbergMarquardt) Start(o *Objective, at *Point) (Stepper, error) {
	r, err := newResiduals(o)
	if err != nil {
		return nil, err
	}
	s := &levenberg{residuals: r, step: make([]float64, len(at.X))}
	s.state.Stored = r.stored
	if err := r.linearise(at.X, &s.state.Here); err != nil {
		return nil, err
	}
	if at.Loss = s.state.Here.Loss; !at.defined() {
		if err := o.Evaluate(at); err != nil || !at.defined() {
			return s, err
		}
		return nil, errors.New("optim: a residual has a negative weight, or no derivative at the start; use LBFGS")
	}
	s.state.Here.gradient(at)
	return s, nil
}

type levenberg struct {
	*residuals
	state levenbergState

	trial          linearisation
	x, step        []float64
	system, solved columns
}

type levenbergState struct {
	Here    linearisation
	Damping float64 // 0 until it is first needed
	Stored  bool
	Steps   int
	LBFGS   *lbfgsState // takes over if kinks stop the descent
	End     outcome
}

func (s *levenberg) State() any { return &s.state }

func (s *levenberg) verdict(*Point) (Status, string) { return s.state.End.Status, s.state.End.Reason }

// Step tries a damped step, then an undamped one, and then has the point examined.
func (s *levenberg) Step(at *Point) (moved bool, err error) {
	o, state := s.o, &s.state
	if state.LBFGS != nil {
		moved, err = state.LBFGS.step(o, at)
		state.End = state.LBFGS.End
		return moved, err
	}
	if state.Stored != s.stored {
		if err := s.bind(state.Stored); err != nil {
			return false, err
		}
	}
	s.fillScales()
	here := &state.Here
	gain, grain := s.propose(at.X, here, 0), s.grain(at.X)
	done := max(grain, cmp.Or(o.opts.Tolerance, polished*epsilon)*here.Squares)
	// Gauss-Newton ignores the curvature of the residuals, and can crawl when they are large.
	const crawl = 200
	state.Steps++
	if gain > done && state.Steps%crawl != 0 {
		if gain > negligible*here.Squares {
			moved, err = s.dampedStep(at)
		}
		if !moved && err == nil {
			moved, err = s.polish(at, gain, grain)
		}
		if moved || err != nil {
			return moved, err
		}
	}
	if state.Stored, err = s.sharpen(at.X, here); state.Stored || err != nil {
		return true, err
	}
	state.Stored = s.stored
	if here.Squares <= noiseMargin*grain || gain <= max(noiseMargin*done, epsilon*here.Squares) && s.determined(at.X) {
		state.End = converged(gain)
		return false, nil
	}
	return s.examine(at)
}

// fillScales gives a parameter that starts at zero the change that would by
// itself account for the residuals. One that has no effect yet waits its turn.
func (s *levenberg) fillScales() {
	here := &s.state.Here
	for j, scale := range s.o.Scale {
		if scale > 0 {
			continue
		}
		if scale = math.Sqrt(here.Squares) / floats.Norm(here.Triangle[j], 2); finite(scale) {
			s.o.Scale[j] = scale
		}
	}
}

// grain is the change in the sum of squares that rounding the parameters causes at a perfect fit.
func (s *levenberg) grain(x []float64) float64 {
	grain := 0.0
	for j, column := range s.state.Here.Triangle[:len(x)] {
		size := epsilon * x[j]
		grain += floats.Dot(column, column) * size * size
	}
	return grain
}

// determined reports whether each parameter has an effect of its own. If not, this may be a saddle or a plateau.
func (s *levenberg) determined(x []float64) bool {
	here := &s.state.Here
	for j, column := range here.Triangle[:len(x)] {
		if column[j]*s.o.magnitude(x, j) <= flat*math.Sqrt(here.Squares) {
			return false
		}
	}
	return here.Triangle.independence(len(x)) > dependent
}

// dampedStep raises the damping until a step lowers the loss, or is too short to matter.
func (s *levenberg) dampedStep(at *Point) (moved bool, err error) {
	state, here := &s.state, &s.state.Here
	if state.Damping == 0 {
		for j, column := range here.Triangle[:len(at.X)] {
			state.Damping += floats.Dot(column, column) * s.o.Scale[j] * s.o.Scale[j]
		}
	}
	gain := s.propose(at.X, here, state.Damping)
	for gain <= negligible*here.Squares/2 && state.Damping > 0 { // too little to show in the loss
		state.Damping /= 10
		gain = s.propose(at.X, here, state.Damping)
	}
	for growth := 2.0; gain > epsilon*here.Squares && state.Damping > 0; growth *= 2 {
		if err := s.tryStep(at); err != nil {
			return false, err
		}
		if s.trial.Squares < here.Squares {
			// The better the model foretold the gain, the faster the damping falls.
			miss := math.Abs((here.Squares-s.trial.Squares)/gain - 1)
			state.Damping *= clamp(100*miss, 1e-3, 1.0/3)
			s.accept(at)
			return true, nil
		}
		state.Damping *= growth
		gain = s.propose(at.X, here, state.Damping)
	}
	state.Damping = 0
	return false, nil
}

// polish takes an undamped step that is too small for the loss to judge, if less is left to gain after it.
func (s *levenberg) polish(at *Point, gain, grain float64) (moved bool, err error) {
	here := &s.state.Here
	s.propose(at.X, here, 0)
	if err := s.tryStep(at); err != nil {
		return false, err
	}
	rounding := negligible*here.Squares + noiseMargin*math.Sqrt(grain*here.Squares)
	if moved = s.trial.Squares <= here.Squares+rounding && s.propose(s.x, &s.trial, 0) < 0.7*gain; moved {
		s.accept(at)
	}
	return moved, nil
}

func (s *levenberg) tryStep(at *Point) error {
	s.x = append(s.x[:0], at.X...)
	s.o.move(s.x, at.X, 1, s.step)
	return s.linearise(s.x, &s.trial)
}

func (s *levenberg) accept(at *Point) {
	s.state.Here, s.trial = s.trial, s.state.Here
	at.X, at.Loss = append(at.X[:0], s.x...), s.state.Here.Loss
	s.state.Here.gradient(at)
}

// gradient sets at.Gradient to that of the sum of squares.
func (l *linearisation) gradient(at *Point) {
	at.Gradient = at.Gradient[:0]
	for _, column := range l.Triangle[:len(at.X)] {
		at.Gradient = append(at.Gradient, 2*floats.Dot(column, l.target()))
	}
}

// examine falls back on the true curvature of the loss, or on smoothing its kinks.
func (s *levenberg) examine(at *Point) (moved bool, err error) {
	o, state := s.o, &s.state
	if err := o.Evaluate(at); err != nil {
		return false, err
	}
	if o.problem.kinked() {
		state.LBFGS = &lbfgsState{}
		return s.Step(at)
	}
	if _, state.End, err = o.examine(at); err != nil || state.End.Status != "" {
		return false, err
	}
	if err = s.linearise(at.X, &state.Here); !finite(state.Here.Loss) {
		state.LBFGS = &lbfgsState{}
	}
	return true, err
}

// propose sets s.step to the damped Gauss-Newton step from x, and returns the
// gain that it promises. A coordinate that would pass a bound is held on it.
func (s *levenberg) propose(x []float64, l *linearisation, damping float64) (gain float64) {
	o := s.o
	clear(s.step)
	var free []int
	for j, column := range l.Triangle[:len(x)] {
		if o.Scale[j] > 0 && !o.blocked(x, j, -floats.Dot(column, l.target())) {
			free = append(free, j)
		}
	}
	for len(free) > 0 {
		solution := s.solve(l, free, damping)
		// Go as far as the first limit on the way to the solution, then solve for the rest.
		share, first, stop := 1.0, -1, 0.0
		for k, j := range free {
			limited := clamp(solution[k], o.Lower[j]-x[j], o.Upper[j]-x[j])
			if o.entries[j].param.Positive && damping > 0 {
				limited = clamp(limited, -longestLogStep, longestLogStep)
			}
			if reached := (limited - s.step[j]) / (solution[k] - s.step[j]); limited != solution[k] && reached < share {
				share, first, stop = reached, k, limited
			}
		}
		for k, j := range free {
			s.step[j] += share * (solution[k] - s.step[j])
		}
		if first < 0 {
			break
		}
		s.step[free[first]] = stop * (1 + 4*epsilon) // past rounding, so that move lands on the bound
		free = slices.Delete(free, first, first+1)
	}
	for i, target := range l.target() {
		change := 0.0
		for j := i; j < len(x); j++ {
			change += l.Triangle[j][i] * s.step[j]
		}
		gain -= change * (2*target + change)
	}
	return gain
}

// solve minimises |r + J·step|² + damping·|step/scale|² in the free coordinates, given s.step in the others.
func (s *levenberg) solve(l *linearisation, free []int, damping float64) []float64 {
	rows := len(l.Triangle)
	s.system.resize(rows+len(free), len(free)+1)
	rest := s.system[len(free)][:rows]
	floats.ScaleTo(rest, -1, l.target())
	for j, column := range l.Triangle[:rows-1] {
		if k, isFree := slices.BinarySearch(free, j); isFree {
			copy(s.system[k], column)
			s.system[k][rows+k] = math.Sqrt(damping) / s.o.Scale[j]
		} else {
			floats.AddScaled(rest, -s.step[j], column)
		}
	}
	s.solved.factor(s.system)
	solution := rest[:len(free)]
	s.solved.solve(solution)
	return solution
}
