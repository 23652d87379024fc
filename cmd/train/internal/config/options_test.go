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

func TestBatchesSchedulesAndClippingChooseAdam(t *testing.T) {
	for _, keys := range []string{"batch: 8", "schedule: cosine", "clip: 1", "type: auto, batch: 8, rate: 0.1"} {
		c, err := Parse("job.yaml", "model: {type: custom, loss: a^2}\nparams: {a: 1}\noptimizer: {"+keys+"}\n")
		if err != nil {
			t.Fatal(err)
		}
		if _, isAdam := c.FitOptions().Method.(optim.Adam); !isAdam {
			t.Errorf("%s: got %+v", keys, c.FitOptions())
		}
	}
}
