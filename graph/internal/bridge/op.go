package bridge

import (
	"encoding/binary"
	"hash"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// op is the only operation we give gorgonia. To gorgonia every value is a flat float64
// vector; real shapes stay in our nodes.
type op struct {
	id, salt uint32 // gorgonia merges ops whose hashes agree, so each has its own
	arity    int
	symDiff  func(adjoint *gorgonia.Node) (gorgonia.Nodes, error)
	do       func(in [][]float64) []float64
}

// nominalLength is the length declared for every vector. Gorgonia treats length 1 as a scalar.
const nominalLength = 2

func (o *op) Arity() int { return o.arity }

// Type is built afresh each time, because gorgonia recycles it.
func (o *op) Type() hm.Type {
	return hm.NewFnType(slices.Repeat([]hm.Type{hm.TypeVariable('a')}, o.arity+1)...)
}

func (o *op) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return tensor.Shape{nominalLength}, nil
}

func (o *op) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	in := make([][]float64, len(values))
	for i, value := range values {
		in[i] = unpack(value)
	}
	return pack(o.do(in)), nil
}

func (o *op) ReturnsPtr() bool     { return false }
func (o *op) CallsExtern() bool    { return false }
func (o *op) OverwritesInput() int { return -1 }
func (o *op) Hashcode() uint32     { return o.id }
func (o *op) String() string       { return "gradfit" }
func (o *op) DiffWRT(n int) []bool { return slices.Repeat([]bool{true}, n) }

func (o *op) WriteHash(h hash.Hash) {
	h.Write(binary.LittleEndian.AppendUint64(nil, uint64(o.id)<<32|uint64(o.salt)))
}

func (o *op) SymDiff(_ gorgonia.Nodes, _, adjoint *gorgonia.Node) (gorgonia.Nodes, error) {
	return o.symDiff(adjoint)
}

// pack pads the data, so that a tensor is never empty or mistaken for a scalar.
func pack(data []float64) gorgonia.Value {
	return tensor.New(tensor.WithBacking(append(make([]float64, nominalLength), data...)))
}

func unpack(value gorgonia.Value) []float64 { return value.Data().([]float64)[nominalLength:] }

// builder adds our ops to a gorgonia graph.
type builder struct {
	graph       *gorgonia.ExprGraph
	origin      *gorgonia.Node // the only true input; our leaves are ops on it
	count, salt uint32
}

func newBuilder(salt uint32) *builder {
	g := gorgonia.NewGraph()
	origin := gorgonia.NewVector(g, tensor.Float64, gorgonia.WithName("origin"), gorgonia.WithShape(nominalLength))
	return &builder{graph: g, origin: origin, salt: salt}
}

func (b *builder) apply(o op, args ...*gorgonia.Node) (*gorgonia.Node, error) {
	if len(args) == 0 {
		args = gorgonia.Nodes{b.origin}
	}
	b.count++
	o.id, o.salt, o.arity = b.count, b.salt, len(args)
	return gorgonia.ApplyOp(&o, args...)
}
