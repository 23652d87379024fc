//go:build !race

package graph

import "testing"

// The race detector makes sync.Pool drop what it is given.
func TestRunAllocatesNothing(t *testing.T) {
	forSeeds(t, 12, [3]int{3, 20, 90}, func(t *testing.T, g *generator, loss Expr) {
		binding := run(t, g.params, append(Gradient(loss, g.params...), loss))
		point := binding.Start()
		if allocations := testing.AllocsPerRun(10, func() { _ = binding.Run(point) }); allocations > 0 {
			t.Errorf("a run makes %v allocations", allocations)
		}
	})
}
