package regress

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/frame"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/regress/internal/mixed"
)

// keepDeviationErrors records what the band of a level's own curve needs (Booth and Hobert, 1998).
func (p *Predictor) keepDeviationErrors(f *fitting) error {
	// With this many levels, what the parameters' errors do to any one is next to nothing.
	const mostSlopes = 200_000
	slopes, err := f.modeSlopes(f.result, p.Uncertainty)
	if err != nil {
		return err
	}
	p.Rows = f.rowSample
	for k, e := range f.effects() {
		v := p.Params[slices.IndexFunc(p.Params, func(v Value) bool { return v.Name == e.param })]
		d := &v.Random[slices.IndexFunc(v.Random, func(d Deviations) bool { return d.Column == e.column })]
		if all := slopes[k].RawMatrix().Data; len(all) <= mostSlopes && vec.Finite(floats.Sum(all)) {
			d.Slopes = all
		}
		for j := range k + 1 {
			c, err := f.covariance(j, k)
			if err != nil {
				return err
			}
			p.Covariances = append(p.Covariances, c)
		}
	}
	return nil
}

// covariance is that of the effects in two places.
func (f *fitting) covariance(j, k int) (c mixed.Covariance, err error) {
	a, b := f.effects()[j], f.effects()[k]
	c = mixed.Covariance{Params: [2]string{a.param, b.param}, Columns: [2]string{a.column, b.column}}
	if a.column == b.column {
		ofNew := f.result.Scalar(a.spread) * f.result.Scalar(b.spread)
		if c.Values = slices.Clone(f.variances[k]); j != k {
			c.Values, err = f.result.ConditionalCovariance(a.values, b.values, nil)
			ofNew *= f.result.Scalar(f.factor[k].CorrelationWith(f.factor[j]))
		}
		c.Values = append(c.Values, ofNew)
		return c, err
	}
	pairs, err := f.pairsInRows(a, b)
	if err != nil {
		return c, err
	}
	values, err := f.result.ConditionalCovariance(a.values, b.values, pairs)
	for i, value := range values {
		const negligible = 0.05 // A correlation that moves a band by a fortieth at most.
		if math.Abs(value) > negligible*math.Sqrt(f.variances[j][pairs[i][0]]*f.variances[k][pairs[i][1]]) {
			c.Pairs, c.Values = append(c.Pairs, pairs[i]), append(c.Values, value)
		}
	}
	return c, err
}

// pairsInRows lists the levels that meet.
func (f *fitting) pairsInRows(a, b effect) (pairs [][2]int, err error) {
	width := len(b.levels)
	cells, err := graph.Eval(a.places(f.columns).Times(float64(width)).Add(b.places(f.columns)), f.with...)
	slices.Sort(cells.Data)
	for _, cell := range slices.Compact(cells.Data) {
		pairs = append(pairs, [2]int{int(cell) / width, int(cell) % width})
	}
	return pairs, err
}

// following is the deviations as they follow the free parameters, to first order.
func (d Deviations) following(free []graph.Expr) (graph.Expr, error) {
	if d.Slopes == nil {
		return graph.Vector(d.Values), nil
	}
	var flat []graph.Expr
	for _, param := range free {
		flat = append(flat, param.Flatten())
	}
	all := graph.Concat(flat...)
	if len(d.Slopes) == 0 || len(d.Slopes) != all.Shape().Size()*len(d.Values) {
		return graph.Expr{}, mixed.ErrMismatch
	}
	slopes := mat.NewDense(all.Shape().Size(), len(d.Values), d.Slopes)
	return graph.Vector(d.Values).Add(graph.Matrix(slopes.T()).MatMul(all.Sub(graph.Constant(all)))), nil
}

// widen adds the errors of the deviations to the half widths of a band of e that has those of the parameters. Its multiple
// is for the few levels. It gives way to the rows' own as far as a level's rows outweigh the population.
func (p *prediction) widen(halves []float64, e graph.Expr, ofLevels, ofRows float64) error {
	variances, ifNew, err := p.variances(e)
	for row := range min(len(halves), len(variances)) {
		variance, multiple := max(variances[row], 0), ofLevels
		if variance < ifNew[row] {
			multiple = ofRows + (ofLevels-ofRows)*variance/ifNew[row]
		}
		stdError := halves[row] / ofLevels
		halves[row] = multiple * math.Sqrt(stdError*stdError+variance)
	}
	return err
}

// variances gives that of e on each row, and what it would be if all the row's levels were new.
func (p *prediction) variances(e graph.Expr) (variances, ifNew []float64, _ error) {
	terms := map[[2]string]mixed.Term{}
	for _, param := range p.params {
		if param.effects == nil {
			continue
		}
		slope, err := graph.Pushforward(e, []graph.Expr{p.shifts[param.name]}, []graph.Expr{graph.Const(1)}).Value()
		if err != nil {
			return nil, nil, err
		}
		slopes, err := frame.PerRow(slope, p.rows)
		if err != nil {
			return nil, nil, err
		}
		for _, d := range param.effects {
			places, err := d.places(p.columns).Value()
			if err != nil {
				return nil, nil, err
			}
			terms[[2]string{param.name, d.column}] = mixed.Term{Slopes: slopes, Places: places.Data, Levels: len(d.levels)}
		}
	}
	variances, ifNew = make([]float64, p.rows), make([]float64, p.rows)
	for _, c := range p.covariances {
		if err := c.AddTo(variances, ifNew, terms[[2]string{c.Params[0], c.Columns[0]}], terms[[2]string{c.Params[1], c.Columns[1]}]); err != nil {
			return nil, nil, err
		}
	}
	return variances, ifNew, nil
}
