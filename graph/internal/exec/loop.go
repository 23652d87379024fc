package exec

import (
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
)

const (
	tileElements = 512 // 4 KiB, so that a loop's live tiles stay in L1
	tileCols     = 128 // of a tile of pairs, whose points then stay in L1 too
)

// tile is the part of the band that a loop is working on.
type tile struct {
	row, rows int // within the band
	col, cols int
	mirrored  bool // it stands for its image above the diagonal as well
}

// loop runs its code on each tile of a band.
type loop struct {
	width, tileRows, tileCols int
	halves                    bool // visit the lower triangle only
	scalars                   []instruction
	code                      []instruction
	repeated                  []int // the instructions that repeat
}

// instruction makes one value's tile.
type instruction struct {
	slot, register int
	compute        func(w *worker, dst []float64) // nil reads the tile from home
	repeats        bool                           // every tile of whole rows is the same, so it is computed once for a band
	home           place                          // where the tile is kept, if it is
}

func (l *loop) run(w *worker) {
	for _, scalar := range l.scalars {
		w.slots[scalar.slot] = scalar.home.data
	}
	w.col, w.cols = 0, l.width
	for _, i := range l.repeated {
		l.code[i].compute(w, w.registers[l.code[i].register:][:min(l.tileRows, w.height)*l.width])
	}
	if l.halves {
		l.columns(w, 0, w.top, true)
		l.columns(w, w.top, w.top+w.height, false)
	} else {
		l.columns(w, 0, l.width, false)
	}
}

// instructions counts those that compute something, on a band of the given height.
func (l *loop) instructions(height int) (count int) {
	for _, in := range l.code {
		if in.compute != nil && !in.repeats {
			count++
		}
	}
	return count * ((height*l.width + tileElements - 1) / tileElements)
}

func (l *loop) columns(w *worker, from, to int, mirrored bool) {
	w.mirrored = mirrored
	for w.col = from; w.col < to; w.col += l.tileCols {
		w.cols = min(l.tileCols, to-w.col)
		rows := l.tileRows * (l.tileCols / w.cols) // a narrow tile can be taller
		for w.row = 0; w.row < w.height; w.row += rows {
			w.rows = min(rows, w.height-w.row)
			l.step(w)
		}
	}
}

func (l *loop) step(w *worker) {
	size, start := w.rows*w.cols, w.row*l.width+w.col
	contiguous := w.rows == 1 || w.cols == l.width
	for i := range l.code {
		in := &l.code[i]
		dst, kept := w.registers[in.register:][:size], in.home.value != nil
		if kept && contiguous {
			dst = w.from(in.home)[start:][:size]
		}
		w.slots[in.slot] = dst
		if in.compute != nil && !in.repeats {
			in.compute(w, dst)
			if len(w.pending) > 0 {
				w.fetch()
			}
		}
		if !kept || contiguous {
			continue
		}
		for r, home := 0, w.from(in.home)[start:]; r < w.rows; r++ {
			if row := dst[r*w.cols:][:w.cols]; in.compute == nil {
				copy(row, home[r*l.width:])
			} else {
				copy(home[r*l.width:], row)
			}
		}
	}
}

// loopBuilder turns values into instructions.
type loopBuilder struct {
	*sweepBuilder
	*loop
	isRoot   map[*value]bool
	inLoop   map[*value]bool
	slotOf   map[*value]int
	operands [][]int // the slots that each instruction reads
	pairs    bool
}

func (b *sweepBuilder) addLoop(roots []*value, halves bool) {
	room := min(2*len(b.member), ir.TypicalNodes)
	l := loopBuilder{
		sweepBuilder: b, loop: &loop{width: roots[0].width(), halves: halves, code: make([]instruction, 0, room)},
		isRoot: map[*value]bool{}, inLoop: make(map[*value]bool, room), slotOf: make(map[*value]int, room),
		operands: make([][]int, 0, room),
	}
	for _, root := range roots {
		l.isRoot[root] = true
		l.include(root)
	}
	for _, root := range roots {
		l.slot(root)
	}
	l.tileCols = max(min(l.width, tileElements), 1)
	if l.pairs || halves {
		l.tileCols = min(l.tileCols, tileCols)
	}
	l.tileRows = tileElements / l.tileCols
	l.assignRegisters(aligned(min(tileElements, b.rows*l.width)))
	b.slots, b.mirrored = max(b.slots, len(l.slotOf)), b.mirrored || halves
	b.stages, b.loops = append(b.stages, l.run), append(b.loops, l.loop)
}

// include marks v, and what it needs that is not in memory, as computed in this loop.
func (l *loopBuilder) include(v *value) {
	if _, visible := l.visible[v]; visible || !l.member[v] || l.inLoop[v] {
		return
	}
	l.inLoop[v], l.computed[v] = true, true
	for i, arg := range v.args {
		if v.inTile(i) {
			l.include(arg)
		}
	}
}

// slot emits the code for v, once, and tells where its tile will be.
func (l *loopBuilder) slot(v *value) int {
	if slot, ok := l.slotOf[v]; ok {
		return slot
	}
	var in instruction
	var operands []int
	switch {
	case !l.inLoop[v]:
		in.home = l.find(v, l.halves)
	case v.role == total:
		in.compute, operands = l.total(v)
	default:
		in.compute, operands = l.tiled(v)
		in.home = l.keep(v)
		in.repeats = v.node.Kind == ir.Broadcast && v.node.Axis != ir.Row && in.home.value == nil && !l.halves && l.width <= tileCols
	}
	in.slot = len(l.slotOf)
	l.slotOf[v] = in.slot
	l.code, l.operands = append(l.code, in), append(l.operands, operands)
	return in.slot
}

// operand is slot for the i-th argument of a Map, which may be a scalar.
func (l *loopBuilder) operand(v *value, i int) int {
	arg := v.args[i]
	if _, ok := l.slotOf[arg]; !ok && !v.splits(i) {
		l.scalars = append(l.scalars, instruction{slot: len(l.slotOf), home: place{value: arg}})
		l.slotOf[arg] = len(l.slotOf)
	}
	return l.slot(arg)
}

// keep decides where v's tiles go, if anything beyond this loop wants them.
func (l *loopBuilder) keep(v *value) place {
	isRoot := l.isRoot[v]
	if l.halves {
		if !isRoot {
			return place{}
		}
		// Half a band is no use to another stage, so v is stored but does not become visible.
		v.lowerOnly = v.outputs == 0
		l.finishers = append(l.finishers, func([]float64) {
			if !v.lowerOnly {
				v.mirror()
			}
		})
		return place{v, -1}
	}
	wantedLater := slices.ContainsFunc(v.users, func(user *value) bool { return l.member[user] && !l.computed[user] })
	if isRoot || wantedLater && !v.trivial() && !v.stored {
		return l.home(v)
	}
	return place{}
}

// fusible reports whether v is a product that only its one user, in this loop, ever sees.
func (l *loopBuilder) fusible(v *value, fns ...*ir.Function) bool {
	return l.inLoop[v] && !v.stored && len(v.users) == 1 && slices.Contains(fns, v.node.Fn)
}

// assignRegisters lets an instruction write over an operand that it is the last to read.
func (l *loopBuilder) assignRegisters(size int) {
	size += 8 // tiles exactly 4 KiB apart would make loads wait for unrelated stores
	lastRead, held := make([]int, len(l.slotOf)), map[int]int{}
	for i, operands := range l.operands {
		lastRead[l.code[i].slot] = i
		for _, slot := range operands {
			lastRead[slot] = i
		}
	}
	var free []int
	used := 0
	release := func(slot, i int) {
		if register, ok := held[slot]; ok && lastRead[slot] == i {
			free = append(free, register)
			delete(held, slot)
		}
	}
	for i := range l.code {
		if l.code[i].repeats {
			l.code[i].register, used, l.repeated = used, used+size, append(l.repeated, i)
			continue
		}
		for _, slot := range l.operands[i] {
			release(slot, i)
		}
		if len(free) == 0 {
			free, used = append(free, used), used+size
		}
		in := &l.code[i]
		in.register, free = free[len(free)-1], free[:len(free)-1]
		held[in.slot] = in.register
		release(in.slot, i)
	}
	l.registers = max(l.registers, used)
}
