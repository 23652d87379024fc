package mmd

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/sampleuv"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/models/mmd/internal/encode"
)

// Each use of a model's seed has a stream of its own. Relabellings count up from zero.
const (
	rowStream uint64 = math.MaxUint64 - iota
	landmarkStream
	networkStream
	noiseStream
)

// samples are chosen rows of two tables, which are read in place and never copied whole.
type samples struct {
	tables   [2]graph.Array
	encoding encode.Encoding
	standard encode.Encoding // With every column standardised, whatever the model's Scaling.
	x, y     []int           // Rows are numbered through the first table and on into the second.
	seed     uint64
	search   []graph.Expr // As in Model.
	dependence
	// work counts the pieces of a test, whose kernels run side by side and so have no one stage to show.
	work *stage.Stage
}

// readTable evaluates a sample and checks that every cell is a number, or is missing where that is allowed.
func readTable(name string, e graph.Expr, mayLack ...int) (graph.Array, error) {
	if e.IsZero() {
		return graph.Array{}, fmt.Errorf("mmd: %s is not given", name)
	}
	table, err := e.Value()
	if err != nil {
		return table, fmt.Errorf("mmd: %s: %w", name, err)
	}
	if len(table.Data) == 0 {
		return table, fmt.Errorf("mmd: %s is empty", name)
	}
	cols := table.Shape.Cols()
	for i, cell := range table.Data {
		if math.IsNaN(cell) && !slices.Contains(mayLack, i%cols) {
			return table, fmt.Errorf("mmd: %s row %d, column %d is missing", name, i/cols+1, i%cols+1)
		}
		if math.IsInf(cell, 0) {
			return table, fmt.Errorf("mmd: %s row %d, column %d is infinite", name, i/cols+1, i%cols+1)
		}
	}
	return graph.Array{Shape: graph.Shape{table.Shape.Rows(), cols}, Data: table.Data}, nil
}

func (s samples) size() int     { return len(s.x) + len(s.y) }
func (s samples) pooled() []int { return slices.Concat(s.x, s.y) }

// side is 0 for a row of the first table, and 1 for a row of the second.
func (s samples) side(row int) int {
	if row < s.tables[0].Shape.Rows() {
		return 0
	}
	return 1
}

// weight is a row's in the difference of the two samples' means.
func (s samples) weight(row int) float64 {
	return [2]float64{1 / float64(len(s.x)), -1 / float64(len(s.y))}[s.side(row)]
}

func (s samples) row(i int) []float64 {
	side := s.side(i)
	return s.tables[side].Row(i - side*s.tables[0].Shape.Rows())
}

// standardized is the samples with every column standardised.
func (s samples) standardized() samples {
	s.encoding = s.standard
	return s
}

// points encodes rows into a new array.
func (s samples) points(rows []int) graph.Array { return s.pointsInto(nil, rows) }

// pointsInto encodes rows into buffer, if they fit.
func (s samples) pointsInto(buffer []float64, rows []int) graph.Array {
	size := len(rows) * len(s.encoding)
	points := graph.Array{Shape: graph.Shape{len(rows), len(s.encoding)}, Data: slices.Grow(buffer[:0], size)[:size]}
	for i, row := range rows {
		s.encoding.Encode(points.Row(i), s.row(row))
	}
	return points
}

// columns narrows the samples to some columns of the tables, if any are given.
func (s samples) columns(columns ...int) samples {
	if len(columns) > 0 {
		s.encoding = s.encoding.Only(columns...)
	}
	return s
}

// shuffled puts each sample in random order, so that any stretch of it is a random subsample.
func (s samples) shuffled() samples {
	random := rand.New(rand.NewPCG(s.seed, rowStream))
	s.x, s.y = slices.Clone(s.x), slices.Clone(s.y)
	for _, rows := range [][]int{s.x, s.y} {
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	}
	return s
}

// head keeps at most the first count rows of each sample.
func (s samples) head(count int) samples {
	s.x, s.y = s.x[:min(count, len(s.x))], s.y[:min(count, len(s.y))]
	return s
}

// A larger sample adds next to nothing past maxRatio times the smaller: the standard error is then
// within 2.5% of what endless rows would give.
const maxRatio, alwaysKept = 20, 2000

// balanced shuffles the samples and drops the surplus rows of the larger.
func (s samples) balanced() (balanced samples, notes []string) {
	balanced = s.shuffled().head(max(maxRatio*min(len(s.x), len(s.y)), alwaysKept))
	return balanced, s.cutNotes(balanced)
}

func (s samples) cutNotes(cut samples) []string {
	if cut.size() == s.size() {
		return nil
	}
	return []string{fmt.Sprintf("the larger sample was cut to a seeded subsample of %d of its %d rows; against %d rows, more would add little",
		max(len(cut.x), len(cut.y)), max(len(s.x), len(s.y)), min(len(s.x), len(s.y)))}
}

// draw picks up to count pooled rows at random, whichever sample they are in.
func (s samples) draw(count int) []int {
	random := rand.New(rand.NewPCG(s.seed, landmarkStream))
	rows := make([]int, min(count, s.size()))
	sampleuv.WithoutReplacement(rows, s.size(), random)
	for i, at := range rows {
		if at < len(s.x) {
			rows[i] = s.x[at]
		} else {
			rows[i] = s.y[at-len(s.x)]
		}
	}
	return rows
}

// distinct keeps the first count rows that differ from all before them.
func (s samples) distinct(rows []int, count int) (kept []int) {
	seen := map[string]bool{}
	for _, row := range rows {
		var key []byte
		for _, c := range s.encoding {
			key = binary.NativeEndian.AppendUint64(key, math.Float64bits(c.Of(s.row(row))))
		}
		if !seen[string(key)] {
			seen[string(key)] = true
			if kept = append(kept, row); len(kept) == count {
				break
			}
		}
	}
	return kept
}
