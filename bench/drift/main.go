// Drift measures the default comparison of tables on data as pipelines have them: how often it rejects at
// level 0.05, how often it does so without saying that it cannot decide, how often it takes rows in blocks,
// and how often its 95% interval holds the true MMD².
// Studies named level_* draw both tables from one process.
//
//	go run ./bench/drift -studies 'level_.*' -trials 400
package main

import (
	"context"
	"flag"
	"fmt"
	"hash/crc32"
	"log"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/table"
)

func main() {
	chosen := flag.String("studies", ".*", "a regular expression for whole study names")
	trials := flag.Int("trials", 200, "trials of each study")
	first := flag.Int("first", 0, "the first trial's number")
	flag.Parse()
	pattern, err := regexp.Compile("^(" + *chosen + ")$")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print("| study | rows | trials | rejected or covered | and not in doubt | in blocks |\n|---|---|---|---|---|---|\n")
	for _, s := range slices.Concat(levelStudies, powerStudies, intervalStudies()) {
		if !pattern.MatchString(s.name) {
			continue
		}
		var hits, unwarned, blocked float64
		for trial := *first; trial < *first+*trials; trial++ {
			c, err := s.run(rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(s.name))), uint64(trial))))
			if err != nil {
				log.Fatalf("%s, trial %d: %v", s.name, trial, err)
			}
			if c.Test != nil && c.Test.Reject || c.Test == nil && c.Estimate.Lower <= s.truth && s.truth <= c.Estimate.Upper {
				if hits++; !strings.Contains(strings.Join(c.Warnings, ""), "cannot decide") {
					unwarned++
				}
			}
			if strings.Contains(strings.Join(c.Notes, ""), "in blocks") {
				blocked++
			}
		}
		fmt.Printf("| %s | %d, %d | %d | %.3f | %.3f | %.3f |\n", s.name, s.m, s.n, *trials, hits/float64(*trials), unwarned/float64(*trials), blocked/float64(*trials))
	}
}

// A process draws the columns of a table.
type process func(r *rand.Rand, rows int) []table.Column

// A study compares tables from two processes. With a kernel, it is of the interval around truth.
type study struct {
	name  string
	m, n  int
	x, y  process
	model mmd.Model
	truth float64
}

func (s study) run(r *rand.Rand) (*mmd.Comparison, error) {
	first, err := table.New(s.x(r, s.m)...)
	if err != nil {
		return nil, err
	}
	second, err := table.New(s.y(r, s.n)...)
	if err != nil {
		return nil, err
	}
	s.model.Seed, s.model.Permutations = r.Uint64(), 199
	if s.model.Kernel != nil {
		return s.model.Measure(context.Background(), first, second)
	}
	return s.model.Compare(context.Background(), first, second)
}
