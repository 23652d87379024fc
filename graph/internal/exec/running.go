package exec

import (
	"math"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
)

// A long running sum needs no pass of its own. The sweep that makes its terms sums each band from zero,
// and the sweeps that read it add what the bands before have carried in.

// longestWhole is the length up to which a running sum or a concatenation is one step, which costs less to plan.
const longestWhole = 4 * tallestBand

// carries are what each band of a running sum lacks.
type carries struct {
	band   int
	totals []float64
}

// carried is the op that adds them.
var carried = &ir.Op{Name: "cumsum"}

// splitRunningSum adds v in its two parts, and returns the second.
func (s *sizer) splitRunningSum(v *value) *value {
	byBand := *v.node.Op
	byBand.Split = 1
	v.node, v.carries = &ir.Node{Kind: ir.Apply, Op: &byBand}, &carries{}
	return s.add(&value{node: &ir.Node{Kind: ir.Apply, Op: carried}, shape: v.shape, in: v.in, args: []*value{s.add(v)}})
}

// carry runs through the totals of v's bands. A band ends on just what the next begins with, so sums of positive terms never fall.
func (v *value) carry(band int) {
	c, bands, total := v.carries, ceilDiv(len(v.data), band), math.Copysign(0, -1)
	if c.band != band {
		c.band, c.totals = band, make([]float64, bands)
	}
	for i := range bands {
		last := min((i+1)*band, len(v.data)) - 1
		if v.node.Op.Runs == ir.Upward {
			i = bands - 1 - i
			last = i * band
		}
		c.totals[i], total = total, total+v.data[last]
	}
}

func addCarries(x *value) compute {
	return func(w *worker, dst []float64) {
		for at, band := w.top+w.row, x.carries.band; len(dst) > 0; {
			length := min(len(dst), band-at%band)
			simd.Add(dst[:length], x.data[at:][:length], x.carries.totals[at/band:][:1])
			at, dst = at+length, dst[length:]
		}
	}
}
