package gp

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
)

// exported is a Posterior without its methods.
type exported Posterior

type savedPosterior struct {
	*exported
	Kernel    covariance.Spec `json:"kernel"`
	Degree    Polynomial      `json:"degree"`
	Trend     *trend          `json:"trend"`
	Gram      graph.Array     `json:"gram"`
	Rows      rows            `json:"rows,omitzero"`
	Precision graph.Array     `json:"precision,omitzero"`
	Pull      graph.Array     `json:"pull,omitzero"`
}

// MarshalJSON implements [json.Marshaler].
func (p *Posterior) MarshalJSON() ([]byte, error) {
	degree, ok := p.trend.basis.(Polynomial)
	if !ok {
		return nil, errors.New("gp: a basis of Functions is Go code, which cannot be saved; pass their values as Covariates")
	}
	spec, err := covariance.Describe(p.Kernel)
	if err != nil {
		return nil, err
	}
	saved := savedPosterior{(*exported)(p), spec, degree, p.trend, p.gram, p.rows, p.precision, p.pull}
	if p.Solver == Sparse {
		saved.Rows = rows{}
	}
	return json.Marshal(saved)
}

// UnmarshalJSON implements [json.Unmarshaler]. It factorises the covariance again.
func (p *Posterior) UnmarshalJSON(text []byte) (err error) {
	*p = Posterior{}
	saved := savedPosterior{exported: (*exported)(p)}
	if err := json.Unmarshal(text, &saved); err != nil {
		return err
	}
	if p.Kernel, err = saved.Kernel.Kernel(); err != nil {
		return err
	}
	if !saved.consistent() {
		return errors.New("gp: the saved posterior is damaged: its parts do not fit together")
	}
	saved.Trend.basis = saved.Degree
	p.summary = summary{saved.Trend, saved.Rows, saved.Gram, saved.Precision, saved.Pull}
	return p.factorise()
}

// consistent checks what code here indexes. The graph checks the shapes of the rest.
func (s savedPosterior) consistent() bool {
	if s.Trend == nil || s.Solver == Sparse {
		return s.Trend != nil
	}
	n := s.Rows.count()
	has := func(a graph.Array, cols int) bool {
		return slices.Equal(a.Shape, graph.Shape{n, cols}) && len(a.Data) == n*cols
	}
	return n > 0 && has(s.Rows.X, len(s.Trend.Centre)) && has(s.Rows.Columns, s.Trend.size()+1) && (s.Rows.Weights == nil || len(s.Rows.Weights) == n)
}
