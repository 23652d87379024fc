package gp

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/covariance"
	"github.com/gradfit/gradfit/models/gp/internal/array"
	"github.com/gradfit/gradfit/models/gp/internal/solver"
)

// exported is a Posterior without its methods.
type exported Posterior

type savedPosterior struct {
	*exported
	Kernel      covariance.Spec `json:"kernel"`
	Degree      Polynomial      `json:"degree"`
	Trend       *trend          `json:"trend"`
	Gram        graph.Array     `json:"gram"`
	Rows        rows            `json:"rows,omitzero"`
	Precision   graph.Array     `json:"precision,omitzero"` // This and the next are the sparse solver's statistics.
	Information graph.Array     `json:"pull,omitzero"`
	Scales      []float64       `json:"scales,omitempty"`
	Extents     []extent        `json:"extents,omitempty"`
	Draws       *draws          `json:"draws,omitempty"`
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
	s := savedPosterior{exported: (*exported)(p), Kernel: spec, Degree: degree, Trend: p.trend, Gram: p.gram, Rows: p.rows, Scales: p.scales, Extents: p.extents}
	if p.draws != nil {
		if s.Draws, err = p.draws(); err != nil {
			return nil, err
		}
	}
	if len(p.statistics) == solver.PlainStatistics { // The offsets of a grouping may be larger than the rows.
		s.Rows, s.Precision, s.Information = rows{}, p.statistics[0], p.statistics[1]
	}
	return json.Marshal(s)
}

// UnmarshalJSON implements [json.Unmarshaler]. It factorises the covariance again.
func (p *Posterior) UnmarshalJSON(text []byte) (err error) {
	*p = Posterior{}
	s := savedPosterior{exported: (*exported)(p)}
	if err := json.Unmarshal(text, &s); err != nil {
		return err
	}
	if p.Kernel, err = s.Kernel.Kernel(); err != nil {
		return err
	}
	if !s.consistent() {
		return errors.New("gp: the saved posterior is damaged: its parts do not fit together")
	}
	s.Trend.basis = s.Degree
	p.summary = summary{trend: s.Trend, rows: s.Rows, gram: s.Gram, scales: s.Scales, extents: s.Extents}
	points := s.Rows.X
	if points.Data == nil {
		points, p.statistics = p.Inducing, []graph.Array{s.Precision, s.Information}
	}
	for j := len(p.extents); j < len(s.Trend.Centre); j++ { // Format 1 has none.
		if p.extents = append(p.extents, newColumnScale(array.Column(points, j)).extent); s.Rows.X.Data == nil {
			p.extents[j].Step = 0
		}
	}
	if d := s.Draws; d != nil {
		d.parametrise(p.Kernel, points)
		p.draws = func() (*draws, error) { return d, nil }
	}
	p.solver = methods[p.Solver].restore(p)
	if p.Solver == Sparse && p.statistics == nil {
		if p.statistics, err = graph.EvalAll(p.solver.Likelihood(p.system()).Statistics); err != nil {
			return err
		}
	}
	p.given, err = p.solver.Condition(p.system(), p.statistics)
	return err
}

// consistent checks what code here indexes. The graph checks the shapes of the rest.
func (s savedPosterior) consistent() bool {
	if s.Trend == nil || methods[s.Solver].restore == nil || distributions[s.Likelihood].name == "" || s.Likelihood == StudentT && !(s.DegreesOfFreedom > 2) {
		return false
	}
	has := func(a graph.Array, rows, cols int) bool {
		return rows > 0 && cols > 0 && slices.Equal(a.Shape, graph.Shape{rows, cols}) && len(a.Data) == rows*cols
	}
	n, width := s.Rows.count(), len(s.Trend.Centre)
	switch d := s.Draws; {
	case d != nil && (!has(d.Values, d.Values.Shape.Rows(), d.Values.Shape.Cols()) || d.NoiseSize < 1 || d.NoiseSize > d.Values.Shape.Cols()):
		return false
	case s.Solver == Sparse && (d != nil || !has(s.Inducing, s.Inducing.Shape.Rows(), width)):
		return false
	case s.Solver == Sparse && s.Rows.X.Data == nil:
		return true
	case s.Solver == Vecchia && (len(s.Scales) != width || s.Neighbours < 1 || s.Neighbours > mostNeighbours):
		return false
	}
	return has(s.Rows.X, n, width) && has(s.Rows.Columns, n, s.Trend.size()+1) && (s.Rows.Weights == nil || len(s.Rows.Weights) == n)
}
