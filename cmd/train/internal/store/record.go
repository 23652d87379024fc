package store

import "github.com/gradfit/gradfit/optim"

// Record is what is kept in memory of a group. Its parts are in the journal.
type Record struct {
	Index                   int // Among the groups of all shards.
	Key                     []string
	Status                  optim.Status
	Reason                  string
	Iterations, Evaluations int
	Cells                   []Cell // Its row of groups.csv, which begins with rows and loss.
	Warnings                []string
	Drift                   bool             `json:",omitempty"`
	Headers                 map[int][]string // The names of the columns of each part that is CSV.
	Has                     [partCount]bool

	journal *Journal
	offset  int64
}

// Cell is a named number or text. The number is kept as its bits, since JSON has no NaN.
type Cell struct {
	Name string
	Bits uint64
	Text string `json:",omitempty"`
}

// Parts is a group's share of each output file.
type Parts [partCount][]byte

// The places in [Parts].
const (
	ResultPart = iota
	ModelPart
	HistoryPart // Rows of CSV, as is the next.
	PredictionsPart
	FigurePart
	MemoPart
	partCount
)
