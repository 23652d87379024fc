package mmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/simd"
	"github.com/gradfit/gradfit/internal/vec"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd/internal/encode"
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
	Encoding encode.Encoding `json:"encoding"`
	Network  *network        `json:"network,omitempty"`
	Points   []float64       `json:"points"`
	Weights  []float64       `json:"weights"`
}

type savedWitness struct {
	Kernel covariance.Spec `json:"kernel"`
	witnessData
}

// Witness is the witness function of x and y. A nil Kernel means RBF. Past ExactRows, or 131,072
// cells, it is exact at up to 512 landmarks, and interpolated between them.
func (m Model) Witness(ctx context.Context, x, y graph.Expr) (*Witness, error) {
	m.Block = 1 // The order of the rows makes no difference to it.
	s, err := m.samples(x, y)
	if err != nil {
		return nil, err
	}
	k, err := m.kernelFor(s)
	if err != nil {
		return nil, err
	}
	return m.witness(ctx, s, k)
}

// fullWitness sums over every row.
func (s samples) fullWitness(k kernel.Kernel) *Witness {
	weights := slices.Concat(
		slices.Repeat([]float64{1 / float64(len(s.x))}, len(s.x)),
		slices.Repeat([]float64{-1 / float64(len(s.y))}, len(s.y)))
	return &Witness{k, witnessData{Encoding: s.encoding, Points: s.points(s.pooled()).Data, Weights: weights}}
}

// witnessCells bounds the numbers that a witness holds, and so the size of a saved model.
const witnessCells = 1 << 17

// witness keeps only landmarks of a large table, though it uses every row.
func (m Model) witness(ctx context.Context, s samples, k kernel.Kernel) (*Witness, error) {
	const leastLandmarks = 16
	if s.size() <= m.testRows() && s.size()*len(s.encoding) <= witnessCells {
		return s.fullWitness(k), nil
	}
	landmarks := s.landmarks(max(leastLandmarks, min(kernelLandmarks, witnessCells/4/len(s.encoding))))
	// A few rows span little of many columns, so the samples' means join them: a shift lies between those.
	means := units{samples: s}.of([][]int{s.x}, [][]int{s.y}).means(len(s.encoding), s.encoding.Encode)
	landmarks = graph.Array{Shape: graph.Shape{landmarks.Shape.Rows() + means.Rows, means.Cols}, Data: append(means.Data, landmarks.Data...)}
	size := s.size()/(8*tileRows) + 1 // Rows are embedded in groups, of which there are enough to share among the cores.
	u := units{samples: s}.of(slices.Collect(slices.Chunk(s.x, size)), slices.Collect(slices.Chunk(s.y, size)))
	b, features, err := u.embed(ctx, k, landmarks, fineBasis)
	if err != nil {
		return nil, err
	}
	weights := newMatrix(features.Rows, 1)
	shares := make([]float64, len(u.members))
	for i, rows := range u.members {
		shares[i] = float64(len(rows)) * s.weight(rows[0])
	}
	simd.MatVec(weights.Data, 1, features, shares)
	linalg.SolveLower(true, b.factor, weights)
	data := witnessData{Encoding: s.encoding, Points: b.landmarks.Data, Weights: append(weights.Data, -floats.Sum(weights.Data))}
	return &Witness{k, data}, nil
}

// At evaluates the witness at each row of a matrix with the samples' columns. A missing
// number, which is NaN, counts as it did in the samples, or as the column's mean if they had none.
func (w *Witness) At(rows graph.Expr) ([]float64, error) {
	table, err := readTable("the table", rows, vec.Sequence(w.Encoding.Columns())...)
	if err != nil {
		return nil, err
	}
	if got, want := table.Shape.Cols(), w.Encoding.Columns(); got != want {
		return nil, fmt.Errorf("mmd: the table has %d columns and the samples had %d", got, want)
	}
	return w.at(samples{tables: [2]graph.Array{table}, encoding: w.Encoding}, vec.Sequence(table.Shape.Rows()))
}

func (w *Witness) at(s samples, rows []int) ([]float64, error) {
	const blockRows = 1 << 14
	points := graph.Array{Shape: graph.Shape{len(w.Weights), len(w.Encoding)}, Data: w.Points}.Expr()
	values := make([]float64, 0, len(rows))
	for block := range slices.Chunk(rows, blockRows) {
		more, err := w.Network.before(w.kernel).Matrix(s.points(block).Expr(), points).MatMul(graph.Vector(w.Weights)).Value()
		if err != nil {
			return nil, err
		}
		values = append(values, more.Data...)
	}
	return values, nil
}

// MarshalJSON implements [json.Marshaler].
func (w *Witness) MarshalJSON() ([]byte, error) {
	spec, err := covariance.Describe(w.kernel)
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
	strays := func(c encode.Coordinate) bool { return c.Column < 0 || c.Column >= d.Encoding.Columns() }
	return len(d.Points) > 0 && len(d.Points) == len(d.Weights)*len(d.Encoding) && !slices.ContainsFunc(d.Encoding, strays)
}
