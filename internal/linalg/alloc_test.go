//go:build !race

package linalg

import "testing"

// The race detector makes sync.Pool drop what it is given.
func TestNothingAllocates(t *testing.T) {
	for _, n := range []int{30, 300} {
		run, _ := chained(n)
		if count := testing.AllocsPerRun(5, run); count > 0 {
			t.Errorf("size %d: %v allocations", n, count)
		}
	}
}
