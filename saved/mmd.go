package saved

import (
	"errors"
	"slices"

	"github.com/gradfit/gradfit/internal/roles"
	"github.com/gradfit/gradfit/models/mmd"
)

// MMD is a fitted model of type mmd.
type MMD struct {
	Witness *mmd.Witness `json:"witness"`
	// Labels lists the categories of each entry of data.x that is text. The witness takes their places here.
	Labels [][]string `json:"labels,omitempty"`
}

func (m *MMD) predict(r *rows) ([]Column, error) {
	if m.Witness == nil {
		return nil, errors.New("the model is damaged: it has no witness")
	}
	x, err := r.matrix(r.model.X, m.Labels)
	if err != nil {
		return nil, err
	}
	cells, err := x.Value()
	if err != nil {
		return nil, err
	}
	for j, labels := range m.Labels { // Where only presence was compared, a label that is not listed is no new category.
		present := slices.Index(labels, roles.Present)
		for row := 0; row < cells.Shape.Rows() && present >= 0; row++ {
			if cell := &cells.Row(row)[j]; *cell < 0 {
				*cell = float64(present)
			}
		}
	}
	witness, err := m.Witness.At(cells.Expr())
	return []Column{{Name: "witness", Values: witness}}, err
}
