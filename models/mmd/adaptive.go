package mmd

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd/internal/encode"
	"github.com/gradfit/gradfit/models/mmd/internal/relabel"
)

// The weights of the adaptive test's parts. They were chosen on trials 10,000 and up of bench/power,
// which its table does not use.
type weights struct {
	means, spread, correlations, columns float64
	scales                               [8]float64 // Of the median distance, half of it, a quarter, and so on.
}

// newWeights puts most on broad differences, such as a shift, unless the rows can resolve a fine pattern.
// Of the finer scales it favours a quarter of the median, which suits a pattern that repeats a few times across the data.
func newWeights(resolution float64) weights {
	broad := 0.08 + 7/(resolution*resolution)
	return weights{
		means: 0.68 * broad, spread: 0.05 * broad, correlations: 0.04 * broad, columns: 0.14 * broad,
		scales: [...]float64{0.09 * broad, 0.06, 0.7, 0.05, 0.05, 0.05, 0.05, 0.05},
	}
}

// adaptive pools the evidence of many tests on the same relabellings: of the means, the spread and the
// correlations; of each column alone; and of whitened RBF kernels at several scales. It also returns
// the RBF kernel that did best.
func (t *trial) adaptive(ctx context.Context) ([]float64, kernel.Kernel, error) {
	scales, resolution, err := t.scales()
	if err != nil {
		return nil, nil, err
	}
	byColumn, err := t.columnEvidence(ctx)
	if err != nil {
		return nil, nil, err
	}
	// A direction needs several rows to show a difference, so more landmarks than this add cost and no power.
	const rowsPerLandmark, leastLandmarks = 5, 64
	w, landmarks := newWeights(resolution), t.landmarks(min(max(t.size()/rowsPerLandmark, leastLandmarks), kernelLandmarks))
	scales = scales[:min(len(scales), len(w.scales))]
	tasks, err := t.relabellings.Evaluate(len(scales)+1, func(task int, l relabel.Labels) ([]relabel.Statistic, error) {
		defer t.work.Advance()
		if task == len(scales) {
			return t.momentParts(w, l), nil
		}
		features, err := t.whitened(ctx, scales[task], landmarks)
		if err != nil {
			return nil, err
		}
		parts := l.Parts(features)
		parts[0].Weight = w.scales[task]
		return parts, nil
	})
	if err != nil {
		return nil, nil, err
	}
	evidence, shares := t.relabellings.Weigh(slices.Concat(tasks...))
	observed := make([]float64, len(scales))
	for i := range observed {
		observed[i] = evidence[i][0]
	}
	for _, column := range byColumn {
		evidence, shares = append(evidence, column), append(shares, w.columns/float64(len(byColumn)))
	}
	return relabel.Pool(evidence, shares), rbf(scales[floats.MaxIdx(observed)]), nil
}

// scales are lengthscales that halve from the median distance down to that of near neighbours.
// The resolution is the median distance over that within which a unit has ten neighbours. It is near 1
// for few units or many columns, and it says how fine a pattern they could show.
func (t *trial) scales() (scales []float64, resolution float64, err error) {
	const scaleRows, neighbours = 200, 10
	const nearShare, belowNear = 0.01, 0.4 // The finest scale is no less than this multiple of this quantile of the distances.
	d := newDistances(t.points(t.draw(scaleRows)), euclidean)
	near, median := d.quantile(nearShare), d.quantile(0.5)
	if !vec.Finite(median) {
		return nil, 0, relabel.ErrNotFinite
	}
	for scale := median; scale >= belowNear*near; scale /= 2 {
		scales = append(scales, scale)
	}
	return scales, median / d.quantile(min(0.5, neighbours/float64(len(t.members)))), nil
}

// momentParts test the first two moments of the standardised rows: all the means at once, which is MMD
// under the linear kernel; the squared distance from the centre; and the product of each pair of columns.
func (t *trial) momentParts(w weights, l relabel.Labels) []relabel.Statistic {
	const mostPaired = 20 // Columns. The pairs of more are too many to try one by one.
	numbers := slices.DeleteFunc(slices.Clone(t.standard), encode.Coordinate.IsIndicator)
	width, pairs := len(t.standard), 0
	if len(numbers) <= mostPaired {
		pairs = len(numbers) * (len(numbers) - 1) / 2
	}
	z := make([]float64, 0, width)
	features := t.features(width+1+pairs, func(out, row []float64) {
		z = z[:0]
		for i, c := range t.standard {
			if out[i] = c.Clipped(row); !c.IsIndicator() {
				z = append(z, out[i])
			}
		}
		out = append(out[:width], floats.Dot(z, z))
		for i := 0; i < len(z) && pairs > 0; i++ {
			for _, earlier := range z[:i] {
				out = append(out, z[i]*earlier)
			}
		}
	})
	sets, shares := []simd.Matrix{featureRows(features, 0, width), featureRows(features, width, width+1)}, []float64{w.means, w.spread}
	for i := width + 1; i < features.Rows; i++ {
		sets, shares = append(sets, featureRows(features, i, i+1)), append(shares, w.correlations/float64(pairs))
	}
	parts := l.Parts(sets...)
	for i := range parts {
		parts[i].Weight = shares[i]
	}
	return parts
}
