package rows

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/analysis"
	"github.com/gradfit/gradfit/internal/ir"
)

// HeldOut is the loss on rows that the fit does not see.
type HeldOut struct {
	Rows []int // Of the first table, in order.
	// Loss leaves out the terms that use no rows, such as penalties.
	Loss *graph.Binding
}

// HoldOut takes a share of the rows out of the objective's data.
func (s *Split) HoldOut(share float64, seed uint64) (*HeldOut, error) {
	o, all := s.o, s.usages()
	if err := s.checkExchangeable(all.of(node(o.Problem.Loss)), seed); err != nil {
		return nil, err
	}
	out := &HeldOut{}
	var kept, held []graph.Assignment
	for i, t := range s.Tables {
		count := int(math.Round(share * float64(t.Rows)))
		if count == 0 || count == t.Rows {
			return nil, fmt.Errorf("optim: a Holdout of %g splits %d rows into %d and %d", share, t.Rows, t.Rows-count, count)
		}
		order := rand.New(rand.NewPCG(seed, holdoutStreams+uint64(i))).Perm(t.Rows)
		slices.Sort(order[:count])
		slices.Sort(order[count:])
		if i == 0 {
			out.Rows = order[:count]
		}
		held, kept = append(held, t.standFor(order[:count])...), append(kept, t.standFor(order[count:])...)
	}
	loss, score := s.balanced(all)
	program, err := graph.Compile(o.Problem.Leaves, score)
	if err == nil {
		out.Loss, err = program.Bind(slices.Concat(o.With, held)...)
	}
	if err != nil {
		return nil, fmt.Errorf("optim: Holdout cannot split the rows of this loss: %w", err)
	}
	problem := o.Problem
	if loss != problem.Loss {
		problem = problem.Derive(loss)
	}
	o.Replace(problem, kept...)
	return out, s.reload()
}

// standFor is Take with the ratio that scales those rows up to all.
func (t *Table) standFor(rows []int) []graph.Assignment {
	return append(t.Take(rows), t.ratio.To(graph.Const(float64(t.Rows)/float64(len(rows)))))
}

// reload has the tables hold the rows that are left.
func (s *Split) reload() error {
	tables := s.Tables
	s.Tables = nil
	for _, t := range tables {
		for _, input := range t.inputs {
			if err := s.load(input); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkExchangeable refuses a loss that depends on the order of its rows. Where
// the expression leaves that open, shuffling them settles it.
func (s *Split) checkExchangeable(u usage, seed uint64) error {
	if u.mixing == nil {
		return u.checkCut("Holdout")
	}
	var shuffled []graph.Assignment
	for _, t := range s.Tables {
		shuffled = append(shuffled, t.Take(rand.New(rand.NewPCG(seed, holdoutStreams)).Perm(t.Rows))...)
	}
	if agree(s.probe(s.o.Problem.Loss), s.probe(s.o.Problem.Loss, shuffled...)) {
		return nil
	}
	return fmt.Errorf("optim: Holdout cannot take rows out of this loss, because %s depends on their order and on a fitted parameter", u.mixing.Name())
}

// balanced gives the loss to fit, and its terms that use rows. A summary of all the rows may stand
// beside sums over some, as in sum(w)·log(σ) + sum(w·r²)/2σ². Then those are scaled up to match.
func (s *Split) balanced(all *usages) (loss, score graph.Expr) {
	loss, score = s.o.Problem.Loss, graph.Const(0)
	if !all.of(node(loss)).paired && s.summaryBesideSums(all) {
		loss = expr(ir.Rewriter(all.scaleUp)(node(loss)))
	}
	for _, term := range analysis.Terms(loss) {
		if all.of(node(term)).reads || s.weighsSummary(term, all) {
			score = score.Add(term)
		}
	}
	return loss, score
}

func (s *Split) summaryBesideSums(all *usages) bool {
	return slices.ContainsFunc(analysis.Terms(s.o.Problem.Loss), func(term graph.Expr) bool { return s.weighsSummary(term, all) })
}

// weighsSummary reports whether a fitted term uses a summary of the rows, other than within a sum over them.
func (s *Split) weighsSummary(term graph.Expr, all *usages) bool {
	outside := map[*ir.Node]bool{node(term): analysis.Varying(term)[node(term)]}
	for _, n := range slices.Backward(ir.Sorted(node(term))) {
		if !outside[n] || all.of(n).hasRows() {
			continue
		}
		if summary, ok := s.summaries[expr(n)]; ok && s.summarisesRows(summary) {
			return true
		}
		for _, arg := range n.Args {
			outside[arg] = true
		}
	}
	return false
}

func (s *Split) summarisesRows(summary graph.Expr) bool {
	return slices.ContainsFunc(graph.Inputs(summary), func(input graph.Expr) bool { return s.o.RowsOf(input) >= s.Tables[0].Rows })
}
