package saved

import (
	"errors"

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
	witness, err := m.Witness.At(x)
	return []Column{{Name: "witness", Values: witness}}, err
}
