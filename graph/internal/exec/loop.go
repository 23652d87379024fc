package exec

import (
	"math/bits"
	"slices"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
)

const (
	largestTile = 1536 // 12 KiB, and most are nearer 8, so that a loop's live tiles stay in L1
	pairTile    = 768  // the largest tile of pairs, whose points must stay in L1 too
	tileCols    = 128  // of such a tile
	copyCost    = 2    // of such a tile to or from its home, in coordinates that a tile of whole rows would read again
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
	scalars                   []binding
	repeated, steps           []operation               // the first make tiles that are all the same, once for a band
	totals                    []func(*worker) []float64 // where each of the machine's sums goes
}

// operation is what running an instruction takes.
type operation struct {
	binding
	compute compute // nil if the tile is there already, or a later operation makes it
}

// binding says where a slot's tile is: at home, if it has one that can serve, or else in the register.
type binding struct {
	slot, register int
	home           place
}

// instruction makes one value's tile, by compute or by a step of the machine.
type instruction struct {
	operation
	operands []int        // the slots that it reads
	repeats  bool         // every tile of whole rows is the same
	step     simd.AccStep // with the first operand in the accumulator
	fn       *ir.Function // of an elementwise instruction
}

func (l *loop) run(w *worker) {
	for _, scalar := range l.scalars {
		w.slots[scalar.slot] = scalar.home.data
	}
	w.col, w.cols = 0, l.width
	for _, op := range l.repeated {
		op.compute(w, w.registers[op.register:][:min(l.tileRows, w.height)*l.width])
	}
	if l.halves {
		l.columns(w, 0, w.top, true)
		l.columns(w, w.top, w.top+w.height, false)
	} else {
		l.columns(w, 0, l.width, false)
	}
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
	for i, total := range l.totals {
		total(w)[0] += w.sums[i].Take()
	}
}

func (l *loop) step(w *worker) {
	size, start, contiguous := w.rows*w.cols, w.row*l.width+w.col, l.contiguous(w)
	for i := range l.steps {
		op := &l.steps[i]
		dst := w.registers[op.register:][:size]
		if op.home.value != nil && contiguous {
			dst = w.from(op.home)[start:][:size]
		}
		if op.slot != none {
			w.slots[op.slot] = dst
		}
		if op.compute != nil {
			op.compute(w, dst)
		}
	}
}

// contiguous reports whether the tile is one stretch of its band.
func (l *loop) contiguous(w *worker) bool { return w.rows == 1 || w.cols == l.width }

// copier moves a tile that is not contiguous from its home, or to it.
func (l *loop) copier(b binding, homeward bool) compute {
	return func(w *worker, _ []float64) {
		if l.contiguous(w) {
			return
		}
		tile, home := w.slots[b.slot], w.from(b.home)[w.row*l.width+w.col:]
		for r := range w.rows {
			if row := tile[r*w.cols:][:w.cols]; homeward {
				copy(home[r*l.width:], row)
			} else {
				copy(row, home[r*l.width:])
			}
		}
	}
}

// loopBuilder turns values into instructions.
type loopBuilder struct {
	*sweepBuilder
	*loop
	isRoot map[*value]bool
	inLoop map[*value]bool
	slotOf map[*value]int
	code   []instruction

	coordinates int // of the points, if the loop is over pairs
}

func (b *sweepBuilder) addLoop(roots []*value, halves bool) {
	room := min(len(b.member)*3/2, ir.TypicalNodes)
	l := loopBuilder{
		sweepBuilder: b, loop: &loop{width: roots[0].width(), halves: halves},
		isRoot: map[*value]bool{}, inLoop: make(map[*value]bool, room), slotOf: make(map[*value]int, room),
		code: make([]instruction, 0, room),
	}
	for _, root := range roots {
		l.isRoot[root] = true
		l.include(root)
	}
	for _, root := range roots {
		l.slot(root)
	}
	if l.tileCols = max(l.width, 1); l.width > largestTile { // in equal parts, as a narrow rest would have to be copied
		l.tileCols = aligned(ceilDiv(l.width, ceilDiv(l.width, largestTile)))
	}
	elements := largestTile
	if l.coordinates > copyCost*l.homes() || halves {
		l.tileCols, elements = min(l.tileCols, tileCols), pairTile
	}
	l.tileRows = 1 << (bits.Len(uint(elements/l.tileCols)) - 1) // a power of two keeps tiles whole vectors, and aligned
	l.gatherRuns()
	l.fuse()
	if l.tileCols < l.width || halves {
		l.addCopies()
	}
	l.assignRegisters(aligned(min(l.tileRows*l.tileCols, b.rows*l.width)))
	l.assemble()
	b.sums = max(b.sums, len(l.totals))
	b.slots, b.mirrored = max(b.slots, len(l.slotOf)), b.mirrored || halves
	b.stages = append(b.stages, l.run)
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
	switch {
	case !l.inLoop[v]:
		in.home = l.find(v, l.halves)
	case v.role == total:
		in = l.total(v)
	default:
		in = l.tiled(v)
		in.home = l.keep(v)
		in.repeats = v.node.Kind == ir.Broadcast && v.node.Axis != ir.Row && in.home.value == nil && !l.halves && l.width <= tileCols
	}
	in.slot = len(l.slotOf)
	l.slotOf[v] = in.slot
	l.code = append(l.code, in)
	return in.slot
}

// operand is slot for the i-th argument of a Map, which may be a scalar.
func (l *loopBuilder) operand(v *value, i int) int {
	arg := v.args[i]
	if _, ok := l.slotOf[arg]; !ok && !v.splits(i) {
		l.scalars = append(l.scalars, binding{slot: len(l.slotOf), home: place{value: arg}})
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

// homes counts the tiles that are kept in a band.
func (l *loopBuilder) homes() (count int) {
	for _, in := range l.code {
		if in.home.value != nil {
			count++
		}
	}
	return count
}

// addCopies lets tiles have homes although they are not contiguous there.
func (l *loopBuilder) addCopies() {
	var code, homeward []instruction
	for _, in := range l.code {
		switch {
		case in.home.value == nil:
		case in.compute == nil && !in.fused():
			in.compute = l.copier(in.binding, false)
		default:
			homeward = append(homeward, instruction{slot: none, compute: l.copier(in.binding, true), operands: []int{in.slot}})
		}
		if code = append(code, in); in.compute != nil {
			code, homeward = append(code, homeward...), nil
		}
	}
	l.code = code
}

// assemble keeps of the code what a tile needs.
func (l *loopBuilder) assemble() {
	l.steps = make([]operation, 0, len(l.code))
	for _, in := range l.code {
		if in.repeats {
			l.repeated, in.compute = append(l.repeated, in.operation), nil
		}
		if in.slot != none || in.compute != nil {
			l.steps = append(l.steps, in.operation)
		}
	}
}

// assignRegisters lets an instruction write over an operand that it is the last to read.
func (l *loopBuilder) assignRegisters(size int) {
	size += 8 // tiles exactly 4 KiB apart would make loads wait for unrelated stores
	lastRead, held := make([]int, len(l.slotOf)), slices.Repeat([]int{none}, len(l.slotOf))
	for i, in := range l.code {
		if in.slot != none {
			lastRead[in.slot] = i
		}
		for _, slot := range in.operands {
			lastRead[slot] = i
		}
	}
	var free []int
	used := 0
	release := func(slot, i int) {
		if held[slot] != none && lastRead[slot] == i {
			free, held[slot] = append(free, held[slot]), none
		}
	}
	for i := range l.code {
		in := &l.code[i]
		if in.repeats {
			in.register, used = used, used+size
			continue
		}
		for _, slot := range in.operands {
			release(slot, i)
		}
		if in.slot == none {
			continue
		}
		if len(free) == 0 {
			free, used = append(free, used), used+size
		}
		in.register, free = free[len(free)-1], free[:len(free)-1]
		held[in.slot] = in.register
		release(in.slot, i)
	}
	l.registers = max(l.registers, used, size)
}
