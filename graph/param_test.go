package graph_test

import (
	"math"
	"testing"

	"github.com/gradfit/gradfit/graph"
)

func TestUnknownHoldsAPlaceInsideItsBounds(t *testing.T) {
	inf := math.Inf(1)
	for _, bounds := range [][2]float64{{-inf, inf}, {0, inf}, {1, inf}, {50, inf}, {-inf, 1}, {-inf, 0}, {-inf, -7}, {0, 1}, {-3, -2}} {
		p, ok := graph.Unknown("a", graph.Bounds(bounds[0], bounds[1])).Param()
		if !ok || !p.NoStart || p.Start.Scalar() <= bounds[0] || p.Start.Scalar() >= bounds[1] {
			t.Errorf("between %v: %+v", bounds, p)
		}
	}
	if p, _ := graph.Unknown("a", graph.Positive, graph.Bounds(-1, 0.5)).Param(); p.Start.Scalar() != 0.25 {
		t.Errorf("a positive parameter below 0.5 is held at %v", p.Start)
	}
	if graph.Unknown("a", graph.Fixed).Err() == nil {
		t.Error("a fixed parameter with no value was accepted")
	}
}

func TestParamHandsOutACopyOfItsStart(t *testing.T) {
	a := graph.NewParam("a", 2)
	graph.Params(a)[0].Start.Data[0] = 5
	if p, _ := a.Param(); p.Start.Scalar() != 2 {
		t.Errorf("the start became %v", p.Start)
	}
}
