package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Reading settles what a file leaves open. Each key is worked out when left out.
type Reading struct {
	Delimiter  string   `key:"delimiter" doc:"One character, tab or space."`
	Decimal    string   `key:"decimal" oneof:"point comma" doc:"The decimal mark; the other then separates thousands."`
	DateOrder  string   `key:"date_order" oneof:"dmy mdy ymd" doc:"How to read a date such as 03/04/2020."`
	Comment    string   `key:"comment" doc:"What starts a comment line, # by default; or none."`
	Header     *bool    `key:"header" doc:"Whether the first row holds names."`
	Skip       *int     `key:"skip" min:"0" doc:"Lines above the table."`
	SkipFooter *int     `key:"skip_footer" min:"0" doc:"Lines below the data, blank ones aside."`
	NA         []string `key:"na" doc:"More spellings of a missing value."`
	Text       []string `key:"text" doc:"Columns that hold labels, even if they look like numbers or dates."`
	Encoding   string   `key:"encoding" doc:"A text file's encoding, such as windows-1252; UTF-8 by default."`
	Sheet      string   `key:"sheet" doc:"A workbook's sheet; by default the first that holds numbers or dates."`
}

// ParseReading reads overrides such as data.decimal=comma, for the commands that take no config.
func ParseReading(overrides ...string) (Reading, error) {
	var only struct {
		Data Reading `key:"data"`
	}
	for _, override := range overrides {
		key, _, _ := strings.Cut(override, "=")
		if name, _ := strings.CutPrefix(key, "data."); !slices.Contains(keysOf(reflect.TypeFor[Reading]()), name) || name == key {
			return Reading{}, fmt.Errorf("--set %s: this command takes only the keys under data that say how to read a file: %s", override, strings.Join(keysOf(reflect.TypeFor[Reading]()), ", "))
		}
	}
	root, err := (&node{form: null}).set(overrides)
	if err != nil {
		return Reading{}, err
	}
	err = new(Config).decode(root, &only)
	return only.Data, err
}
