package config

import "github.com/gradfit/gradfit/table/genome"

// StandardInput is the path that stands for standard input.
const StandardInput = "-"

// Data says which table to read and which of its rows and columns to use.
type Data struct {
	Paths     []string  `key:"path" doc:"The data file, relative to this config; - is standard input. With regions, a bedGraph file for each curve."`
	Regions   string    `key:"regions" doc:"A BED file. Each region is a group, and x is the distance from its start along its strand."`
	X         []Formula `key:"x" doc:"The inputs: a column or a formula, or a list of them."`
	Y         []Formula `key:"y" doc:"The response: a column or a formula. Type pwlr takes a list."`
	Exclude   []Formula `key:"exclude" doc:"Columns to leave out of the default x."`
	Weight    Formula   `key:"weight" doc:"Each row's relative precision, 1/sigma² up to a factor; or a factor on its loss."`
	Sigma     Formula   `key:"sigma" doc:"Each row's known standard deviation."`
	Frequency Formula   `key:"frequency" doc:"The number of rows that each row stands for."`
	Bin       int       `key:"bin" min:"1" doc:"With regions: the bases in each row. Default: 250, or a hundredth of a short region."`
	Where     Formula   `key:"where" doc:"Keep the rows where this formula is true."`
	Every     int       `key:"every" min:"1" default:"1" doc:"Keep each nth row, from the first."`
	GroupBy   []Formula `key:"group_by" doc:"Fit each value of this column, or of these columns, on its own."`
	CurveBy   Formula   `key:"curve_by" doc:"Type pwlr: the column that tells a long table's curves apart."`
	Missing   string    `key:"missing" oneof:"error drop" default:"error" doc:"What to do with a row that lacks a value in use."`
	Versus    string    `key:"versus" doc:"Type mmd: the file of the second sample."`
	SplitBy   Formula   `key:"split_by" doc:"Type mmd: the column whose two values mark the two samples."`
	Reading
}

func (d *Data) validate(v *validator) {
	if v.has("data.x") {
		v.forbid("leaves columns out of the default data.x, so the two do not go together", "data.exclude")
	}
	if v.has("data.weight") {
		v.forbid("and data.weight both say how precise a row is; give one of them", "data.sigma")
	}
	if d.Regions == "" {
		v.forbid("needs data.regions", "data.bin")
	} else {
		v.forbid("cannot be read beside data.regions", "data.versus")
	}
	if len(d.Paths) > 1 && d.Regions == "" {
		v.errorf("data.path", "a list in data.path is of bedGraph files, and needs a BED file in data.regions")
	}
}

// completeRegions gives the keys that were left out beside data.regions the columns that such files become.
func (data *node) completeRegions() {
	if data == nil || data.child("regions") == nil || data.child("regions").form == null || data.child("path") == nil {
		return
	}
	paths := []string{data.child("path").text}
	if data.child("path").form == list {
		paths = nil
		for _, path := range data.child("path").children {
			paths = append(paths, path.text)
		}
	}
	at := data.child("regions").place
	for key, names := range map[string][]string{"x": {genome.Position}, "y": genome.CurveNames(paths), "group_by": {genome.Region}} {
		if data.child(key) != nil {
			continue
		}
		value := &node{place: at, form: list, key: key, keyAt: at}
		for _, name := range names {
			value.children = append(value.children, &node{place: at, form: scalar, text: name, keyAt: at})
		}
		data.children = append(data.children, value)
	}
}
