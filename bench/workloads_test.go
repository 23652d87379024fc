// Package bench times gradfit through its public API. BenchmarkWorkloads has the
// work that peers/compare.py sets beside JAX, PyTorch, scikit-learn and SciPy.
package bench

import (
	"maps"
	"slices"
	"testing"
)

var workloads = map[string]func(*testing.B){}

// workload registers gradfit's side of the workload of that name in peers/workloads.py.
func workload(name string, run func(b *testing.B)) { workloads[name] = run }

func BenchmarkWorkloads(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(workloads)) {
		b.Run(name, workloads[name])
	}
}
