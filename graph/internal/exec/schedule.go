package exec

import (
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

const (
	// spareElements is how much a plan may store, 16 MiB, of what it could also compute again.
	spareElements = 2 << 20
	// cachedElements is the size, 1 MiB, up to which reading a value back beats computing it again.
	cachedElements = 128 << 10
)

type scheduler struct {
	order  []*value
	spare  int
	stages []stage
}

// stage is a step before its memory is assigned: one whole value, or a sweep.
type stage struct {
	whole *value
	sweep *sweep
	reads []*value
}

// schedule orders the work: first what depends on data alone, then the rest.
func schedule(order []*value) (hoisted, steps []step, err error) {
	s := scheduler{order: order, spare: spareElements}
	s.hoist()
	s.phase(false)
	fixed := len(s.stages)
	s.phase(true)
	for _, v := range order {
		if err := v.checkSize(); err != nil {
			return nil, nil, err
		}
	}
	for i, st := range s.stages {
		if st.whole != nil {
			steps = append(steps, step{wholeStep(st.whole, s.mayOverwrite(i)), st.reads, []*value{st.whole}})
		} else {
			steps = append(steps, step{st.sweep.allocate(), st.reads, st.sweep.stores})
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
	for {
		var roots []*value
		var overwriting *value
		for _, v := range s.order {
			if v.done {
				continue
			}
			v.ready = v.computable()
			switch {
			case !v.ready || !v.stored || v.varies != varying:
			case v.role == whole && v.node.Op != nil && v.node.Op.Overwrites:
				overwriting = v
			case v.role == whole:
				s.addWhole(v)
			case len(roots) == 0 || v.rows < roots[0].rows:
				roots = append(roots[:0], v)
			case v.rows == roots[0].rows:
				roots = append(roots, v)
			}
		}
		switch {
		case roots != nil:
			s.addSweep(roots)
		case overwriting != nil:
			s.addWhole(overwriting)
		default:
			return
		}
	}
}

// computable reports whether each argument is done, or can be made band by band in the same sweep.
func (v *value) computable() bool {
	for i, arg := range v.args {
		streams := v.splits(i) && arg.ready && arg.role != whole && !arg.folds && (!arg.stored || !arg.symmetric())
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
	v.lowerOnly = v.node.Op != nil && v.node.Op.Symmetric && !v.output
	s.stages = append(s.stages, stage{whole: v, reads: v.args})
}

func (s *scheduler) addSweep(roots []*value) {
	var members, reads []*value
	seen := map[*value]bool{}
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
	for _, v := range members {
		v.stored = v.stored || v.varies == roots[0].varies && s.worthKeeping(v)
	}
	s.stages = append(s.stages, stage{sweep: newSweep(members, roots[0].rows), reads: reads})
	for _, v := range members {
		v.done = v.stored
	}
}

// worthKeeping reports whether to store v now, where a later sweep would compute it again.
func (s *scheduler) worthKeeping(v *value) bool {
	wantedLater := slices.ContainsFunc(v.users, func(user *value) bool { return !user.scheduled })
	cheapToKeep := v.shape.Size() <= cachedElements || v.role != tiled
	return wantedLater && cheapToKeep && !v.trivial() && v.node.Parity != ir.Odd && s.afford(v)
}

// mayOverwrite reports whether the op of the i-th stage can work in its input's memory.
func (s *scheduler) mayOverwrite(i int) bool {
	v := s.stages[i].whole
	if v.node.Op == nil || !v.node.Op.Overwrites {
		return false
	}
	in := v.args[0]
	if in.role == given || in.isView() || in.output || slices.ContainsFunc(in.users, (*value).isView) {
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
