package mmd_test

import (
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/mmd"
)

// The heap is so small that the collector would otherwise take a quarter of the time.
func init() { debug.SetGCPercent(800) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1<<32)) }

// draw fills a table cell by cell.
func draw(rows, columns int, cell func(row, column int) float64) graph.Expr {
	a := graph.Array{Shape: graph.Shape{rows, columns}, Data: make([]float64, rows*columns)}
	for i := range a.Data {
		a.Data[i] = cell(i/columns, i%columns)
	}
	return a.Expr()
}

func normal(random *rand.Rand, rows, columns int, mean float64) graph.Expr {
	return draw(rows, columns, func(_, _ int) float64 { return mean + random.NormFloat64() })
}

func differing(columns []mmd.Column) (indices []float64) {
	for j, c := range columns {
		if c.Differs {
			indices = append(indices, float64(j))
		}
	}
	return indices
}

func wantClose(t *testing.T, name string, got, want []float64, abs, rel float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= abs+rel*math.Abs(b) }) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got error %v, want one that says %q", err, cause)
	}
}

func wantNote(t *testing.T, notes []string, text string) {
	t.Helper()
	if !strings.Contains(strings.Join(notes, "\n"), text) {
		t.Errorf("the notes are %q, want one that says %q", notes, text)
	}
}
