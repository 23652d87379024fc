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

// Reading settles what a text file leaves open. Each key is worked out when left out.
type Reading struct {
	Delimiter  string   `key:"delimiter" doc:"One character, tab or space."`
	Decimal    string   `key:"decimal" oneof:"point comma" doc:"The decimal mark; the other then separates thousands."`
	DateOrder  string   `key:"date_order" oneof:"dmy mdy ymd" doc:"How to read a date such as 03/04/2020."`
	Comment    string   `key:"comment" doc:"What starts a comment line, # by default; or none."`
	Header     *bool    `key:"header" doc:"Whether the first row holds names."`
	Skip       *int     `key:"skip" min:"0" doc:"Lines above the table."`
	SkipFooter *int     `key:"skip_footer" min:"0" doc:"Lines below the data, blank ones aside."`
	NA         []string `key:"na" doc:"More spellings of a missing number."`
}

// ParseReading reads overrides such as data.decimal=comma, for the commands that take no config.
func ParseReading(overrides ...string) (Reading, error) {
	var only struct {
		Data Reading `key:"data"`
	}
	root, err := (&node{form: null}).set(overrides)
	if err != nil {
		return Reading{}, err
	}
	err = new(Config).decode(root, &only)
	return only.Data, err
}
