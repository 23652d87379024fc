package covariance

import (
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/kalman"
)

// Markov is a kernel of the first column that also has a state-space form, which lets a
// Gaussian process take time linear in the rows.
type Markov interface {
	Kernel
	// Process gives that form at rising times. gaps holds each time less the one before, and 0 first.
	Process(times, gaps graph.Expr) kalman.Process
}

// SeriesColumn returns the one column that k reads from points of the given width, if k has
// a state-space form. [Matern12], [Matern32], [Matern52], [Brownian], [Constant] and any
// [Markov] have one, [Periodic] has after [Truncate], and so have their sums and products.
func SeriesColumn(k Kernel, width int) (column int, ok bool) {
	var columns []int
	for _, leaf := range leaves(k) {
		switch leaf := leaf.(type) {
		case builtin:
			t := leaf.term()
			if processes[t.name] == nil && t.name != "periodic" {
				return 0, false
			}
			if t.name != "constant" {
				columns = append(columns, Slot{Columns: t.columns}.Reads(width)...)
			}
		case Markov:
			columns = append(columns, 0)
		default:
			return 0, false
		}
	}
	if len(columns) == 0 {
		return 0, true
	}
	return columns[0], slices.Min(columns) == slices.Max(columns)
}

// Processes returns the processes whose sum has covariance k, for a kernel that [SeriesColumn]
// accepts. The arguments are those of [Markov].
func Processes(k Kernel, times, gaps graph.Expr) (all []kalman.Process) {
	switch k := k.(type) {
	case sum:
		for _, term := range k {
			all = append(all, Processes(term, times, gaps)...)
		}
	case product:
		for i, factor := range k {
			if next := Processes(factor, times, gaps); i == 0 {
				all = next
			} else {
				all = multiply(all, next)
			}
		}
	case builtin:
		if t := k.term(); processes[t.name] != nil {
			return []kalman.Process{processes[t.name](t, times, gaps)}
		}
	case Fourier:
		return k.processes(gaps)
	case Markov:
		return []kalman.Process{k.Process(times, gaps)}
	}
	return all
}

var processes = map[string]func(t term, times, gaps graph.Expr) kalman.Process{
	"matern12": decaying(1, 1),
	"matern32": decaying(math.Sqrt(3), 1, 1),
	"matern52": decaying(math.Sqrt(5), 1, 1, 2.0/3),
	"constant": func(t term, _, _ graph.Expr) kalman.Process { return walk(t.value(Variance)) },
	"brownian": func(t term, times, _ graph.Expr) kalman.Process { return walk(times.Mul(t.value(Variance))) },
}

// walk is a process that is expected to stay where it is.
func walk(variance graph.Expr) kalman.Process {
	return kalman.Process{Transition: [][]graph.Expr{{graph.Const(1)}}, Covariance: []graph.Expr{variance}}
}

// decaying is the kernel exp(-u)·Σ coefficients[k]·uᵏ/k! of u = rate·r. Its transition is the
// exponential of a Jordan block, which has only as many distinct entries as rows.
func decaying(rate float64, coefficients ...float64) func(t term, times, gaps graph.Expr) kalman.Process {
	return func(t term, _, gaps graph.Expr) (p kalman.Process) {
		u := gaps.Mul(graph.Const(rate).Div(graph.Sum(t.value(Lengthscale))))
		entries := []graph.Expr{graph.Exp(u.Neg())}
		for k := 1; k < len(coefficients); k++ {
			entries = append(entries, entries[k-1].Mul(u).Times(1/float64(k)))
		}
		for k, c := range coefficients {
			p.Transition = append(p.Transition, append(make([]graph.Expr, k), entries[:len(entries)-k]...))
			p.Covariance = append(p.Covariance, t.value(Variance).Times(c))
		}
		return p
	}
}

// multiply expands a product of sums. The state of a product is the Kronecker product of the states.
func multiply(left, right []kalman.Process) (products []kalman.Process) {
	for _, a := range left {
		for _, b := range right {
			p := kalman.Process{Covariance: kronecker(a.Covariance, b.Covariance)}
			for _, rowA := range a.Transition {
				for _, rowB := range b.Transition {
					p.Transition = append(p.Transition, kronecker(rowA, rowB))
				}
			}
			products = append(products, p)
		}
	}
	return products
}

func kronecker(a, b []graph.Expr) []graph.Expr {
	entries := make([]graph.Expr, len(a)*len(b))
	for i := range entries {
		if x, y := a[i/len(b)], b[i%len(b)]; !x.IsZero() && !y.IsZero() {
			entries[i] = x.Mul(y)
		}
	}
	return entries
}

type heldMarkov struct {
	held
	markov Markov
}

func (h heldMarkov) Process(times, gaps graph.Expr) kalman.Process {
	hold := func(entries []graph.Expr) []graph.Expr {
		entries = slices.Clone(entries)
		for i, e := range entries {
			if !e.IsZero() {
				entries[i] = graph.Substitute(e, h.at...)
			}
		}
		return entries
	}
	free := h.markov.Process(times, gaps)
	p := kalman.Process{Covariance: hold(free.Covariance)}
	for _, row := range free.Transition {
		p.Transition = append(p.Transition, hold(row))
	}
	return p
}
