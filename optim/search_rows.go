package optim

import (
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/optim/internal/objective"
	"github.com/gradfit/gradfit/optim/internal/rows"
	"github.com/gradfit/gradfit/optim/internal/search"
)

// searchedRows are the sizes of the subsets that many rows are searched on: as a rule, and when that misses something.
var searchedRows = [...]int{2048, 16384}

// newSearcher returns nil if the parameters are too many to search, or not of the sizes that the loss was built with.
func (p *Problem) newSearcher(opts Options, with []graph.Assignment) (*searcher, error) {
	size := 0
	for _, param := range p.inner.Params {
		size += analysis.Assigned(param.Expr, with).Shape().Size()
	}
	if size > search.MostEntries {
		return nil, nil
	}
	o, err := p.inner.Bind(with)
	if err != nil || o.Resized() {
		return nil, err
	}
	s := &searcher{problem: p, opts: opts, with: with, params: o.Params, seen: o}
	for _, entry := range o.Entries {
		s.start = append(s.start, entry.Start)
	}
	s.readModel()
	return s, nil
}

func (s *searcher) readModel() {
	p := s.seen.Problem
	s.model, _ = objective.Cached(p, "search", func() (*search.Model, error) { return search.Read(p.Loss, p.Params), nil })
}

// splitRows keeps held-out rows from the search, and prepares subsets of the others if they are many.
func (s *searcher) splitRows() error {
	if s.table != nil || s.opts.Holdout == 0 && s.seen.LongestInput() <= searchedRows[0] {
		return nil
	}
	split, err := rows.NewSplit(s.seen, s.opts.Rows)
	if err == nil && s.opts.Holdout > 0 {
		_, err = split.HoldOut(s.opts.Holdout, s.opts.Seed)
	}
	if s.readModel(); err != nil && s.opts.Holdout > 0 {
		return err
	}
	if err == nil && len(split.Tables) == 1 && split.Tables[0].Rows > searchedRows[0] && s.model.Separable() {
		s.table = split.Tables[0]
	}
	return nil
}

// subset takes a random row from each of so many equal stretches. That covers sorted data evenly,
// and unlike a fixed stride it cannot fall in step with a wave.
func (s *searcher) subset(level int) []graph.Assignment {
	count := searchedRows[level]
	if s.table == nil || s.table.Rows <= count {
		return s.seen.With
	}
	if s.subsets[level] == nil {
		random, chosen := rand.New(rand.NewPCG(s.opts.Seed, subsetStreams)), make([]int, count)
		for i := range chosen {
			from, to := i*s.table.Rows/count, (i+1)*s.table.Rows/count
			chosen[i] = from + random.IntN(to-from)
		}
		s.subsets[level] = slices.Concat(s.seen.With, s.table.Take(chosen))
	}
	return s.subsets[level]
}
