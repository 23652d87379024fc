package pwlr

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/polyline"
	"github.com/gradfit/gradfit/optim"
)

const (
	reweightings = 4
	// The pilot follows the data closely, but leaves each segment enough rows to outvote a few.
	pilotSegments, pilotRows = 4, 12 // For each segment to be learned; for each of its own.
	// A residual below smallResidual of the median is weighted as if it were that large.
	// One above wildResidual of it, which is 3 Gaussian deviations, counts in BIC as that.
	smallResidual, wildResidual = 0.2, 4.5
	jointIterations             = 500
)

// A robustFinder learns breaks under a loss other than squared error, which has no
// summaries. It searches under the weighted squared error that has the same gradient
// at a trial fit, and then polishes under the loss itself.
type robustFinder struct {
	model Model   // In the units of data.
	data  *sample // Sorted, with x from 0 to 1.
	pilot []float64
}

func (m Model) newRobustFinder(ctx context.Context, s *search, segments int) (*robustFinder, error) {
	y := floats.ScaleTo(make([]float64, len(s.Y)), s.yScale, s.Y)
	f := &robustFinder{model: m, data: &sample{polyline.Points{X: s.X, Y: y, W: s.W}, 0, 1, len(y)}}
	f.model.Penalty, f.model.MinWidth = m.Penalty/(s.data.most-s.data.least), s.minWidth
	if s.W != nil {
		f.model.Weights = graph.Vector(s.W)
	}
	knots := make([]float64, 1+max(min(pilotSegments*(segments+1), len(y)/pilotRows), 1))
	for j := range knots {
		knots[j] = s.at(float64(j*(len(s.distinct)-1)) / float64(len(knots)-1))
	}
	pilot, err := f.model.fitHeights(ctx, f.data, slices.Compact(knots), optim.Options{})
	if err != nil {
		return nil, err
	}
	f.pilot = f.residuals(pilot)
	return f, nil
}

func (f *robustFinder) residuals(c *Curve) []float64 {
	predicted := c.Predict(f.data.X)
	return floats.SubTo(predicted, f.data.Y, predicted)
}

func (f *robustFinder) find(ctx context.Context, segments int) ([]float64, float64, error) {
	var best *Curve
	// The pilot may miss a sharp feature, which equal residuals, and so equal weights, do not.
	for _, residuals := range [][]float64{f.pilot, slices.Repeat([]float64{typical(f.pilot)}, len(f.pilot))} {
		c, err := f.reweigh(ctx, residuals, segments)
		if err == nil && segments > 1 {
			c, err = f.polish(ctx, c)
		}
		if err != nil {
			return nil, 0, err
		}
		best = lower(best, c)
	}
	best, err := f.relocate(ctx, best)
	if err != nil {
		return nil, 0, err
	}
	residuals, wild := f.residuals(best), wildResidual*typical(f.pilot)
	for i, r := range residuals {
		residuals[i] = min(max(r, -wild), wild)
	}
	misfit, err := f.lossOf(graph.Vector(residuals)).Value()
	if err != nil {
		return nil, 0, err
	}
	return best.Knots, misfit.Scalar(), nil
}

// relocate tries each break in other places, under the loss itself. With few rows one
// outlier can change which place is best, and reweighting does not see that.
func (f *robustFinder) relocate(ctx context.Context, best *Curve) (*Curve, error) {
	const rowsTried, mostPlaces = 4000, 32
	places, before := min(rowsTried/f.data.count, mostPlaces), best
	for j := 1; j < len(best.Knots)-1; j++ {
		low, high := best.Knots[j-1]+f.model.MinWidth, best.Knots[j+1]-f.model.MinWidth
		for i := 0; i < places && ctx.Err() == nil; i++ {
			knots := slices.Clone(best.Knots)
			knots[j] = low + (high-low)*(float64(i)+0.5)/float64(places)
			c, err := f.model.fitHeights(ctx, f.data, knots, optim.Options{})
			if err != nil {
				return nil, err
			}
			best = lower(best, c)
		}
	}
	if best == before {
		return best, nil
	}
	return f.polish(ctx, best)
}

func lower(best, c *Curve) *Curve {
	if best == nil || c.Objective < best.Objective {
		return c
	}
	return best
}

func (f *robustFinder) lossOf(residuals graph.Expr) graph.Expr {
	return f.model.Loss(graph.Const(0), residuals, f.model.Weights)
}

// reweigh alternates between the search and the weights, for as long as the loss falls.
func (f *robustFinder) reweigh(ctx context.Context, residuals []float64, segments int) (best *Curve, err error) {
	for range reweightings {
		weighted := *f.data
		if weighted.W, err = f.weightsAt(residuals); err != nil {
			return nil, err
		}
		s, err := f.model.newSearch(&weighted)
		if err != nil {
			return nil, err
		}
		found, err := s.best(ctx, segments)
		if err != nil {
			return nil, err
		}
		c, err := f.model.fitHeights(ctx, f.data, found.knots, optim.Options{})
		if err != nil {
			return nil, err
		}
		if best = lower(best, c); best != c {
			break
		}
		residuals = f.residuals(c)
	}
	return best, nil
}

// weightsAt returns the weights at which squared error has the loss's gradient.
func (f *robustFinder) weightsAt(residuals []float64) ([]float64, error) {
	small, at := smallResidual*typical(residuals), make([]float64, len(residuals))
	for i, r := range residuals {
		at[i] = math.Copysign(max(math.Abs(r), small), r)
	}
	r := graph.Vector(at)
	weights, err := graph.Gradient(f.lossOf(r), r)[0].Div(r.Times(2)).Value()
	return weights.Data, err
}

// typical returns the median size of the residuals, or a small positive size if most are 0.
func typical(residuals []float64) float64 {
	sizes := make([]float64, len(residuals))
	for i, r := range residuals {
		sizes[i] = math.Abs(r)
	}
	return cmp.Or(max(median(sizes), closeFit*slices.Max(sizes)), 1)
}

// polish moves the breaks and the heights together under the loss itself.
func (f *robustFinder) polish(ctx context.Context, c *Curve) (*Curve, error) {
	m, r := f.model, newRoom(c.Knots, f.model.MinWidth, false, anywhere)
	knots := newLayout(r).knots
	heights := m.heightParams(c.Heights, slices.Max(c.Heights)-slices.Min(c.Heights))
	total := m.Loss(graph.Interpolate(graph.Vector(f.data.X), knots, heights), graph.Vector(f.data.Y), m.Weights)
	fit, err := optim.Fit(ctx, m.penalised(total, knots, heights), optim.Options{MaxIterations: jointIterations, Tolerance: leastGain})
	if err != nil {
		return nil, err
	}
	polished, err := m.fitHeights(ctx, f.data, r.knotsAt(fit.X), optim.Options{})
	if err != nil {
		return nil, err
	}
	return lower(c, polished), nil
}
