// Package saved loads the model.json that train writes, and predicts from it.
// `train predict` calls this package, so both give the same bits.
//
// [Load] a [Model], and pass [Model.Predict] the columns that the config's formulas
// named. A run with data.group_by saves a fit for each group: pass the group_by
// columns too, or take one fit with [Model.Group].
package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gradfit/gradfit/internal/frame"
)

// Model is the content of model.json.
type Model struct {
	Type    string   `json:"type"`               // gp, pwlr, mmd or custom.
	X       []string `json:"x,omitempty"`        // The columns or formulas of data.x.
	Y       []string `json:"y,omitempty"`        // Those of data.y.
	Weight  string   `json:"weight,omitempty"`   // That of data.weight.
	Sigma   string   `json:"sigma,omitempty"`    // That of data.sigma.
	GroupBy []string `json:"group_by,omitempty"` // The columns of data.group_by.

	Inputs        []Field `json:"inputs,omitempty"`         // The columns that Predict reads.
	InverseInputs []Field `json:"inverse_inputs,omitempty"` // The columns that Inverse reads.
	KeepsMissing  bool    `json:"keeps_missing,omitempty"`  // A row that lacks an input has an answer too.

	// Unfinished says how the run fell short, if it was interrupted or did not converge.
	Unfinished string `json:"unfinished,omitempty"`

	Extras Extras `json:"-"` // More answers, which Predict then adds.

	Fit            // Empty when there are groups.
	Groups []Group `json:"groups,omitempty"`
}

// Fit is one fitted model. The field of its type is set.
type Fit struct {
	GP     *GP     `json:"gp,omitempty"`
	PWLR   *PWLR   `json:"pwlr,omitempty"`
	MMD    *MMD    `json:"mmd,omitempty"`
	Custom *Custom `json:"custom,omitempty"`

	// Frozen gives an entry of the data section that summarises a column, such as x - mean(x),
	// the formula with that summary at its value on the fitted rows.
	Frozen map[string]string `json:"frozen,omitempty"`
}

// Group is the fit to one group, which [Model.Group] decodes.
type Group struct {
	Key []string        `json:"key"` // Its value in each of the GroupBy columns.
	Fit json.RawMessage `json:"fit"`
}

// Field names a column that a model reads, and says how it was read for the fit.
type Field struct {
	Name string `json:"name"`
	Text bool   `json:"text,omitempty"`
	Date bool   `json:"date,omitempty"`

	// Verbatim says that the fit's formulas compared the text by its bytes, so that True was not TRUE. Format 1 did.
	Verbatim bool `json:"verbatim,omitempty"`
}

// Column holds either Values, with NaN for a missing one, or Text.
type Column struct {
	Name   string
	Values []float64
	Text   []string
	Date   bool // The values are days since 1970-01-01 UTC.
}

// Predict answers for each row of the columns. The answers depend on the type: mean, sd,
// sd_observed, lower, upper and trend for gp; fit for custom; fit and x_to_y for pwlr;
// witness for mmd. They are NaN on a row that lacks an input or whose group has no fit.
func (m *Model) Predict(columns ...Column) ([]Column, error) {
	return viaTable(m.PredictTable, columns)
}

// PredictTable is Predict for a table, such as package table reads. The Notes of the answer
// say how many rows had a level of a random effect that was not fitted.
func (m *Model) PredictTable(t *frame.Table) (*frame.Table, error) { return m.answer(t, false) }

// Inverse answers with y_to_x, the x at which a pwlr model reaches each y. It reads
// the columns of data.y, or else one named y.
func (m *Model) Inverse(columns ...Column) ([]Column, error) {
	return viaTable(m.InverseTable, columns)
}

// InverseTable is Inverse for a table.
func (m *Model) InverseTable(t *frame.Table) (*frame.Table, error) {
	if m.InverseInputs == nil {
		return nil, fmt.Errorf("only a model of type pwlr has an inverse, and this one is %s", m.Type)
	}
	return m.answer(t, true)
}

// Group returns the model of the group with the given values in the GroupBy columns.
func (m *Model) Group(key ...string) (*Model, error) {
	i := slices.IndexFunc(m.Groups, func(g Group) bool { return slices.Equal(g.Key, key) })
	if i < 0 {
		return nil, fmt.Errorf("the model has no group %q", key)
	}
	return m.decode(m.Groups[i])
}

func (m *Model) decode(g Group) (*Model, error) {
	one := *m
	one.GroupBy, one.Groups = nil, nil
	if err := json.Unmarshal(g.Fit, &one.Fit); err != nil {
		return nil, fmt.Errorf("group %q: %w", g.Key, err)
	}
	return &one, nil
}

func (f Fit) predict(r *rows) ([]Column, error) {
	switch {
	case f.GP != nil:
		return f.GP.predict(r)
	case f.PWLR != nil:
		return f.PWLR.predict(r)
	case f.MMD != nil:
		return f.MMD.predict(r)
	case f.Custom != nil:
		return f.Custom.predict(r)
	}
	return nil, errors.New("the model holds nothing to predict from")
}
