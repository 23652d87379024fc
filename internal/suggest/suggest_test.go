package suggest

import "testing"

func TestHint(t *testing.T) {
	names := []string{"vmax", "km", "lengthscale", "dose (mM)", "log", "x", "X1", "température"}
	for word, want := range map[string]string{
		"vmx":         `; did you mean "vmax"?`,
		"VMAX":        `; did you mean "vmax"?`,
		"lenghtscale": `; did you mean "lengthscale"?`,
		"lgo":         `; did you mean "log"?`,
		"dose":        `; did you mean "dose (mM)"?`,
		"x1":          `; did you mean "X1"?`,
		"temperature": `; did you mean "température"?`,
		"y":           "",
		"period":      "",
		"":            "",
	} {
		if got := Hint(word, names); got != want {
			t.Errorf("Hint(%q) = %q, want %q", word, got, want)
		}
	}
}
