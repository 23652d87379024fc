package covariance

import (
	"slices"
	"strings"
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
