package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/table"
)

// series has standard normal AR(1) columns, of which the first is shifted.
func series(columns int, memory, shift float64) process {
	return func(r *rand.Rand, rows int) (all []table.Column) {
		for j := range columns {
			values, state := make([]float64, rows), r.NormFloat64()
			for i := range values {
				state = memory*state + math.Sqrt(1-memory*memory)*r.NormFloat64()
				values[i] = state
			}
			all = append(all, table.Numbers(fmt.Sprint("x", j), values))
		}
		floats.AddConst(shift, all[0].Values)
		return all
	}
}

// interleaved has so many such series of two columns, whose rows take turns.
func interleaved(count int, memory, shift float64) process {
	return func(r *rand.Rand, rows int) []table.Column {
		columns := series(2, 0, 0)(r, rows)
		for _, c := range columns {
			for i := count; i < rows; i++ {
				c.Values[i] = memory*c.Values[i-count] + math.Sqrt(1-memory*memory)*c.Values[i]
			}
		}
		floats.AddConst(shift, columns[0].Values)
		return columns
	}
}

// daily has an effect that lasts for many rows.
func daily(rowsPerDay int, sd float64) process {
	return func(r *rand.Rand, rows int) []table.Column {
		columns := series(2, 0, 0)(r, rows)
		for day := range slices.Chunk(columns[0].Values, rowsPerDay) {
			floats.AddConst(sd*r.NormFloat64(), day)
		}
		return columns
	}
}

// users has one standard normal column, of whose variance 90% is the user's. A size of zero means
// exponential sizes. Users that are the same are those of every table.
func users(size int, shift float64, same bool) process {
	return func(r *rand.Rand, rows int) []table.Column {
		people := r
		if same {
			people = rand.New(rand.NewPCG(0, 0))
		}
		var values []float64
		var names []string
		for len(values) < rows {
			name, mean := fmt.Sprint("u", people.Uint64()), shift+math.Sqrt(0.9)*people.NormFloat64()
			for range cmp.Or(size, 1+int(4*r.ExpFloat64())) {
				values, names = append(values, mean+math.Sqrt(0.1)*r.NormFloat64()), append(names, name)
			}
		}
		return []table.Column{table.Numbers("spend", values[:rows]), table.Strings("user", names[:rows])}
	}
}

// labels has text whose common labels come more often, and in which a share of the rows have new ones.
func labels(count int, unseen float64) process {
	return func(r *rand.Rand, rows int) []table.Column {
		cells := make([]string, rows)
		for i := range cells {
			if cells[i] = fmt.Sprint("s", int(math.Pow(float64(count), r.Float64()))); r.Float64() < unseen {
				cells[i] = fmt.Sprint("new", r.IntN(count))
			}
		}
		return []table.Column{table.Strings("sku", cells)}
	}
}

func shifted(p process, column int, shift float64) process {
	return func(r *rand.Rand, rows int) []table.Column {
		columns := p(r, rows)
		floats.AddConst(shift, columns[column].Values)
		return columns
	}
}

func join(a, b process) process {
	return func(r *rand.Rand, rows int) []table.Column { return append(a(r, rows), b(r, rows)...) }
}

// missing blanks a share of the first column.
func missing(p process, share float64) process {
	return func(r *rand.Rand, rows int) []table.Column {
		columns := p(r, rows)
		for i := range rows {
			if r.Float64() < share {
				columns[0].Values[i] = math.NaN()
			}
		}
		return columns
	}
}

// midway changes from one process to another halfway down.
func midway(before, after process) process {
	return func(r *rand.Rand, rows int) []table.Column {
		columns := before(r, rows)
		for j, c := range after(r, rows/2) {
			copy(columns[j].Values[rows/2:], c.Values)
		}
		return columns
	}
}

// sorted orders the rows by the first column, and makes the second follow it.
func sorted(p process) process {
	return func(r *rand.Rand, rows int) []table.Column {
		columns := p(r, rows)
		slices.Sort(columns[0].Values)
		floats.Add(columns[1].Values, columns[0].Values)
		return columns
	}
}

func shuffled(p process) process {
	return func(r *rand.Rand, rows int) []table.Column {
		columns, order := p(r, rows), r.Perm(rows)
		for j, c := range columns {
			columns[j] = c.Take(order)
		}
		return columns
	}
}
