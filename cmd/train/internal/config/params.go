package config

import "math"

// Mapping is a YAML mapping whose keys the user chooses, in the order written.
type Mapping[T any] []struct {
	Name  string
	Value T
}

// Get returns the value of a name.
func (m Mapping[T]) Get(name string) (value T, ok bool) {
	for _, entry := range m {
		if entry.Name == name {
			return entry.Value, true
		}
	}
	return value, false
}

// Names lists the keys.
func (m Mapping[T]) Names() []string {
	names := make([]string, len(m))
	for i, entry := range m {
		names[i] = entry.Name
	}
	return names
}

// Numbers is a number or a list of them.
type Numbers struct {
	One  *float64  `form:"scalar"`
	List []float64 `form:"list"`
}

// Values is nil when nothing was given.
func (n Numbers) Values() []float64 {
	if n.One != nil {
		return []float64{*n.One}
	}
	return n.List
}

// Param is an entry of params.
type Param struct {
	Start  Numbers   `key:"start" form:"scalar list" doc:"Where the search begins: a number or a list."`
	Min    Bound     `key:"min" default:"-inf" doc:"A lower bound, which the optimum may lie on."`
	Max    Bound     `key:"max" default:"inf" doc:"An upper bound, which the optimum may lie on."`
	Fixed  bool      `key:"fixed" doc:"Keep the parameter at its start."`
	Prior  Formula   `key:"prior" doc:"A distribution, such as normal(0, 1), whose negative log density joins the loss."`
	Per    Formula   `key:"per" column:"true" doc:"Type custom: a column, for each level of which the parameter has a value of its own."`
	Random []Formula `key:"random" column:"true" doc:"Type custom: a column, or several, for each level of which the parameter has a normal deviation."`
}

// Bound is a number that may be infinite.
type Bound float64

func (p *Param) validate(v *validator) {
	if v.Model.Type != "custom" {
		v.forbid("belongs to type custom", v.path+".per", v.path+".random")
	}
	lower, upper := float64(p.Min), float64(p.Max)
	if lower > upper || math.IsInf(lower, 1) || math.IsInf(upper, -1) {
		v.errorf(v.path, "%s has min %g and max %g, which no number lies between", v.path, lower, upper)
		return
	}
	for _, start := range p.Start.Values() {
		if start < lower || start > upper {
			v.errorf(v.path, "%s starts at %g, outside its bounds [%g, %g]", v.path, start, lower, upper)
			return
		}
	}
	if p.Fixed && p.Start.Values() == nil {
		v.errorf(v.path, "%s is fixed, so it needs a start", v.path)
	}
}

// Points is a count of points, or their rows. A row of one column may be a bare number.
type Points struct {
	Count int         `form:"scalar" min:"1"`
	Rows  [][]float64 `form:"list"`
}
