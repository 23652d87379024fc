package exec

import (
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// isLongStack reports whether v puts arrays end to end, and is long enough to be read from them a tile at a time.
func (v *value) isLongStack() bool {
	return v.node.Kind == ir.Apply && v.node.Op.Stacks && v.shape.Size() > longestWhole
}

// stacked makes a tile of v. One that is a stretch of a single part is read where it lies, unless it has to be kept.
func (l *loopBuilder) stacked(v *value) compute {
	slot, inPlace, cols := len(l.slotOf), !l.isRoot[v], v.shape.Cols
	ends, end := make([]int, len(v.args)), 0
	for i, part := range v.in {
		end += part.Size()
		ends[i] = end
	}
	from := func(at int) []float64 { // the rest of the part that holds this element
		i, _ := slices.BinarySearch(ends, at+1)
		return v.args[i].data[at-(ends[i]-v.in[i].Size()):]
	}
	return func(w *worker, dst []float64) {
		at, length := (w.top+w.row)*cols+w.col, w.cols
		if w.cols == cols {
			length = len(dst)
		}
		if rest := from(at); inPlace && length == len(dst) && length <= len(rest) {
			w.slots[slot] = rest[:length]
			return
		}
		for ; len(dst) > 0; at, dst = at+cols, dst[length:] {
			for filled := 0; filled < length; {
				filled += copy(dst[filled:length], from(at+filled))
			}
		}
	}
}
