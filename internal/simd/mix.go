package simd

import (
	"math"
	"slices"
)

// NewMixer ties a product to its memory. Row i of its left factor begins at memory[rows[i]]. Both dst and origin
// have as many rows, and may be the same. A nil origin is zero, and so are nil weights.
func NewMixer(dst, origin, memory []float64, rows []int, matrix *[MaxLanes * MaxLanes]float64, weights []float64) *Mixer {
	for _, start := range rows {
		_ = memory[start:][MaxLanes-1]
	}
	size := len(rows) * MaxLanes
	if origin == nil {
		origin = make([]float64, size)
	}
	if weights == nil {
		weights = make([]float64, len(rows))
	}
	return &Mixer{dst[:size], origin[:size], memory, matrix[:], weights[:len(rows)], slices.Clone(rows)}
}

// Run sets dst to origin + scale × the product. It returns the sum of the absolute changes in dst, with a weight for each row.
func (m *Mixer) Run(scale float64) (change float64) { return mix(m, scale) }

func mixPlain(m *Mixer, scale float64) (change float64) {
	for i, start := range m.rows {
		a, dst, origin := (*[MaxLanes]float64)(m.memory[start:]), m.dst[i*MaxLanes:][:MaxLanes], m.origin[i*MaxLanes:][:MaxLanes]
		b, moved := (*[MaxLanes * MaxLanes]float64)(m.matrix), 0.0
		for j := range MaxLanes {
			sum := (a[0]*b[j] + a[1]*b[8+j]) + (a[2]*b[16+j] + a[3]*b[24+j]) + ((a[4]*b[32+j] + a[5]*b[40+j]) + (a[6]*b[48+j] + a[7]*b[56+j]))
			value := origin[j] + scale*sum
			moved, dst[j] = moved+math.Abs(value-dst[j]), value
		}
		change += m.weights[i] * moved
	}
	return change
}
