package front

import (
	"math"
	"slices"
)

// noise is the covariance of the cells of each bin. Each cell has a variance of its own, which is
// linear in its mean. All are also multiplied by one random lump, such as the bin's mappability.
type noise struct {
	*bins
	variances []float64 // Of each cell's own noise.
	units     []float64 // A factor on each curve's variances, since curves may be scaled unequally.
	lumpiness float64   // The variance of the lump at one position.
	trust     []float64 // Each bin's weight by Huber's rule, which is below 1 for an outlier.

	// A bin's precision matrix is the diagonal of its weights, less the outer product of its loadings.
	weights, loadings []float64
}

func newNoise(b *bins) *noise {
	cells := len(b.cells)
	return &noise{
		bins: b, units: slices.Repeat([]float64{1}, b.curves), trust: slices.Repeat([]float64{1}, len(b.sizes)),
		weights: make([]float64, cells), loadings: make([]float64, cells),
	}
}

// A binResidual is a bin's residuals r, seen along its means m, with v the variances.
type binResidual struct {
	along, size   float64 // Σ m·r/v and Σ m²/v.
	along2, size2 float64 // The sums of the squares of their terms.
	squares       float64 // Σ r²/v.
	lump          float64 // The lump's variance, once the bin has been seen.
}

func (n *noise) residual(means []float64, i int) (b binResidual) {
	for t, c := range n.at(i) {
		m := means[i*n.curves+t]
		r, precision := c.y-m, 1/n.variances[i*n.curves+t]
		along, size := m*r*precision, m*m*precision
		b = binResidual{b.along + along, b.size + size, b.along2 + along*along, b.size2 + size*size, b.squares + r*r*precision, 0}
	}
	b.lump = n.lumpiness / (n.sizes[i] + n.lumpiness*b.size)
	return b
}

// update estimates the noise from a fit's residuals, by the method of moments.
func (n *noise) update(f *fit) {
	if n.variances == nil {
		n.variances = slices.Repeat([]float64{1}, len(n.cells))
		n.updateVariances(f)
	}
	n.updateLumpiness(f.means)
	n.updateVariances(f)
	n.updateLumpiness(f.means)
	n.updateWeights(f.means)
}

// updateLumpiness takes it from the products of different curves' residuals.
func (n *noise) updateLumpiness(means []float64) {
	var products, expected float64
	for i, positions := range n.sizes {
		b := n.residual(means, i)
		own := 1 - b.lump*b.size // The share of the variance along the means that is not the lump's.
		w := n.trust[i] * own * own / positions
		products, expected = products+w*(b.along*b.along-b.along2), expected+w*(b.size*b.size-b.size2)/positions
	}
	if n.lumpiness = 0; products > 0 && expected > 0 {
		n.lumpiness = products / expected
	}
}

// updateVariances draws a line through the variances of the low cells and of the high ones.
func (n *noise) updateVariances(f *fit) {
	const (
		highShare = 0.3  // Of a curve's range. Above it a cell is high.
		leastLow  = 0.02 // The least variance, over that of the high cells: an empty background is not exact.
		leastSD   = 1e-4 // Over the high cells' mean, for data without noise.
		unitPrior = 10   // A curve's unit is pulled towards 1 as if by this many cells.
	)
	type moments struct{ count, mean, squares, freedom float64 }
	lowest, highest := slices.Clone(f.means[:n.curves]), slices.Clone(f.means[:n.curves])
	for at, m := range f.means {
		t := at % n.curves
		lowest[t], highest[t] = min(lowest[t], m), max(highest[t], m)
	}
	var low, high moments
	highs := make([]moments, n.curves)
	for i := range n.sizes {
		b := n.residual(f.means, i)
		for t, c := range n.at(i) {
			if c.weight == 0 {
				continue
			}
			m := f.means[i*n.curves+t]
			own, freedom := c.y-m-m*b.lump*b.along, 1-b.lump*m*m/n.variances[i*n.curves+t]
			squares, group := n.trust[i]*c.weight*own*own, &low
			if m >= lowest[t]+highShare*(highest[t]-lowest[t]) {
				group, highs[t] = &high, moments{highs[t].count + 1, highs[t].mean + m, highs[t].squares + squares, highs[t].freedom + freedom}
			}
			*group = moments{group.count + 1, group.mean + m, group.squares + squares/n.units[t], group.freedom + freedom}
		}
	}
	cells := low.count + high.count
	unfitted := max(1-float64(len(f.params))/cells, 0.25)
	highMean, lowMean := high.mean/high.count, low.mean/max(low.count, 1)
	highVariance := max(high.squares/high.freedom/unfitted, leastSD*leastSD*highMean*highMean, math.SmallestNonzeroFloat32)
	lowVariance, slope := highVariance, 0.0
	if low.count > 0 && lowMean < highMean {
		lowVariance = min(low.squares/low.freedom/unfitted, highVariance)
		slope = (highVariance - lowVariance) / (highMean - lowMean)
	}
	variance := func(mean float64) float64 {
		return max(lowVariance+slope*(mean-lowMean), lowVariance/2, leastLow*highVariance)
	}
	for t, h := range highs {
		n.units[t] = (h.squares/unfitted/variance(h.mean/max(h.count, 1)) + unitPrior) / (h.freedom + unitPrior)
	}
	for at, c := range n.cells {
		n.variances[at] = n.units[at%n.curves] * variance(f.means[at]) / c.weight
	}
}

// lagged gathers the correlation of a series with itself, one step on.
type lagged struct{ products, squares float64 }

func (l *lagged) add(last, next float64) {
	l.products, l.squares = l.products+last*next, l.squares+next*next
}

// inflation is the long-run variance of an AR(1) series over its variance.
func (l lagged) inflation() float64 {
	const mostCorrelation = 0.85 // More cannot be told from a fault in the shape.
	if !(l.products > 0) {
		return 1
	}
	r := min(l.products/l.squares, mostCorrelation)
	return (1 + r) / (1 - r)
}

// updateWeights inflates each part of the noise by its correlation from bin to bin, and discounts outliers.
func (n *noise) updateWeights(means []float64) {
	outlying := float64(n.curves) + 5*math.Sqrt(2*float64(n.curves)) // Five deviations of chi-squared.
	var own, lumps lagged
	last := make([]float64, n.curves+1)
	for i := range n.sizes {
		b := n.residual(means, i)
		n.trust[i] = min(outlying/max(b.squares-b.lump*b.along*b.along, 0), 1)
		for t, c := range n.at(i) {
			m := means[i*n.curves+t]
			z := (c.y - m - m*b.lump*b.along) * math.Sqrt(n.trust[i]/n.variances[i*n.curves+t])
			own.add(last[t], z)
			last[t] = z
		}
		z := b.along * b.lump * math.Sqrt(n.trust[i]*n.sizes[i])
		lumps.add(last[n.curves], z)
		last[n.curves] = z
	}
	lumpiness, inflation := n.lumpiness*lumps.inflation(), own.inflation()
	for i, positions := range n.sizes {
		from, to, size := i*n.curves, (i+1)*n.curves, 0.0
		for at := from; at < to; at++ {
			n.weights[at] = 1 / (inflation * n.variances[at])
			size += means[at] * means[at] * n.weights[at]
		}
		root := math.Sqrt(n.trust[i] * lumpiness / (positions + lumpiness*size))
		for at := from; at < to; at++ {
			n.loadings[at] = root * means[at] * n.weights[at]
			n.weights[at] *= n.trust[i]
		}
	}
}
