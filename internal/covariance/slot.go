package covariance

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gradfit/gradfit/graph"
)

// Slot is one argument of one of the built-in kernels in a formula.
type Slot struct {
	Name        string // Unique in the formula: "rbf.variance", or "rbf_2.variance" where there are several of a type.
	Type        string // Such as "rbf".
	Argument    Argument
	Columns     []int      // Those the kernel reads; nil for all.
	Value       graph.Expr // Zero if the argument was left out.
	LaterFactor bool       // The kernel is in a product's second factor or a later one.
}

// Fill returns k with each argument of its built-in kernels replaced by what value returns.
// It is how a model chooses the arguments that were left out.
func Fill(k Kernel, value func(Slot) graph.Expr) Kernel {
	total, seen := map[string]int{}, map[string]int{}
	for _, leaf := range leaves(k) {
		if b, ok := leaf.(builtin); ok {
			total[b.term().name]++
		}
	}
	return rewrite(k, false, func(leaf Kernel, laterFactor bool) Kernel {
		b, ok := leaf.(builtin)
		if !ok {
			return leaf
		}
		t := b.term()
		prefix := t.name
		if seen[t.name]++; total[t.name] > 1 {
			prefix = fmt.Sprintf("%s_%d", t.name, seen[t.name])
		}
		var values []graph.Expr
		for _, a := range families[t.name].arguments {
			values = append(values, value(Slot{prefix + "." + string(a), t.name, a, t.columns, t.arguments[a], laterFactor}))
		}
		return newTerm(t.name, t.columns, values...)
	})
}

// Slots lists the arguments of the built-in kernels in k.
func Slots(k Kernel) (slots []Slot) {
	Fill(k, func(s Slot) graph.Expr {
		slots = append(slots, s)
		return s.Value
	})
	return slots
}

// Reads lists the columns that the slot's kernel reads from points of the given width.
func (s Slot) Reads(width int) []int {
	if s.Columns != nil {
		return s.Columns
	}
	all := make([]int, width)
	for j := range all {
		all[j] = j
	}
	return all
}

// Check says why k is no covariance function of the points x, if its built-in kernels show that.
func Check(k Kernel, x graph.Array) error {
	if slices.Contains(leaves(k), nil) {
		return errors.New("kernel: a kernel is nil")
	}
	for _, s := range Slots(k) {
		if err := s.checkPoints(x); err != nil {
			return fmt.Errorf("kernel %s %w", s.Type, err)
		}
		if err := s.checkValue(len(s.Reads(x.Shape.Cols()))); err != nil {
			return fmt.Errorf("%s %w", s.Name, err)
		}
	}
	return nil
}

func (s Slot) checkPoints(x graph.Array) error {
	const maxSincColumns = 3 // Beyond this sin(r)/r is not positive definite.
	width := x.Shape.Cols()
	columns := s.Reads(width)
	switch {
	case len(columns) == 0:
		return errors.New("reads no column")
	case slices.Min(columns) < 0 || slices.Max(columns) >= width:
		return fmt.Errorf("reads columns %v, but the points have columns 0 to %d", columns, width-1)
	case s.Type == "sinc" && len(columns) > maxSincColumns:
		return fmt.Errorf("is a covariance for at most %d columns, not %d", maxSincColumns, len(columns))
	case s.Type == "brownian" && len(columns) > 1:
		return fmt.Errorf("takes one column, not %d; choose it with columns", len(columns))
	case s.Type == "brownian":
		for i := columns[0]; i < len(x.Data); i += width {
			if x.Data[i] < 0 {
				return fmt.Errorf("is not a covariance for negative x, and one x is %g", x.Data[i])
			}
		}
	}
	return nil
}

func (s Slot) checkValue(columns int) error {
	if s.Value.IsZero() {
		return nil
	}
	value, err := s.Value.Value()
	if err != nil {
		return fmt.Errorf("cannot be evaluated: %w", err)
	}
	switch perColumn := s.Argument == Lengthscale || s.Argument == Period; {
	case len(value.Shape) > 0 && !perColumn:
		return fmt.Errorf("must be one number, not a list of %d", len(value.Data))
	case len(value.Shape) > 0 && (len(value.Shape) > 1 || len(value.Data) != columns):
		return fmt.Errorf("has %d values for %d columns", len(value.Data), columns)
	}
	for _, v := range value.Data {
		if !(v > 0) || math.IsInf(v, 1) {
			return fmt.Errorf("is %g; it must be above 0 and finite", v)
		}
	}
	return nil
}
