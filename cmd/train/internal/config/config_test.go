package config

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const valid = "data: {path: a.csv, x: 0, y: y}\nmodel: {type: pwlr, gap: 1e-3}\n"

func TestScalarsAreReadAsPeopleMeanThem(t *testing.T) {
	for _, text := range []string{valid, strings.ReplaceAll(valid, "\n", "\r\n"), "---\n# A comment.\n" + valid} {
		c, err := Parse("dir/fit.yaml", text, "seed=7", "optimizer=lbfgs")
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintln(c.Data.X[0].Text, c.Data.Y[0].Text, c.Model.PWLR.Gap, c.Seed, c.Optimizer.Type, c.Name()); got != "0 y 0.001 7 lbfgs fit\n" {
			t.Errorf("got %s", got)
		}
	}
}

func TestFaultsNameTheirPlaceAndCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for text, want := range map[string]string{
		valid + "sede: 1":                  `fit.yaml:3:1: unknown key "sede"; did you mean "seed"?`,
		valid + "seed: 1\nseed: 2":         "fit.yaml:4:1",
		valid + "seed: -1":                 "at least 0",
		valid + "optimizer: {rate: 0.1}":   "belongs to optimizer.type adam",
		valid + "params: {a: 1}":           `no formula of the model uses the parameter "a"`,
		valid + "output: [a":               "fit.yaml:3:",
		"model: {type: gp}":                "data.path is missing",
		"":                                 "model",
		bomb:                               "aliases expand to more than",
		"a: " + strings.Repeat("[", 5_000): "nest more than",
	} {
		if _, err := Parse("fit.yaml", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave %.200v, want %q", text, err, want)
		}
	}
}

func TestSchemaDescribesEveryType(t *testing.T) {
	text, err := Schema()
	if err != nil || !json.Valid(text) {
		t.Fatal(err)
	}
	for _, key := range []string{"basis_prior", "flat_slope", "simulator", "likelihood", "date_order", "amsgrad"} {
		if !strings.Contains(string(text), `"`+key+`"`) {
			t.Errorf("the schema lacks %s", key)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(valid, "seed=1")
	f.Add("model:\n  type: custom\n  loss: >\n    (a - 1)^2\nparams:\n  a: &s {start: [1, 2], min: -.inf}\n  b: {<<: *s}\n", "params.a.max=3")
	f.Fuzz(func(t *testing.T, text, override string) {
		if c, err := Parse("fit.yaml", text, override); err == nil && c.Model.Type == "" {
			t.Error("a config with no model was accepted")
		}
	})
}
