package optim_test

import (
	"math"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/optim"
)

func TestEstimatesAreFoundByName(t *testing.T) {
	all := optim.Estimates{{Name: "vmax", Value: 2}, {Name: `top["p3"]`, Value: 3, StdError: 0.5, Lower: 2, Upper: math.Inf(1)}}
	if e, err := all.Named(`top["p3"]`); err != nil || e.String() != `top["p3"] = 3 ± 0.5 [2, +Inf]` {
		t.Errorf("got %v, %v", e, err)
	}
	for name, want := range map[string]string{"vmx": `did you mean "vmax"`, "intercept": "the fit has vmax"} {
		if e, err := all.Named(name); err == nil || !strings.Contains(err.Error(), want) || !math.IsNaN(e.Value) {
			t.Errorf("%s gives %v, %v; want NaN and an error with %q", name, e, err, want)
		}
	}
}
