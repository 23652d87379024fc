package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMixerMatchesPlainLoops(t *testing.T) {
	eachLevel(t, func(t *testing.T, rng *rand.Rand) {
		for _, rows := range [][]int{nil, {3}, {16, 0, 16, 5, 32}} {
			const scale = -3
			size := len(rows) * MaxLanes
			dst, origin, memory := fenced(t, rng, size, whole), fenced(t, rng, size, whole), fenced(t, rng, 40, whole)
			matrix, weights := fenced(t, rng, MaxLanes*MaxLanes, whole), fenced(t, rng, len(rows), whole)
			want, wantChange := slices.Clone(origin), 0.0
			for e := range want {
				for k := range MaxLanes {
					want[e] += scale * memory[rows[e/MaxLanes]+k] * matrix[k*MaxLanes+e%MaxLanes]
				}
				wantChange += weights[e/MaxLanes] * math.Abs(want[e]-dst[e])
			}
			change := NewMixer(dst, origin, memory, rows, (*[MaxLanes * MaxLanes]float64)(matrix), weights).Run(scale)
			if !slices.Equal(dst, want) || change != wantChange {
				t.Errorf("rows %v: got %v and a change of %v, want %v and %v", rows, dst, change, want, wantChange)
			}
		}
	})
}
