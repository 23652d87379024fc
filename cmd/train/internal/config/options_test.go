package config

import (
	"testing"

	"github.com/gradfit/gradfit/optim"
)

func TestAZeroThatIsWrittenOutIsNoDefault(t *testing.T) {
	const job = "model: {type: custom, loss: a^2}\nparams: {a: 1}\noptimizer: {type: adamw, search: false}\n"
	c, err := Parse("job.yaml", job, "optimizer.beta1=0", "optimizer.weight_decay=0")
	if err != nil {
		t.Fatal(err)
	}
	opts := c.FitOptions()
	if adam := opts.Method.(optim.Adam); adam.Beta1 != optim.Off || adam.WeightDecay != optim.Off || adam.Beta2 != 0 || !opts.NoSearch {
		t.Errorf("got %+v", opts)
	}
}
