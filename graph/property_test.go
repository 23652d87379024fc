package graph

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/gradfit/gradfit/graph/internal/bridge"
)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// near compares on the scale of the largest element, as the order of a sum moves its small ones.
func near(t testing.TB, what string, got, want []float64, tolerance float64) {
	t.Helper()
	scale := 1e-3
	for _, value := range want {
		scale = max(scale, math.Abs(value))
	}
	if len(got) != len(want) {
		t.Fatalf("%s: got %d numbers, want %d", what, len(got), len(want))
	}
	for i := range want {
		if agree := math.Abs(got[i]-want[i]) <= tolerance*scale; !agree {
			t.Fatalf("%s: element %d of %d is %v, want %v", what, i, len(want), got[i], want[i])
		}
	}
}

func run(t testing.TB, variables, outputs []Expr, with ...Assignment) *Binding {
	t.Helper()
	binding := must(must(Compile(variables, outputs...))(t).Bind(with...))(t)
	if err := binding.Run(binding.Start()); err != nil {
		t.Fatal(err)
	}
	return binding
}

func forSeeds(t *testing.T, count int, lengths [3]int, check func(t *testing.T, g *generator, loss Expr)) {
	for seed := range uint64(count) {
		t.Run(fmt.Sprint(lengths, seed), func(t *testing.T) {
			g := newGenerator(seed, lengths)
			check(t, g, g.loss())
		})
	}
}

func TestGradientsMatchDifferences(t *testing.T) {
	forSeeds(t, 150, [3]int{2, 3, 5}, func(t *testing.T, _ *generator, loss Expr) {
		if err := CheckGradient(loss); err != nil {
			t.Fatal(err)
		}
	})
}

func TestSecondDerivativesMatchDifferences(t *testing.T) {
	forSeeds(t, 60, [3]int{2, 3, 4}, func(t *testing.T, g *generator, loss Expr) {
		slope := Const(0)
		for _, gradient := range Gradient(loss, g.params...) {
			slope = slope.Add(Sum(Sin(gradient)))
		}
		if err := CheckGradient(slope); err != nil {
			t.Fatal(err)
		}
	})
}

func TestExecutorMatchesTapeMachine(t *testing.T) {
	check := func(t *testing.T, g *generator, loss Expr) {
		outputs := append(Gradient(loss, g.params...), loss)
		flat := make([]Expr, len(outputs))
		for i, output := range outputs {
			flat[i] = output.Flatten()
		}
		binding := run(t, g.params[:len(g.params)/2], outputs)
		if err := binding.Run(binding.Start()); err != nil { // a second run must find its buffers fit for use
			t.Fatal(err)
		}
		var got []float64
		for _, output := range binding.outputs() {
			got = append(got, output.Data...)
		}
		near(t, "outputs", got, must(bridge.Tape(Concat(flat...).node(), naive))(t), 1e-10)
	}
	forSeeds(t, 60, [3]int{2, 4, 7}, check)
	forSeeds(t, 30, [3]int{3, 37, 70}, check)
	forSeeds(t, 8, [3]int{2, 9, 141}, check)
}

func TestRebindingMatchesRebuilding(t *testing.T) {
	for seed := range uint64(40) {
		small, large := newGenerator(seed, [3]int{2, 3, 4}), newGenerator(seed, [3]int{2, 3, 45})
		smallLoss, largeLoss := small.loss(), large.loss()
		var with []Assignment
		for i, leaf := range leaves([]Expr{smallLoss}) {
			with = append(with, leaf.To(leaves([]Expr{largeLoss})[i]))
		}
		if slices.ContainsFunc(with, func(a Assignment) bool { return a.Target.shape().Cols != a.Value.shape().Cols }) {
			continue // only the row count is free
		}
		got := run(t, small.params, append(Gradient(smallLoss, small.params...), smallLoss), with...)
		for i, want := range run(t, large.params, append(Gradient(largeLoss, large.params...), largeLoss)).outputs() {
			near(t, fmt.Sprint("seed ", seed, " output ", i), got.Output(i).Data, want.Data, 0)
		}
	}
}

func TestSameBitsOnAnyNumberOfThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	forSeeds(t, 6, [3]int{3, 150, 400}, func(t *testing.T, g *generator, loss Expr) {
		outputs := append(Gradient(loss, g.params...), loss)
		runtime.GOMAXPROCS(1)
		want := run(t, g.params, outputs).outputs()
		for _, threads := range []int{2, 7} {
			runtime.GOMAXPROCS(threads)
			for i, got := range run(t, g.params, outputs).outputs() {
				near(t, fmt.Sprint(threads, " threads"), got.Data, want[i].Data, 0)
			}
		}
	})
}
