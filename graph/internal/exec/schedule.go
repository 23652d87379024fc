package exec

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

const (
	// spareElements is how much a plan may store, 16 MiB, of what it could also compute again.
	spareElements = 2 << 20
	// cachedElements is the size, 1 MiB, up to which reading values back beats computing them again.
	cachedElements = 128 << 10
	// costlyElements is that size, 8 MiB, for a transcendental function, which takes longer than a read from L3.
	costlyElements = 1 << 20
)

type scheduler struct {
	order  []*value
	spare  int
	cached int // elements of arithmetic that are stored only to be read back
	stages []stage

	varying     bool             // which values the current phase is for
	waiting     map[int][]*value // those that a sweep could store now, by its rows
	overwriting []*value         // ops that could run now, and would rather go last
}

// stage is a step before its memory is assigned: one whole value, or a sweep.
type stage struct {
	whole *value
	sweep *sweep
	reads []*value
}

func (st stage) writes() []*value {
	switch {
	case st.whole != nil:
		return []*value{st.whole}
	case st.sweep.feeder != nil:
		return slices.Concat(st.sweep.stores, st.sweep.feeder.stores)
	}
	return st.sweep.stores
}

// schedule orders the work: first what depends on data alone, then the rest.
func schedule(order []*value) (hoisted, steps []step, err error) {
	s := scheduler{order: order, spare: spareElements, waiting: map[int][]*value{}}
	s.hoist()
	s.phase(false)
	fixed := len(s.stages)
	s.phase(true)
	s.joinFeeders(fixed)
	for _, v := range order {
		if err := v.checkSize(); err != nil {
			return nil, nil, err
		}
	}
	for i, st := range s.stages {
		if st.whole != nil {
			steps = append(steps, step{wholeStep(st.whole, s.mayOverwrite(i)), st.reads, st.writes()})
		} else {
			steps = append(steps, step{st.sweep.allocate(), st.reads, st.writes()})
		}
	}
	return steps[:fixed], steps[fixed:], nil
}

// hoist stores what every run reads and no variable changes, unless it is far larger than the data.
func (s *scheduler) hoist() {
	largest := 0
	for _, v := range s.order {
		if v.role == given {
			largest = max(largest, v.shape.Size())
		}
	}
	everyRun := map[*value]bool{}
	for _, v := range slices.Backward(s.order) {
		if v.varies || v.stored || !slices.ContainsFunc(v.users, func(user *value) bool { return user.varies || everyRun[user] }) {
			continue
		}
		v.stored = !v.trivial() && (v.shape.Size() <= largest || s.afford(v))
		everyRun[v] = !v.stored
	}
}

func (s *scheduler) afford(v *value) bool {
	if v.shape.Size() > s.spare {
		return false
	}
	s.spare -= v.shape.Size()
	return true
}

// phase schedules the stored values that vary, or those that do not. Sweeps wait for the steps
// that need none, and long sweeps for short ones, so that each takes in as much work as it can.
// An op that overwrites its input goes last, after the input's other readers.
func (s *scheduler) phase(varying bool) {
	s.varying = varying
	for _, v := range s.order {
		v.ready, v.available = false, 0
	}
	s.advance(s.order)
	for len(s.waiting) > 0 || len(s.overwriting) > 0 {
		if len(s.waiting) == 0 {
			v := slices.MaxFunc(s.overwriting, byIndex)
			s.overwriting = slices.DeleteFunc(s.overwriting, func(other *value) bool { return other == v })
			s.addWhole(v)
			s.advance(v.users)
			continue
		}
		rows := slices.Min(slices.Collect(maps.Keys(s.waiting)))
		roots := slices.SortedFunc(slices.Values(s.waiting[rows]), byIndex)
		delete(s.waiting, rows)
		for _, v := range s.addSweep(roots).stores {
			s.advance(v.users)
		}
	}
}

func byIndex(u, v *value) int { return cmp.Compare(u.index, v.index) }

// advance finds which of the values have become ready, and then which of their users.
func (s *scheduler) advance(values []*value) {
	for _, v := range values {
		if v.done || v.ready || !v.computable() {
			continue
		}
		v.ready = true
		switch {
		case !v.stored || v.varies != s.varying:
		case v.role != whole:
			s.waiting[v.rows] = append(s.waiting[v.rows], v)
		case v.node.Op != nil && v.node.Op.Overwrites:
			s.overwriting = append(s.overwriting, v)
		default:
			s.addWhole(v)
		}
		s.advance(v.users)
	}
}

// computable reports whether each argument is done, or can be made band by band in the same sweep.
func (v *value) computable() bool {
	for ; v.available < len(v.args); v.available++ {
		arg := v.args[v.available]
		streams := v.splits(v.available) && arg.ready && arg.role != whole && !arg.reduces && (!arg.stored || !arg.symmetric())
		if !arg.done && !streams {
			return false
		}
	}
	return true
}

func (s *scheduler) addWhole(v *value) {
	for i, arg := range v.args {
		arg.lowerOnly = arg.lowerOnly && i == 0 && v.node.Op != nil && v.node.Op.ReadsLower
	}
	v.scheduled, v.done = true, true
	v.lowerOnly = v.node.Op != nil && v.node.Op.Symmetric && v.outputs == 0
	s.stages = append(s.stages, stage{whole: v, reads: v.args})
}

func (s *scheduler) addSweep(roots []*value) *sweep {
	var members, reads []*value
	seen := make(map[*value]bool, ir.TypicalNodes)
	var visit func(v *value)
	visit = func(v *value) {
		if seen[v] {
			return
		}
		seen[v] = true
		if v.done {
			reads = append(reads, v)
			return
		}
		for _, arg := range v.args {
			visit(arg)
		}
		v.scheduled = true
		members = append(members, v)
	}
	for _, root := range roots {
		visit(root)
	}
	for _, v := range s.summaries(members) {
		visit(v)
	}
	s.keep(members, roots[0].varies)
	added := newSweep(members, roots[0].rows)
	s.stages = append(s.stages, stage{sweep: added, reads: reads})
	for _, v := range members {
		v.done = v.stored
	}
	return added
}

// summaries stores the narrow values that a sweep could make from its wide members, although nothing can use
// them yet. Otherwise a later sweep would compute the wide ones again, only to sum them.
func (s *scheduler) summaries(members []*value) (found []*value) {
	seen := map[*value]bool{}
	var follow func(v *value)
	follow = func(v *value) {
		for _, user := range v.users {
			if seen[user] || user.scheduled || !user.ready || user.stored || !user.varies {
				continue
			}
			seen[user] = true
			if user.role != tiled && 2*user.shape.Cols <= v.shape.Cols && s.afford(user) {
				user.stored, found = true, append(found, user)
			} else {
				follow(user)
			}
		}
	}
	for _, v := range members {
		if s.varying && v.shape.Cols > 1 && v.shape.Size() > cachedElements && !v.stored && !v.trivial() {
			follow(v)
		}
	}
	return found
}

// keep stores those members that a later sweep would compute again, if that pays.
func (s *scheduler) keep(members []*value, varies bool) {
	again := map[*value]bool{}
	for _, v := range slices.Backward(members) {
		if v.stored || !slices.ContainsFunc(v.users, func(user *value) bool { return !user.scheduled || again[user] }) {
			continue
		}
		v.stored = v.varies == varies && !v.trivial() && v.node.Parity != ir.Odd && s.cheaperToRead(v) && s.afford(v)
		again[v] = !v.stored
	}
}

// cheaperToRead reports whether reading v back beats computing it again. Arithmetic shares the cache.
func (s *scheduler) cheaperToRead(v *value) bool {
	switch size := v.shape.Size(); {
	case v.node.Fn != nil && !v.transcendental():
		if s.cached+size > cachedElements {
			return false
		}
		s.cached += size
		return true
	case size <= cachedElements:
		return true
	case v.role == tiled:
		return size <= costlyElements && v.transcendental() && !v.symmetric()
	}
	return v.node.Kind != ir.Product || v.in[0].Cols > 1
}

// mayOverwrite reports whether the op of the i-th stage can work in its input's memory.
func (s *scheduler) mayOverwrite(i int) bool {
	v := s.stages[i].whole
	if v.node.Op == nil || !v.node.Op.Overwrites {
		return false
	}
	in := v.args[0]
	if in.role == given || in.isView() || in.outputs > 0 || slices.ContainsFunc(in.users, (*value).isView) {
		return false
	}
	for j, other := range s.stages {
		// A hoisted reader may run again on its own, when only its other inputs have changed.
		if (j > i || j < i && !in.varies) && slices.Contains(other.reads, in) {
			return false
		}
	}
	return true
}
