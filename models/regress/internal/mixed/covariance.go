package mixed

import "errors"

// A Covariance is that of the errors in two sets of deviations, given the parameters.
type Covariance struct {
	Params  [2]string `json:"params"`
	Columns [2]string `json:"columns"`
	// Pairs has the places of the two levels for each value, and leaves out those that are about 0.
	// Within one column it is nil: there is a value for each level, and then one for a new level.
	Pairs  [][2]int  `json:"pairs,omitempty"`
	Values []float64 `json:"values"`
}

// ErrMismatch is the fault of a stored model that was edited.
var ErrMismatch = errors.New("the errors of the deviations do not match their levels")

// A Term is one set of deviations on the rows: the prediction's slope in it, and each row's level.
type Term struct {
	Slopes, Places []float64
	Levels         int // The place of a new one.
}

// AddTo adds to each row's variance the part that comes from c, and likewise to what it would be if all the row's levels were new.
func (c Covariance) AddTo(variances, ifNew []float64, a, b Term) error {
	isWithin, count := c.Columns[0] == c.Columns[1], 2.0
	if isWithin && len(c.Values) != a.Levels+1 || !isWithin && len(c.Values) != len(c.Pairs) || len(a.Places) != len(variances) || len(b.Places) != len(variances) {
		return ErrMismatch
	}
	if isWithin && c.Params[0] == c.Params[1] {
		count = 1
	}
	byPair := make(map[[2]int]float64, len(c.Pairs))
	for i, pair := range c.Pairs {
		byPair[pair] = c.Values[i]
	}
	for row := range variances {
		weight := count * a.Slopes[row] * b.Slopes[row]
		if isWithin {
			variances[row] += weight * c.Values[int(a.Places[row])]
			ifNew[row] += weight * c.Values[a.Levels]
		} else {
			variances[row] += weight * byPair[[2]int{int(a.Places[row]), int(b.Places[row])}]
		}
	}
	return nil
}
