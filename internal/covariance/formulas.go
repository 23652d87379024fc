package covariance

import (
	"slices"
	"strings"

	"github.com/gradfit/gradfit/graph"
)

// Labels lists the columns that a [Group] in k names. Their numbers tell levels apart, and measure nothing.
func Labels(k Kernel) (columns []int) {
	for _, leaf := range leaves(k) {
		if b, ok := leaf.(builtin); ok && b.term().name == "group" {
			columns = append(columns, b.term().columns...)
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Reading returns k with the given columns for each built-in kernel that names none.
func Reading(k Kernel, columns []int) Kernel {
	return rewrite(k, false, func(leaf Kernel, _ bool) Kernel {
		if b, ok := leaf.(builtin); ok && b.term().columns == nil && b.term().name != "constant" {
			return term{b.term().name, columns, b.term().arguments}
		}
		return leaf
	})
}

// CustomTitle stands for a kernel that is not built in.
const CustomTitle = "custom"

// Titles names each term of k as its parameters are named, such as "rbf_2 * periodic".
func Titles(k Kernel) (titles []string) {
	slots := slices.DeleteFunc(Slots(k), func(s Slot) bool { return s.Argument != Variance })
	var title func(k Kernel) string
	join := func(parts []Kernel, between string) string {
		names := make([]string, len(parts))
		for i, part := range parts {
			names[i] = title(part)
		}
		return strings.Join(names, between)
	}
	title = func(k Kernel) (name string) {
		switch k := k.(type) {
		case sum:
			return "(" + join(k, " + ") + ")"
		case product:
			return join(k, " * ")
		case builtin:
			name, _, _ = strings.Cut(slots[0].Name, ".")
			slots = slots[1:]
			return name
		}
		return CustomTitle
	}
	for _, term := range Terms(k) {
		titles = append(titles, title(term))
	}
	return titles
}

// WithoutIdleFactors drops each number that multiplies kernels whose variances are all left out. Those then
// are the whole variances.
func WithoutIdleFactors(k Kernel) Kernel {
	var terms []Kernel
	for _, term := range Terms(k) {
		terms = append(terms, withoutIdleFactors(term))
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return Sum(terms...)
}

func withoutIdleFactors(k Kernel) Kernel {
	factors, ok := k.(product)
	if !ok {
		return k
	}
	factors = slices.Concat(product{withoutIdleFactors(factors[0])}, factors[1:])
	slots := Slots(factors[0])
	isFixed := slices.ContainsFunc(slots, func(s Slot) bool { return s.Argument == Variance && !s.LaterFactor && !s.Value.IsZero() })
	if isFixed || strings.Contains(strings.Join(Titles(factors[0]), ""), CustomTitle) {
		return factors
	}
	factors = slices.DeleteFunc(factors, func(factor Kernel) bool {
		c, ok := factor.(Constant)
		return ok && !c.Variance.IsZero() && len(graph.Params(c.Variance)) == 0
	})
	if len(factors) == 1 {
		return factors[0]
	}
	return factors
}
