package config

// StandardInput is the path that stands for standard input.
const StandardInput = "-"

// Data says which table to read and which of its rows and columns to use.
type Data struct {
	Path    string    `key:"path" doc:"The data file, relative to this config; - is standard input."`
	X       []Formula `key:"x" doc:"The inputs: a column or a formula, or a list of them."`
	Y       []Formula `key:"y" doc:"The response: a column or a formula. Type pwlr takes a list."`
	Weight  Formula   `key:"weight" doc:"A column or formula that weights each row."`
	Where   Formula   `key:"where" doc:"Keep the rows where this formula is true."`
	Every   int       `key:"every" min:"1" default:"1" doc:"Keep each nth row, from the first."`
	GroupBy []Formula `key:"group_by" doc:"Fit each value of this column, or of these columns, on its own."`
	Missing string    `key:"missing" oneof:"error drop" default:"error" doc:"What to do with a row that lacks a value in use."`
	Versus  string    `key:"versus" doc:"Type mmd: the file of the second sample."`
	SplitBy Formula   `key:"split_by" doc:"Type mmd: the column whose two values mark the two samples."`
	Reading
}
