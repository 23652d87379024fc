// Package config reads the YAML that describes a run. It is strict, and reports
// every fault in one pass with its line and column.
//
// The types here are the whole definition: the decoder and the JSON Schema both
// follow their field tags.
//
//	key:"gap"           the YAML key
//	doc:"..."           what an editor shows for it
//	default:"auto"      the value when the key is left out
//	required:"true"     the key may not be left out
//	empty:"true"        a list may be empty
//	names:"true"        a mapping may be given as a list of its keys
//	oneof:"a b"         the words a string may be
//	min, max, above, below:"0"   the range of a number, or of each number in a list
//	form:"scalar list"  the field takes the struct's whole value when that is not a mapping
//
// A slice also takes a single value. A pointer tells a left-out key from a zero.
// Rules that span keys go in a validate method.
package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/internal/suggest"
)

// Config is one run of train.
type Config struct {
	Data        Data           `key:"data" doc:"The table to fit. May be left out when the loss uses no column."`
	Model       Model          `key:"model" required:"true" doc:"What to fit."`
	Params      Mapping[Param] `key:"params" names:"true" doc:"Named parameters: a start, or {start, min, max, fixed, prior}. Or just a list of their names."`
	Optimizer   Optimizer      `key:"optimizer" doc:"How to lower the loss. The default needs no tuning."`
	Seed        uint64         `key:"seed" doc:"Seeds every random choice."`
	Output      string         `key:"output" doc:"The folder for results. Default: out/<config name>, under the working directory."`
	Predictions *bool          `key:"predictions" doc:"Write predictions.csv. Default: yes, except for groups of more than a million rows in all."`

	File string // The path it was read from.
	Text string // The file as written, with any --set as closing comments.
	keys
}

// Model holds the keys of one model type; the other three are nil.
type Model struct {
	Type   string  `key:"type" required:"true" oneof:"gp pwlr mmd custom" doc:"The kind of model."`
	GP     *GP     `variant:"gp"`
	PWLR   *PWLR   `variant:"pwlr"`
	MMD    *MMD    `variant:"mmd"`
	Custom *Custom `variant:"custom"`
}

// Load reads a config file and applies overrides of the form key.path=value.
func Load(path string, overrides ...string) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := readText(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return Parse(path, text, overrides...)
}

// Parse is Load for text in hand. Paths in it are taken from the folder of file.
func Parse(file, text string, overrides ...string) (*Config, error) {
	root, err := parseTree(&source{name: file, text: text})
	if err != nil {
		return nil, err
	}
	if root, err = root.set(overrides); err != nil {
		return nil, err
	}
	root.child("data").completeRegions()
	c := &Config{File: file, Text: text}
	for _, override := range overrides {
		c.Text = strings.TrimRight(c.Text, "\n") + "\n# --set " + override + "\n"
	}
	if err := c.decode(root, c); err != nil {
		return nil, err
	}
	for i, path := range c.Data.Paths {
		c.Data.Paths[i] = c.locate("data.path", path)
	}
	c.Data.Versus, c.Data.Regions = c.locate("data.versus", c.Data.Versus), c.locate("data.regions", c.Data.Regions)
	if c.Output == "" {
		c.Output = filepath.Join("out", c.Name())
	}
	return c, nil
}

// Files lists the data files.
func (c *Config) Files() []string {
	return slices.DeleteFunc(slices.Concat(c.Data.Paths, []string{c.Data.Versus, c.Data.Regions}), func(path string) bool { return path == "" })
}

// Name is the file's name without its folder and extension.
func (c *Config) Name() string {
	return strings.TrimSuffix(filepath.Base(c.File), filepath.Ext(c.File))
}

// Settings is the same text for two configs that ask for the same fit, however they
// are laid out and wherever their files are.
func (c *Config) Settings() string {
	var lines []string
	for key, n := range c.nodes {
		if n.form == scalar && !slices.Contains([]string{"output", "data.versus", "data.regions"}, key) && !strings.HasPrefix(key, "data.path") {
			lines = append(lines, fmt.Sprintf("%q %q", key, n.text))
		}
	}
	slices.Sort(lines)
	for _, p := range c.Params { // Their order is that of the optimiser's sums.
		lines = append(lines, p.Name)
	}
	return strings.Join(lines, "\n")
}

// locate takes a path from the config's folder. One given by --set was typed in a
// shell, so it is taken from the working directory if it exists there.
func (c *Config) locate(key, path string) string {
	if path == "" || path == StandardInput || filepath.IsAbs(path) {
		return path
	}
	if _, err := os.Stat(path); err == nil && c.nodes[key].source.isOverride {
		return path
	}
	return filepath.Join(filepath.Dir(c.File), path)
}

func (c *Config) validate(v *validator) {
	if c.Model.Type == "" {
		return
	}
	if len(*v.faults) == 0 { // A formula that was refused may be the one that uses it.
		for _, p := range c.Params {
			if !slices.Contains(c.names, p.Name) {
				v.errorf("params."+p.Name, "no formula of the model uses the parameter %q%s", p.Name, suggest.Hint(p.Name, c.names))
			}
		}
	}
	if c.Model.Type != "custom" || v.has("data") {
		v.require("data.path")
	}
	if c.Model.Type != "mmd" {
		v.forbid("belongs to type mmd, not "+c.Model.Type, "data.versus", "data.split_by")
	}
}
