package search

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
)

// A sample is the data of a tree, on rows that are spread evenly over those of the loss.
type sample struct {
	*tree
	rows, allRows int
	values        [][]float64 // of each data node: one number, or one for each row
	entries       [][]int     // of each slot, likewise
	uses          []set       // of each node, which for a slot may be part of a parameter
	columns       []*node
}

func (m *Model) sample(with []graph.Assignment, mostRows int) (*sample, error) {
	binding, err := bind(m.samples, with)
	if err != nil {
		return nil, err
	}
	// With each entry set to its own index, a slot's value says which entries it picks.
	indices := make([]float64, len(m.owners))
	for i := range indices {
		indices[i] = float64(i)
	}
	if err := binding.Run(indices); err != nil {
		return nil, err
	}
	t := m.tree()
	s := &sample{tree: t, allRows: 1, values: make([][]float64, len(t.nodes)), entries: make([][]int, len(t.nodes)), uses: make([]set, len(t.nodes))}
	output := 0
	for _, n := range t.nodes {
		if n.role == data || n.role == slot {
			s.values[n.id] = binding.Output(output).Data
			s.allRows = max(s.allRows, binding.Output(output).Shape.Rows())
			output++
		}
	}
	s.rows = min(s.allRows, mostRows)
	for _, n := range t.nodes {
		s.take(n)
	}
	return s, nil
}

func (s *sample) take(n *node) {
	all := s.values[n.id]
	s.values[n.id] = s.thin(all)
	for _, arg := range n.args {
		s.uses[n.id] |= s.uses[arg.id]
	}
	switch {
	case n.role == data && len(all) > 1:
		s.columns = append(s.columns, n)
	case n.role == slot:
		for _, entry := range all {
			s.uses[n.id] |= 1 << int(entry)
		}
		for _, entry := range s.values[n.id] {
			s.entries[n.id] = append(s.entries[n.id], int(entry))
		}
		if s.uses[n.id].size() == 1 {
			s.entries[n.id] = s.entries[n.id][:1]
		}
	}
}

// work is the cost of an evaluation, in elementwise operations.
func (s *sample) work() float64 {
	const perSolution = 2000 // Tens of steps between rows, each of scalar code, in place of one vector instruction.
	return float64(s.allRows * (len(s.nodes) + perSolution*len(s.model.flows)))
}

// observations are what the curve is fitted to, or nil.
func (s *sample) observations() []float64 {
	if s.observed == nil {
		return nil
	}
	return s.values[s.observed.id]
}

// thin spreads an array over the sample's rows. One of another length than the data's keeps only its sizes, not its order.
func (s *sample) thin(all []float64) []float64 {
	if len(all) <= 1 {
		return slices.Clone(all)
	}
	thinned := make([]float64, s.rows)
	for i := range thinned {
		thinned[i] = all[i*len(all)/s.rows]
	}
	return thinned
}

// A sketch evaluates parts of a tree on a sample while only some entries have values, which a compiled program cannot.
type sketch struct {
	*sample
	x       []float64
	known   set
	buffers [][]float64 // for each node
	cached  [][]float64 // the values computed since the last reset
}

func (s *sample) newSketch() *sketch {
	return &sketch{sample: s, buffers: make([][]float64, len(s.nodes)), cached: make([][]float64, len(s.nodes))}
}

func (s *sketch) reset(x []float64, known set) {
	s.x, s.known = x, known
	clear(s.cached)
}

// settled reports whether all of n's entries have values.
func (s *sketch) settled(n *node) bool { return s.uses[n.id]&^s.known == 0 }

// value computes a settled node. It is empty if an opaque one is in the way.
func (s *sketch) value(n *node) []float64 {
	switch {
	case n.role == data:
		return s.values[n.id]
	case n.role == opaque || n.role == solution:
		return nil
	case s.cached[n.id] == nil:
		s.cached[n.id] = s.compute(n)
	}
	return s.cached[n.id]
}

func (s *sketch) compute(n *node) []float64 {
	if n.role == slot {
		out := s.buffer(n, len(s.entries[n.id]))
		for i, entry := range s.entries[n.id] {
			out[i] = s.x[entry]
		}
		return out
	}
	var in [3][]float64
	length := 1
	for i, arg := range n.args {
		if in[i%len(in)] = s.value(arg); len(in[i%len(in)]) == 0 {
			return []float64{}
		}
		length = max(length, len(in[i%len(in)]))
	}
	if n.role == sum {
		return s.settledTerms(n)
	}
	fn, out := n.Fn, s.buffer(n, length)
	if fn == nil {
		fn = ir.Mul // A matrix product is about as large as its terms.
	}
	fn.Eval(out, in[0], in[1], in[2])
	return out
}

func (s *sketch) buffer(n *node, length int) []float64 {
	if s.buffers[n.id] == nil {
		s.buffers[n.id] = make([]float64, s.rows)
	}
	return s.buffers[n.id][:length]
}

// settledTerms adds up those terms of a sum that have values. It is empty if none has.
func (s *sketch) settledTerms(n *node) []float64 {
	total := s.buffer(n, 0)
	for i, term := range n.args {
		if !s.settled(term) || len(s.value(term)) == 0 {
			continue
		}
		value, before := s.value(term), 0.0
		if len(total) < len(value) {
			if len(total) == 1 {
				before = total[0]
			}
			total = s.buffer(n, len(value))
			simd.Fill(total, before)
		}
		simd.MulAdd(total, value, n.signs[i:i+1], total)
	}
	return total
}

// An extent summarises the finite values of a node.
type extent struct {
	least, greatest float64
	smallest        float64 // in magnitude, but for zeros
}

func extentOf(values []float64) extent {
	e := extent{math.Inf(1), math.Inf(-1), math.Inf(1)}
	for _, v := range values {
		if v < e.least && vec.Finite(v) {
			e.least = v
		}
		if v > e.greatest && vec.Finite(v) {
			e.greatest = v
		}
		if size := math.Abs(v); size < e.smallest && size > 0 {
			e.smallest = size
		}
	}
	return e
}

func (e extent) spread() float64 { return e.greatest - e.least }

// extreme is the value of the greatest magnitude.
func (e extent) extreme() float64 {
	if e.greatest >= -e.least {
		return e.greatest
	}
	return e.least
}
