package inference

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// An Evaluation is a loss and a quantity at one point, with their gradients.
type Evaluation struct {
	Loss, Quantity                 float64
	LossGradient, QuantityGradient []float64
}

// An EndFinder solves for the end of a profile interval directly, as Venzon and Moolgavkar (1988) do:
// it is where the quantity is most extreme among the points at which the loss has risen so far.
// The second derivatives start as those at the minimum and follow BFGS, so that a step costs one
// gradient, and an end of a nearly quadratic loss costs one step.
type EndFinder struct {
	// Evaluate fills in at, and reports whether x is allowed and the loss is defined there.
	Evaluate func(x []float64, at *Evaluation) bool
	// Pressed reports whether, with this gradient, each entry on a bound would stay there.
	Pressed    func(gradient []float64) bool
	Minimum    []float64
	Columns    [][]float64 // As [Columns] gives, of a Normal with no null space.
	Dispersion float64     // The loss is this many times a negative log likelihood.
	Rises      [2]float64  // Of that likelihood, at each end.
}

// whitened is an Evaluation in coordinates in which the covariance is the identity.
type whitened struct {
	position, lossGradient, quantityGradient []float64
	rise, quantity                           float64
}

// Ends gives the two ends, each NaN if the iteration did not settle, and the least rise that it met.
func (f *EndFinder) Ends() (ends [2]float64, least float64) {
	size := len(f.Columns)
	s := &endSearch{EndFinder: f, x: make([]float64, len(f.Minimum)), step: make([]float64, size), inverse: make([]float64, size*size)}
	s.towardsLoss, s.towardsQuantity, s.change = make([]float64, size), make([]float64, size), make([]float64, size)
	for _, w := range []*whitened{&s.start, &s.here, &s.next} {
		w.position, w.lossGradient, w.quantityGradient = make([]float64, size), make([]float64, size), make([]float64, size)
	}
	if !s.evaluate(&s.start) || !(floats.Norm(s.start.quantityGradient, 2) > 0) {
		return [2]float64{math.NaN(), math.NaN()}, 0
	}
	s.floor, s.least, s.start.rise = s.at.Loss, 0, 0
	return [2]float64{s.end(-1, f.Rises[0]), s.end(1, f.Rises[1])}, s.least
}

type endSearch struct {
	*EndFinder
	at                Evaluation
	start, here, next whitened
	floor, least      float64

	inverse                                       []float64 // Of the Lagrangian's Hessian.
	x, step, towardsLoss, towardsQuantity, change []float64
}

func (s *endSearch) evaluate(w *whitened) bool {
	copy(s.x, s.Minimum)
	for k, column := range s.Columns {
		floats.AddScaled(s.x, w.position[k], column)
	}
	if !s.Evaluate(s.x, &s.at) {
		return false
	}
	for k, column := range s.Columns {
		w.lossGradient[k], w.quantityGradient[k] = floats.Dot(column, s.at.LossGradient)/s.Dispersion, floats.Dot(column, s.at.QuantityGradient)
	}
	w.rise, w.quantity = (s.at.Loss-s.floor)/s.Dispersion, s.at.Quantity
	s.least = min(s.least, w.rise)
	return true
}

func (s *endSearch) end(side, rise float64) float64 {
	const (
		mostSteps = 40
		settled   = 1e-3 // In standard errors. The end's error is of the order of this step's square.
	)
	size, here := len(s.step), &s.here
	clear(s.inverse)
	for i := range size {
		s.inverse[i*size+i] = 1
	}
	clear(here.position)
	copy(here.lossGradient, s.start.lossGradient)
	copy(here.quantityGradient, s.start.quantityGradient)
	here.rise, here.quantity = 0, s.start.quantity
	for steps := 0; steps < mostSteps; steps++ {
		multiplier, length := s.propose(side, rise)
		if length < settled {
			floats.AddScaled(s.at.LossGradient, -multiplier*s.Dispersion, s.at.QuantityGradient)
			if end := here.quantity + floats.Dot(here.quantityGradient, s.step); side*multiplier > 0 && side*(end-s.start.quantity) > 0 && s.Pressed(s.at.LossGradient) {
				return end
			}
			break
		}
		// A step that overshoots far could land in another valley, so it is halved.
		const overshoot = 3
		for ; steps < mostSteps; steps++ {
			floats.AddTo(s.next.position, here.position, s.step)
			if s.evaluate(&s.next) && s.next.rise < overshoot*rise {
				break
			}
			floats.Scale(0.5, s.step)
		}
		s.update(multiplier)
		s.here, s.next = s.next, s.here
	}
	return math.NaN()
}

// multiply takes a square matrix by rows.
func multiply(dst, matrix, v []float64) {
	for i := range dst {
		dst[i] = floats.Dot(matrix[i*len(v):(i+1)*len(v)], v)
	}
}

// propose sets the step to the end of the quadratic model's interval. It returns the Lagrange
// multiplier there, and the step's length in the model's own metric.
func (s *endSearch) propose(side, rise float64) (multiplier, length float64) {
	g, a := s.here.lossGradient, s.here.quantityGradient
	multiply(s.towardsLoss, s.inverse, g)
	multiply(s.towardsQuantity, s.inverse, a)
	depth := 2*(rise-s.here.rise) + floats.Dot(g, s.towardsLoss)
	multiplier = side * math.Sqrt(max(depth, 0)/floats.Dot(a, s.towardsQuantity))
	floats.Sub(floats.ScaleTo(s.step, multiplier, s.towardsQuantity), s.towardsLoss)
	return multiplier, math.Sqrt(math.Abs(multiplier*floats.Dot(a, s.step) - floats.Dot(g, s.step)))
}

// update follows the Lagrangian's gradient.
func (s *endSearch) update(multiplier float64) {
	floats.SubTo(s.change, s.next.lossGradient, s.here.lossGradient)
	floats.AddScaled(s.change, -multiplier, s.next.quantityGradient)
	floats.AddScaled(s.change, multiplier, s.here.quantityGradient)
	UpdateBFGS(s.inverse, s.step, s.change)
}

// UpdateBFGS brings an inverse Hessian, stored by rows, into line with a step and the change in the
// gradient over it. It leaves it as it is if the loss curves downwards there.
func UpdateBFGS(inverse, step, change []float64) {
	curvature, size := floats.Dot(change, step), len(step)
	if !(curvature > 0) {
		return
	}
	image := make([]float64, size)
	multiply(image, inverse, change)
	stretch := 1 + floats.Dot(change, image)/curvature
	for i, along := range step {
		row := inverse[i*size : (i+1)*size]
		floats.AddScaled(row, (stretch*along-image[i])/curvature, step)
		floats.AddScaled(row, -along/curvature, image)
	}
}
