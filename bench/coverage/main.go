// Coverage measures how often regress's 95% intervals hold the truth, and prints a Markdown table.
// A trial's data depends only on its study, its number and the seed.
//
//	go run ./bench/coverage -studies 'quantile|huber' -trials 1000
package main

import (
	"context"
	"flag"
	"fmt"
	"hash/crc32"
	"log"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/models/regress"
	"github.com/gradfit/gradfit/optim"
	"github.com/gradfit/gradfit/table"
)

// A study fits a model to rows whose truth is known. They are drawn in order.
type study struct {
	name  string
	rows  int
	model regress.Model
	row   func(random *rand.Rand, i int) row
	truth []truth
}

// A row has the columns x, y, w and level, and may have y's true mean.
type row struct{ x, y, w, level, mean float64 }

// A truth is the value of an estimate. Under the name "band" it is the prediction at x = 1,
// and under "own band" the error of that for the first row. Under "new row" it is the error in predicting a further row with x above 2.
type truth struct {
	name  string
	value float64
}

func tableOf(rows ...row) *table.Table {
	var x, y, w, level, mean []float64
	for _, r := range rows {
		x, y, w, level, mean = append(x, r.x), append(y, r.y), append(w, r.w), append(level, r.level), append(mean, r.mean)
	}
	t, _ := table.New(table.Numbers("x", x), table.Numbers("y", y), table.Numbers("w", w), table.Numbers("level", level), table.Numbers("mean", mean))
	return t
}

func (s study) data(seed uint64, trial int) *table.Table {
	random, rows := rand.New(rand.NewPCG(seed<<32|uint64(crc32.ChecksumIEEE([]byte(s.name))), uint64(trial))), make([]row, s.rows)
	for i := range rows {
		rows[i] = s.row(random, i)
	}
	return tableOf(rows...)
}

// intervals gives one for each truth, or nil if the fit says that it has none.
func (s study) intervals(compiled *regress.Compiled, data *table.Table, random *rand.Rand) (intervals []optim.Estimate) {
	fit, err := compiled.Fit(context.Background(), data, optim.Options{})
	if err != nil {
		log.Fatal(s.name, ": ", err)
	}
	for _, t := range s.truth {
		e, err := fit.Estimates().Named(t.name)
		if err != nil && !strings.HasSuffix(t.name, "band") && t.name != "new row" {
			log.Fatal(s.name, ": ", err)
		}
		if strings.HasSuffix(t.name, "band") && fit.Uncertainty != nil {
			at := tableOf(row{x: 1})
			if t.name == "own band" {
				at = data.Take([]int{0})
			}
			answers, err := fit.Predict(at)
			if err != nil {
				log.Fatal(s.name, ": ", err)
			}
			mean, _ := at.Column("mean")
			e.Lower, e.Upper = answers.Columns[1].Values[0]-mean.Values[0], answers.Columns[2].Values[0]-mean.Values[0]
		}
		if t.name == "new row" {
			e.Lower, e.Upper = s.newRow(fit, random)
		}
		if intervals = append(intervals, e); math.IsNaN(e.Lower) || !fit.Fit.Status.OK() {
			return nil
		}
	}
	return intervals
}

// newRow gives the band of a further row, less its y.
func (s study) newRow(fit *regress.Regression, random *rand.Rand) (lower, upper float64) {
	var r row
	for r.x <= 2 {
		r = s.row(random, 0)
	}
	answers, err := fit.Predict(tableOf(r))
	if err != nil {
		log.Fatal(s.name, ": ", err)
	}
	return answers.Columns[3].Values[0] - r.y, answers.Columns[4].Values[0] - r.y
}

func (s study) run(seed uint64, trials int) {
	compiled, err := s.model.Compile(s.data(seed, 0))
	if err != nil {
		log.Fatal(s.name, ": ", err)
	}
	results := make([][]optim.Estimate, trials)
	tables := make([]*table.Table, trials)
	for trial := range tables {
		tables[trial] = s.data(seed, trial)
	}
	parallel.Run(parallel.Workers(), trials, func(_, trial int) {
		results[trial] = s.intervals(compiled, tables[trial], rand.New(rand.NewPCG(seed, uint64(trial))))
	})
	var cells []string
	answered := 0.0
	for k, t := range s.truth {
		covered := 0.0
		answered = 0
		for _, intervals := range results {
			if intervals == nil {
				continue
			}
			if answered++; intervals[k].Lower <= t.value && t.value <= intervals[k].Upper {
				covered++
			}
		}
		cells = append(cells, fmt.Sprintf("%s %.1f", t.name, 100*covered/answered))
	}
	fmt.Printf("| %s | %d | %s | %.1f |\n", s.name, s.rows, strings.Join(cells, ", "), 100-100*answered/float64(trials))
}

func main() {
	chosen := flag.String("studies", "", "a regular expression for the studies' names")
	trials := flag.Int("trials", 1000, "the data sets in each study")
	seed := flag.Uint64("seed", 0, "another gives other data")
	flag.Parse()
	pattern, err := regexp.Compile(*chosen)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("| Study | Rows | Coverage, % | No interval, % |\n|---|---|---|---|")
	for _, s := range studies() {
		if pattern.MatchString(s.name) {
			s.run(*seed, *trials)
		}
	}
}
