package mmd

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/models/mmd/internal/serial"
)

// dependence says which rows are not independent of each other. Its zero value says that all are.
type dependence struct {
	cluster         []int           // A number for each row, shared by those that belong together.
	block           int             // If the clusters are blocks of neighbouring rows, their length.
	doubtful        bool            // As in serial.Dependence.
	spells          map[int]float64 // As in serial.Dependence.
	warnings, notes []string
}

// unitName is for messages.
func (d dependence) unitName() string {
	switch {
	case d.block > 0:
		return "blocks"
	case d.cluster != nil:
		return "clusters"
	}
	return "rows"
}

// clusters lists the rows of each cluster, in three kinds: those in x alone, in y alone, and in
// both, with x's rows first. Each kind is in seeded random order.
func (s samples) clusters() (kinds [3][][]int) {
	members := make([][]int, slices.Max(s.cluster)+1)
	for _, row := range s.pooled() {
		members[s.cluster[row]] = append(members[s.cluster[row]], row)
	}
	for _, i := range rand.New(rand.NewPCG(s.seed, rowStream)).Perm(len(members)) {
		if rows := members[i]; rows != nil {
			kind := s.side(rows[0])
			if kind != s.side(rows[len(rows)-1]) {
				kind = 2
			}
			kinds[kind] = append(kinds[kind], rows)
		}
	}
	return kinds
}

// units are what a test relabels: single rows, clusters or blocks. Each counts as one
// observation, which is the mean of its rows' embeddings.
type units struct {
	samples         // The rows of all the units.
	whole   samples // Those, and the rows that were cut.
	members [][]int // The rows of each unit of x, and then of y.
	m, n    int     // Units in each sample.
	pairs   int     // The first units of x and of y are the two parts of clusters that are in both.
}

// units drops the surplus of the larger sample, and says so. The units are in random order, unless they are blocks.
func (s samples) units() (_ units, notes []string) {
	u := units{samples: s, whole: s}
	if s.cluster == nil {
		cut, notes := s.balanced()
		return u.of(slices.Collect(slices.Chunk(cut.x, 1)), slices.Collect(slices.Chunk(cut.y, 1))), notes
	}
	sides, pairs := s.clusterSides()
	keep := max(maxRatio*min(len(sides[0]), len(sides[1])), alwaysKept*(len(sides[0])+len(sides[1]))/s.size())
	for i, side := range sides {
		if sides[i] = side[:min(keep, len(side))]; s.block > 0 {
			slices.SortFunc(sides[i], func(a, b []int) int { return cmp.Compare(a[0], b[0]) })
		}
	}
	u = u.of(sides[0], sides[1])
	u.pairs = pairs
	return u, s.cutNotes(u.samples)
}

// clusterSides lists each sample's part of each cluster. The clusters that are in both come first.
func (s samples) clusterSides() (sides [2][][]int, pairs int) {
	kinds := s.clusters()
	for _, rows := range kinds[2] {
		at := slices.IndexFunc(rows, func(row int) bool { return s.side(row) == 1 })
		sides[0], sides[1] = append(sides[0], rows[:at]), append(sides[1], rows[at:])
	}
	return [2][][]int{append(sides[0], kinds[0]...), append(sides[1], kinds[1]...)}, len(kinds[2])
}

func (u units) of(x, y [][]int) units {
	u.x, u.y, u.members, u.m, u.n = slices.Concat(x...), slices.Concat(y...), slices.Concat(x, y), len(x), len(y)
	return u
}

// merged joins the units of a large table in groups of one size. Those are as exchangeable as
// the units were, so the level holds, and the cost of relabelling stops growing with the table.
func (u units) merged() units {
	const maxUnits = 4096
	size := (len(u.members) + maxUnits - 1) / maxUnits
	join := func(members [][]int) (groups [][]int) {
		for ; len(members) >= size; members = members[size:] {
			groups = append(groups, slices.Concat(members[:size]...))
		}
		return groups
	}
	x, y := u.members[:u.m], u.members[u.m:]
	u = u.of(append(join(x[:u.pairs]), join(x[u.pairs:])...), append(join(y[:u.pairs]), join(y[u.pairs:])...))
	u.pairs /= size
	return u
}

// split sets aside as many rows of each sample as half the smaller has, up to a limit. No cluster is divided.
func (s samples) split(limit int) (taken, rest samples, err error) {
	taken, rest = s, s.shuffled()
	sides := [2][][]int{slices.Collect(slices.Chunk(rest.x, 1)), slices.Collect(slices.Chunk(rest.y, 1))}
	if s.cluster != nil {
		sides, _ = s.clusterSides()
	}
	x, y := sides[0], sides[1]
	count := min(len(x)/2, len(y)/2)
	if count < 2 {
		return taken, rest, fmt.Errorf("mmd: x has %d %s and y has %d; learning needs four in each, as half are held out", len(x), s.unitName(), len(y))
	}
	count = min(count, max(2, limit*(len(x)+len(y))/s.size()))
	taken.x, taken.y = slices.Concat(x[:count]...), slices.Concat(y[:count]...)
	rest.x, rest.y = slices.Concat(x[count:]...), slices.Concat(y[count:]...)
	return taken.head(min(len(taken.x), len(taken.y), limit)), rest, nil
}

// inBlocks cuts each sample into blocks of neighbouring rows. A length of zero is for the rows'
// serial dependence to decide, and then the notes say what it decided.
func (s samples) inBlocks(length int) (d dependence, err error) {
	m, n := len(s.x), len(s.y)
	if length > min(m, n)/2 {
		return d, fmt.Errorf("mmd: blocks of %d rows leave fewer than two blocks in a sample of %d rows", length, min(m, n))
	}
	if length == 0 {
		found := serial.Find(s.tables, s.standard)
		length, d.spells, d.doubtful, d.warnings, d.notes = found.Block, found.Spells, found.Doubtful, found.Warnings, found.Notes
	}
	if length <= 1 {
		return d, nil
	}
	d.block, d.cluster = length, make([]int, m+n)
	for i := range m {
		d.cluster[i] = i * (m / length) / m
	}
	for i := range n {
		d.cluster[m+i] = m/length + i*(n/length)/n
	}
	return d, nil
}
