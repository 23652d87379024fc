package config

// MMD holds the keys of type mmd.
type MMD struct {
	Task         string    `key:"task" oneof:"test estimate learn fit compress" default:"test" doc:"What to do with the samples."`
	Kernel       Formula   `key:"kernel" doc:"As for gp, or energy, or aggregated."`
	Standardize  *bool     `key:"standardize" doc:"Scale each column by its pooled standard deviation."`
	Permutations int       `key:"permutations" min:"1" doc:"Permutations of the test."`
	Level        float64   `key:"level" above:"0" below:"1" default:"0.05" doc:"The level of the test."`
	Simulator    []Formula `key:"simulator" doc:"For fit: a formula for each column."`
	Points       Points    `key:"points" doc:"For compress: a count, or starting rows."`
}

func (*MMD) validate(v *validator) {
	v.forbid("is not used by type mmd", "data.y")
}
