package exec

import (
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

// The gradient of a lag or a difference is a value moved down by a few rows. Where one sweep makes such
// values and another only moves them, the first feeds the second band by band, through windows that
// stay in cache. A window holds a band, after the last rows of the band before.

// streamed is the size, 512 KiB, above which a stored value leaves L2 before it is read.
const streamed = 64 << 10

// joinFeeders merges such pairs among the stages from the given one on.
func (s *scheduler) joinFeeders(from int) {
	for i := from; i < len(s.stages); i++ {
		feeder := s.stages[i].sweep
		if feeder == nil || feeder.feeder != nil || feeder.mirrored {
			continue
		}
		passed := slices.DeleteFunc(slices.Clone(feeder.stores), func(v *value) bool { return v.reduces })
		if !slices.ContainsFunc(passed, func(v *value) bool { return v.shape.Size() > streamed }) {
			continue
		}
		later := s.stages[i+1:]
		j := slices.IndexFunc(later, readsAnyOf(passed))
		if j < 0 || later[j].sweep == nil || slices.ContainsFunc(later[j+1:], readsAnyOf(passed)) {
			continue
		}
		// What needs the feeder's sums must wait for the pair.
		sums := slices.DeleteFunc(slices.Clone(feeder.stores), func(v *value) bool { return !v.reduces })
		var before, after []stage
		for _, st := range later[:j] {
			if readsAnyOf(sums)(st) {
				after, sums = append(after, st), append(sums, st.writes()...)
			} else {
				before = append(before, st)
			}
		}
		if pair := later[j]; !readsAnyOf(sums)(pair) && pair.sweep.takeFeeder(feeder, passed) {
			pair.reads = slices.Concat(pair.reads, s.stages[i].reads)
			s.stages = slices.Replace(s.stages, i, i+j+2, slices.Concat(before, []stage{pair}, after)...)
			i--
		}
	}
}

func readsAnyOf(values []*value) func(stage) bool {
	return func(st stage) bool {
		return slices.ContainsFunc(st.reads, func(v *value) bool { return slices.Contains(values, v) })
	}
}

// takeFeeder reports false, and changes nothing, unless s can do with windows on the passed values.
func (s *sweep) takeFeeder(feeder *sweep, passed []*value) bool {
	band, lag := min(s.band, feeder.band), 0
	for _, v := range s.members {
		if !slices.ContainsFunc(v.args, func(arg *value) bool { return slices.Contains(passed, arg) }) {
			continue
		}
		if v.node.Kind != ir.Pad {
			return false
		}
		lag = max(lag, v.sizes[0])
	}
	if s.feeder != nil || s.mirrored || lag > band || slices.ContainsFunc(passed, func(v *value) bool { return v.outputs > 0 }) {
		return false
	}
	s.feeder, s.band, feeder.band = feeder, band, band
	if feeder.partialSize > s.partialSize { // the larger sums say how many chunks can be afforded
		s.chunks = feeder.chunks
	}
	feeder.chunks, feeder.passed = s.chunks, passed
	feeder.stores = slices.DeleteFunc(feeder.stores, func(v *value) bool { return !v.reduces })
	for i, v := range passed {
		v.window = &window{i, lag}
	}
	return true
}

// window says where among a worker's windows a value is, and how many rows come before the band.
type window struct{ index, lag int }

// fedChunk takes the rows of a chunk through the feeder and then through s, a band at a time.
func (s *sweep) fedChunk(worker, chunk, from, to int) {
	s.feeder.prime(s.feeder.begin(worker, chunk), from)
	first, second := s.feeder.begin(worker, chunk), s.begin(worker, chunk)
	for top := from; top < to && first.err == nil && second.err == nil; top += s.band {
		height := min(s.band, to-top)
		s.feeder.fill(first, top, height)
		s.runBand(second, top, height)
		s.feeder.slide(first, height)
	}
	s.feeder.errs[chunk], s.errs[chunk] = first.err, second.err
}

// prime fills the windows with the rows before a chunk. It spoils the feeder's sums.
func (s *sweep) prime(w *worker, top int) {
	if top == 0 {
		for _, data := range w.windows {
			clear(data)
		}
		return
	}
	lag := s.passed[0].window.lag
	s.fill(w, top-lag, lag)
	s.slide(w, lag)
}

// fill runs the feeder on a band. Any rows of it beyond the feeder's last are zeros.
func (s *sweep) fill(w *worker, top, height int) {
	own := min(max(s.rows-top, 0), height)
	if own > 0 {
		s.runBand(w, top, own)
	}
	for _, v := range s.passed {
		clear(w.from(place{v, -1})[own*v.shape.Cols : height*v.shape.Cols])
	}
}

// slide moves the windows down by the height of the band that they hold.
func (s *sweep) slide(w *worker, height int) {
	for i, v := range s.passed {
		copy(w.windows[i][:v.window.lag*v.shape.Cols], w.windows[i][height*v.shape.Cols:])
	}
}
