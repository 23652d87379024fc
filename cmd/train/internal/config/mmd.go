package config

// MMD holds the keys of type mmd.
type MMD struct {
	Task         string    `key:"task" oneof:"test estimate learn fit compress" default:"test" doc:"What to do with the samples."`
	Kernel       Formula   `key:"kernel" doc:"As for gp, or energy; for a test also adaptive (the default) or aggregated."`
	Standardize  *bool     `key:"standardize" doc:"Scale each column by its pooled standard deviation, less gross outliers."`
	Permutations int       `key:"permutations" min:"1" max:"10000000" default:"999" doc:"Random relabellings in a test."`
	Level        float64   `key:"level" above:"0" below:"1" default:"0.05" doc:"A test rejects when its p-value is at most this."`
	Cluster      Formula   `key:"cluster" doc:"A column whose rows are relabelled together, such as a user's."`
	Block        int       `key:"block" min:"1" doc:"Neighbouring rows to relabel together; by default as many as their dependence calls for."`
	ExactRows    int       `key:"exact_rows" min:"1" doc:"The most rows for which every pair is visited."`
	Hidden       int       `key:"hidden" min:"1" max:"1024" doc:"For learn: the width of a network that warps the rows."`
	Simulator    []Formula `key:"simulator" doc:"For fit: a formula for each column."`
	Draws        int       `key:"draws" min:"2" max:"1000000" default:"1000" doc:"For fit: the rows to simulate, unless data.versus supplies them."`
	Points       Points    `key:"points" doc:"For compress: a count, or starting rows."`
}

// Compares reports whether the task takes two samples, as against fitting one.
func (m *MMD) Compares() bool { return m.Task != "fit" && m.Task != "compress" }

// NamesTest reports whether the kernel key names a test over many kernels.
func (m *MMD) NamesTest() bool { return m.Kernel.Text == "adaptive" || m.Kernel.Text == "aggregated" }

func (m *MMD) validate(v *validator) {
	v.forbid("is not used by type mmd", "data.y", "data.weight")
	onlyFor := func(task string, keys ...string) {
		if m.Task != task {
			v.forbid("belongs to task "+task+", not "+m.Task, keys...)
		}
	}
	onlyFor("learn", "model.hidden")
	onlyFor("fit", "model.simulator", "model.draws")
	onlyFor("compress", "model.points")
	if m.NamesTest() && m.Task != "test" {
		v.errorf("model.kernel", "%s is a test, and task %s needs one kernel, such as rbf()", m.Kernel.Text, m.Task)
	}
	if !m.Compares() {
		v.forbid("is for comparing two samples, which task "+m.Task+" does not do", "model.cluster", "model.block")
	} else if v.has("model.cluster") {
		v.forbid("does not go with model.cluster, which already says which rows belong together", "model.block")
	}
	hasSecond := v.has("data.versus") || v.has("data.split_by")
	switch {
	case m.Task == "compress":
		v.require("model.points")
		v.forbid("is not used by task compress, which has one sample", "data.versus", "data.split_by")
	case m.Task == "fit":
		v.require("model.simulator")
		if hasSecond {
			v.forbid("is not used when the second sample supplies the simulator's rows", "model.draws")
		}
	case !hasSecond && !v.misspelt["data.versus"] && !v.misspelt["data.split_by"]:
		v.errorf("data", "task %s needs a second sample: a file in data.versus, or a column in data.split_by", m.Task)
	}
}
