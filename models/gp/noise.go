package gp

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/gp/internal/starts"
	"github.com/gradfit/gradfit/optim"
)

// completeNoise lists the noise, or those parameters of its formula that have no start.
func (t *task) completeNoise() error {
	most := t.rows.mostNoise(t.level)
	if t.Noise.IsZero() {
		u := starts.Unknown{Spans: []starts.Span{{Low: leastNoiseStart * most, High: most}}, Term: -1}
		t.Noise = t.addUnknown("noise", u, graph.Bounds(noiseFloor*most, math.Inf(1)))
	}
	for _, param := range t.Search {
		if p, _ := param.Param(); !t.Noise.DependsOn(param) || !p.Positive || len(param.Shape()) > 0 {
			continue
		}
		mean := graph.Mean(t.Noise)
		unit, err := graph.Eval(graph.Substitute(mean, param.To(graph.Const(2))).Sub(graph.Substitute(mean, param.To(graph.Const(1)))), t.noiseStart...)
		if err != nil {
			return err
		}
		if high := most / unit.Scalar(); high > 0 && vec.Finite(high) {
			t.addUnknown("", starts.Unknown{Param: param, Spans: []starts.Span{{Low: leastNoiseStart * high, High: high}}, Term: -1}, nil)
		}
	}
	return nil
}

// startNoise finds starts for the signed parameters that have none, as in exp(a + b·x): those that make the noise
// the same on every row, and a modest share of y's variance.
func (t task) startNoise() (start, error) {
	const share = 0.1
	if t.Noise.IsZero() || t.Noise.Err() != nil {
		return nil, nil
	}
	var held start
	params := graph.Params(t.Noise)
	for _, p := range params {
		if !p.NoStart || p.Positive {
			held = append(held, p.To(p.Start.Expr()))
		}
	}
	if len(held) == len(params) {
		return nil, nil
	}
	misses := graph.Log(graph.Substitute(t.Noise, held...)).Plus(-math.Log(share * t.rows.mostNoise(t.level)))
	fit, err := optim.Fit(context.Background(), graph.Sum(graph.Square(misses)), optim.Options{})
	if err != nil {
		return nil, fmt.Errorf("gp: no start was found for the parameters of the noise: %w", err)
	}
	return fit.Assignments(), nil
}

// mostNoise is the most that is likely, at a weight of 1.
func (r rows) mostNoise(level float64) float64 {
	noise := min(level, cmp.Or(stat.PopVariance(r.y, nil), level))
	if r.Weights != nil {
		noise *= stat.GeometricMean(r.Weights, nil)
	}
	return noise
}
