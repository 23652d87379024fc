package optim_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/optim"
)

// clusters has correlated rows around some centres, far from the origin, and parameters whose true values it keeps.
type clusters struct {
	x       graph.Expr
	centres [][]float64
	units   []float64 // of each column
	truth   []graph.Assignment
}

func newClusters(seed uint64, count, dims int, unitRatio float64) *clusters {
	random, c := rand.New(rand.NewPCG(seed, 7)), &clusters{centres: make([][]float64, count)}
	for j := range dims {
		c.units = append(c.units, 0.3*math.Pow(unitRatio, float64(j)))
		for k, place := range random.Perm(count) {
			c.centres[k] = append(c.centres[k], c.units[j]*(40+5*float64(place)+random.Float64()))
		}
	}
	rows := make([][]float64, 60*count)
	for i := range rows {
		shared := random.NormFloat64() / 2
		for j, centre := range c.centres[max(random.IntN(count+1)-1, 0)] {
			rows[i] = append(rows[i], centre+c.units[j]*(shared+random.NormFloat64()))
		}
	}
	c.x = graph.Rows(rows)
	return c
}

func (c *clusters) unknown(truth graph.Expr, options ...graph.ParamOption) graph.Expr {
	ones, _ := graph.Eval(graph.Broadcast(graph.Const(1), truth))
	param := graph.NewArrayParam(fmt.Sprint("p", len(c.truth)), ones.Expr(), append(options, graph.NoStart)...)
	c.truth = append(c.truth, param.To(truth))
	return param
}

// mixture takes each component's log density, given the rows less its centre.
func (c *clusters) mixture(density func(gaps graph.Expr) graph.Expr) graph.Expr {
	var parts []graph.Expr
	left := graph.Const(1)
	for k, centre := range c.centres {
		weight := left
		if k < len(c.centres)-1 {
			weight = left.Mul(c.unknown(graph.Const(0.4), graph.Bounds(0, 1)))
			left = left.Sub(weight)
		}
		parts = append(parts, graph.Log(weight).Add(density(c.x.Sub(c.unknown(graph.Vector(centre))))))
	}
	return graph.Sum(graph.RowLogSumExp(graph.Columns(parts...))).Neg()
}

func (c *clusters) factor() graph.Expr {
	var entries []graph.Expr
	for i, unit := range c.units {
		for range i {
			entries = append(entries, c.unknown(graph.Const(0)))
		}
		entries = append(entries, c.unknown(graph.Const(unit), graph.Positive))
		for range len(c.units) - 1 - i {
			entries = append(entries, graph.Const(0))
		}
	}
	return graph.Concat(entries...).Reshape(len(c.units), len(c.units))
}

func whitened(l, gaps graph.Expr) graph.Expr {
	return graph.ColSums(graph.Square(graph.SolveLower(l, gaps.T()))).Times(-0.5).Sub(graph.Sum(graph.Log(graph.Diagonal(l))))
}

var clusterLosses = map[string]struct {
	unitRatio float64
	loss      func(*clusters) graph.Expr
}{
	"full": {12, func(c *clusters) graph.Expr {
		return c.mixture(func(gaps graph.Expr) graph.Expr { return whitened(c.factor(), gaps) })
	}},
	"shared covariance": {12, func(c *clusters) graph.Expr {
		l := c.factor()
		covariance := l.MatMul(l.T())
		return c.mixture(func(gaps graph.Expr) graph.Expr {
			return graph.ColSums(gaps.T().Mul(graph.Solve(covariance, gaps.T()))).Add(graph.LogDet(covariance)).Times(-0.5)
		})
	}},
	"diagonal": {2, func(c *clusters) graph.Expr {
		return c.mixture(func(gaps graph.Expr) graph.Expr {
			logs := c.unknown(graph.Log(graph.Vector(c.units)))
			return graph.RowSums(graph.NormalLogPDF(gaps.Div(graph.Exp(logs)))).Sub(graph.Sum(logs))
		})
	}},
	"k-means": {1, func(c *clusters) graph.Expr {
		return graph.Sum(graph.RowLargest(graph.SquaredDistances(c.x, c.unknown(graph.Rows(c.centres))).Neg())).Neg()
	}},
	"soft k-means": {1, func(c *clusters) graph.Expr {
		return graph.Sum(graph.RowLogSumExp(graph.SquaredDistances(c.x, c.unknown(graph.Rows(c.centres))).Times(-5))).Neg()
	}},
}

func TestCentresNeedNoStarts(t *testing.T) {
	for _, trial := range []struct {
		loss        string
		count, dims int
	}{{"full", 2, 2}, {"shared covariance", 2, 2}, {"diagonal", 2, 2}, {"k-means", 4, 3}, {"soft k-means", 3, 2}, {"k-means", 7, 10}, {"soft k-means", 8, 4}} {
		t.Run(fmt.Sprint(trial), func(t *testing.T) {
			kind := clusterLosses[trial.loss]
			c := newClusters(1, trial.count, trial.dims, kind.unitRatio)
			problem := optim.NewProblem(kind.loss(c))
			want := must(problem.Fit(t.Context(), optim.Options{NoSearch: true}, c.truth...))(t)
			if got := must(problem.Fit(t.Context(), optim.Options{}))(t); !got.Status.OK() || got.Loss > want.Loss+1e-3 {
				t.Errorf("%s at %g, for %g", got.Status, got.Loss, want.Loss)
			}
		})
	}
}

func TestADeadComponentIsSearchedAgain(t *testing.T) {
	c := newClusters(1, 2, 2, 12)
	problem := optim.NewProblem(clusterLosses["full"].loss(c))
	want := must(problem.Fit(t.Context(), optim.Options{}, c.truth...))(t)
	weight, centre := c.truth[0].Target, c.truth[1].Target
	astray := append(c.truth, weight.To(graph.Const(0.1)), centre.To(graph.Vector([]float64{0, 0})))
	if dead := must(problem.Fit(t.Context(), optim.Options{NoSearch: true}, astray...))(t); dead.Scalar(weight) != 0 {
		t.Fatalf("these starts lead to a weight of %g", dead.Scalar(weight))
	}
	if got := must(problem.Fit(t.Context(), optim.Options{}, astray...))(t); got.Loss > want.Loss+1e-3 || got.Warnings == nil {
		t.Errorf("%g for %g, with the warnings %q", got.Loss, want.Loss, got.Warnings)
	}
}
