package mmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/models/kernel"
)

// Witness is the function mean k(xᵢ, t) - mean k(yⱼ, t). It is positive where x has
// more of its rows than y has, and negative where it has fewer. It round-trips through
// encoding/json, rows of the data included, unless its kernel is a [kernel.Func].
type Witness struct {
	kernel kernel.Kernel
	witnessData
}

// witnessData holds the function as a weighted sum of kernels at encoded points.
type witnessData struct {
	Encoding encoding  `json:"encoding"`
	Network  *network  `json:"network,omitempty"`
	Points   []float64 `json:"points"`
	Weights  []float64 `json:"weights"`
}

type savedWitness struct {
	Kernel kernel.Spec `json:"kernel"`
	witnessData
}

// Witness is the witness function of x and y. A nil Kernel means RBF. Past ExactRows it
// is exact at 512 landmark rows, and interpolated between them.
func (m Model) Witness(ctx context.Context, x, y graph.Expr) (*Witness, error) {
	s, k, err := m.prepare(x, y)
	if err != nil {
		return nil, err
	}
	if s.size() <= m.testRows() {
		return s.fullWitness(k), nil
	}
	return m.newTrial(s).witness(ctx, k)
}

// fullWitness sums over every row.
func (s samples) fullWitness(k kernel.Kernel) *Witness {
	weights := slices.Concat(
		slices.Repeat([]float64{1 / float64(len(s.x))}, len(s.x)),
		slices.Repeat([]float64{-1 / float64(len(s.y))}, len(s.y)))
	return &Witness{k, witnessData{Encoding: s.encoding, Points: s.points(s.pooled()).Data, Weights: weights}}
}

// witness keeps only the landmarks of a large table, though it uses every row.
func (t trial) witness(ctx context.Context, k kernel.Kernel) (*Witness, error) {
	if !t.large {
		return t.fullWitness(k), nil
	}
	b, features, err := t.embed(ctx, k, t.landmarks(kernelLandmarks))
	if err != nil {
		return nil, err
	}
	weights := newMatrix(features.Rows, 1)
	for i := range weights.Data {
		row := features.Row(i)
		weights.Data[i] = simd.Sum(row[:t.m])/float64(t.m) - simd.Sum(row[t.m:])/float64(t.n)
	}
	linalg.SolveLower(true, b.factor, weights)
	data := witnessData{Encoding: t.encoding, Points: b.landmarks.Data, Weights: append(weights.Data, -floats.Sum(weights.Data))}
	return &Witness{k, data}, nil
}

// At evaluates the witness at each row of a table with the samples' columns.
func (w *Witness) At(rows graph.Expr) ([]float64, error) {
	const blockRows = 1 << 14
	table, err := readTable("the table", rows)
	if err != nil {
		return nil, err
	}
	if got, want := table.Shape.Cols(), w.Encoding.columns(); got != want {
		return nil, fmt.Errorf("mmd: the table has %d columns and the samples had %d", got, want)
	}
	s := samples{tables: [2]graph.Array{table}, encoding: w.Encoding}
	points := graph.Array{Shape: graph.Shape{len(w.Weights), len(w.Encoding)}, Data: w.Points}.Expr()
	values := make([]float64, 0, table.Shape.Rows())
	for from := 0; from < cap(values); from += blockRows {
		block := s.points(sequence(from, min(cap(values), from+blockRows))).Expr()
		more, err := w.Network.before(w.kernel).Matrix(block, points).MatMul(graph.Vector(w.Weights)).Value()
		if err != nil {
			return nil, err
		}
		values = append(values, more.Data...)
	}
	return values, nil
}

// MarshalJSON implements [json.Marshaler].
func (w *Witness) MarshalJSON() ([]byte, error) {
	spec, err := kernel.Describe(w.kernel)
	if err != nil {
		return nil, err
	}
	return json.Marshal(savedWitness{spec, w.witnessData})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (w *Witness) UnmarshalJSON(text []byte) (err error) {
	var saved savedWitness
	if err := json.Unmarshal(text, &saved); err != nil {
		return err
	}
	if !saved.consistent() {
		return errors.New("mmd: the saved witness is damaged: its parts do not fit together")
	}
	w.witnessData = saved.witnessData
	w.kernel, err = saved.Kernel.Kernel()
	return err
}

func (d witnessData) consistent() bool {
	strays := func(c coordinate) bool { return c.Column < 0 || c.Column >= d.Encoding.columns() }
	return len(d.Points) > 0 && len(d.Points) == len(d.Weights)*len(d.Encoding) && !slices.ContainsFunc(d.Encoding, strays)
}
