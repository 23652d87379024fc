package multistart

import (
	"context"
	"errors"
	"math"
	"sync"
	"testing"
)

// wells has a minimum at each whole number, and the lowest at 7.
type wells struct {
	polished func(from Scored[float64], known []Scored[float64])
	err      error
}

func depth(x float64) float64 { return math.Abs(math.Round(x)-7) + math.Abs(x-math.Round(x)) }

func (wells) Screen(_ context.Context, points []float64) (losses []float64, _ error) {
	for _, x := range points {
		losses = append(losses, depth(x))
	}
	return losses, nil
}

func (w wells) Polish(_ context.Context, _ int, from Scored[float64], known []Scored[float64]) (Scored[float64], error) {
	if w.polished != nil {
		w.polished(from, known)
	}
	x := math.Round(from.Point)
	return Scored[float64]{x, depth(x)}, w.err
}

func (wells) Neighbours(best Scored[float64], _ int) ([][]float64, error) {
	return [][]float64{{best.Point - 1.1}, {best.Point + 1.1}}, nil
}

func (wells) Resolution(float64) float64 { return 0.1 }

var plan = Plan{Polished: 2, PolishedNeighbours: 1, Rounds: 20}

func TestNeighboursLeadToTheLowestMinimum(t *testing.T) {
	minima, err := Run(t.Context(), wells{}, plan, []float64{math.NaN(), 0.2, 1.3, -4})
	if err != nil || len(minima) != 8 || minima[0].Point != 7 {
		t.Errorf("found %v, %v; want the eight depths from 7 down to 0", minima, err)
	}
}

func TestCancellingKeepsWhatWasFound(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	minima, err := Run(ctx, wells{polished: func(Scored[float64], []Scored[float64]) { cancel() }}, plan, []float64{1.3})
	if err != nil || len(minima) != 1 || minima[0].Point != 1 {
		t.Errorf("found %v, %v", minima, err)
	}
}

func TestTheOtherStartsRaceAgainstTheLeaders(t *testing.T) {
	var rivals sync.Map
	space := wells{polished: func(from Scored[float64], known []Scored[float64]) { rivals.Store(from.Point, len(known)) }}
	if _, err := Run(t.Context(), space, Plan{Polished: 1, Leaders: 2}, []float64{1}, []float64{6}, []float64{4}); err != nil {
		t.Fatal(err)
	}
	for start, want := range map[float64]int{6: 0, 4: 0, 1: 2} {
		if got, _ := rivals.Load(start); got != want {
			t.Errorf("the polish from %g knew %v minima, want %d", start, got, want)
		}
	}
}

func TestEveryPolishFailingIsAnError(t *testing.T) {
	failure := errors.New("no descent")
	if _, err := Run(t.Context(), wells{err: failure}, plan, []float64{1, 2}); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
