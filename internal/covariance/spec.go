package covariance

import (
	"fmt"

	"github.com/gradfit/gradfit/graph"
)

// Spec is a built-in kernel, or a sum or product of them, as plain data for encoding/json.
type Spec struct {
	Type      string                 `json:"type"` // A kernel's name, "sum" or "product".
	Arguments map[Argument][]float64 `json:"arguments,omitempty"`
	Columns   []int                  `json:"columns,omitempty"`
	Parts     []Spec                 `json:"parts,omitempty"`
}

// Describe returns k, with its parameters at the given values, as plain data.
// A kernel that is Go code has no such form.
func Describe(k Kernel, at ...graph.Assignment) (Spec, error) {
	switch k := k.(type) {
	case sum:
		return describeParts("sum", k, at)
	case product:
		return describeParts("product", k, at)
	case builtin:
		t := k.term()
		spec := Spec{Type: t.name, Columns: t.columns, Arguments: map[Argument][]float64{}}
		for _, argument := range families[t.name].arguments {
			value, err := graph.Substitute(t.value(argument), at...).Value()
			if err != nil {
				return Spec{}, err
			}
			spec.Arguments[argument] = value.Data
		}
		return spec, nil
	}
	return Spec{}, fmt.Errorf("kernel: %T is Go code, which cannot be saved as data", k)
}

func describeParts(kind string, parts []Kernel, at []graph.Assignment) (spec Spec, err error) {
	spec = Spec{Type: kind, Parts: make([]Spec, len(parts))}
	for i, k := range parts {
		if spec.Parts[i], err = Describe(k, at...); err != nil {
			return Spec{}, err
		}
	}
	return spec, nil
}

// Kernel returns the kernel that s describes.
func (s Spec) Kernel() (k Kernel, err error) {
	parts := make([]Kernel, len(s.Parts))
	for i, part := range s.Parts {
		if parts[i], err = part.Kernel(); err != nil {
			return nil, err
		}
	}
	switch s.Type {
	case "sum":
		return Sum(parts...), nil
	case "product":
		return Product(parts...), nil
	}
	arguments := map[Argument]graph.Expr{}
	for argument, values := range s.Arguments {
		if arguments[argument] = graph.Vector(values); len(values) == 1 {
			arguments[argument] = graph.Const(values[0])
		}
	}
	return New(s.Type, s.Columns, arguments)
}

// At returns k with its parameters held at the given values, such as those of a fit.
func At(k Kernel, at ...graph.Assignment) Kernel {
	return rewrite(k, false, func(leaf Kernel, _ bool) Kernel {
		if spec, err := Describe(leaf, at...); err == nil {
			if constant, err := spec.Kernel(); err == nil {
				return constant
			}
		}
		if m, ok := leaf.(Markov); ok {
			return heldMarkov{held{m, at}, m}
		}
		return held{leaf, at}
	})
}

// held is a caller's kernel at fixed values.
type held struct {
	kernel Kernel
	at     []graph.Assignment
}

func (h held) Matrix(a, b graph.Expr) graph.Expr {
	return graph.Substitute(h.kernel.Matrix(a, b), h.at...)
}
