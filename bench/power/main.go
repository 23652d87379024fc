// Power measures how often each two-sample test rejects at level 0.05, and prints a
// Markdown table. A trial's data depends only on its problem and its number.
//
//	go run ./bench/power -problems 'mixture|blobs' -tests default,aggregated -trials 200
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

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/models/kernel"
	"github.com/gradfit/gradfit/models/mmd"
	"github.com/gradfit/gradfit/optim"
)

// A test gives a p-value. The model holds its seed and its count of permutations.
type test func(m mmd.Model, x, y graph.Expr) (float64, error)

var tests = map[string]test{
	"default":    plain(func(*mmd.Model) {}),
	"aggregated": plain(func(m *mmd.Model) { m.Aggregated = true }),
	"median":     plain(func(m *mmd.Model) { m.Kernel, m.Scaling = kernel.RBF{}, mmd.Raw }),
	"fuse":       fuse,
	"learned":    learned(0),
	"network":    learned(16),
}

func plain(adjust func(*mmd.Model)) test {
	return func(m mmd.Model, x, y graph.Expr) (float64, error) {
		adjust(&m)
		result, err := m.Test(context.Background(), x, y)
		if err != nil {
			return 0, err
		}
		return result.PValue, nil
	}
}

func learned(hidden int) test {
	return func(m mmd.Model, x, y graph.Expr) (float64, error) {
		m.Hidden = hidden
		result, err := m.Learn(context.Background(), x, y, optim.Options{})
		if err != nil {
			return 0, err
		}
		return result.Test.PValue, nil
	}
}

func main() {
	chosen := flag.String("problems", "mixture|perturbed.*|blobs", "a regular expression for whole problem names")
	names := flag.String("tests", "default,aggregated,median", "any of default, aggregated, median, fuse, learned, network")
	trials := flag.Int("trials", 200, "trials of each problem")
	first := flag.Int("first", 0, "the first trial's number")
	permutations := flag.Int("permutations", 199, "relabellings in each test")
	flag.Parse()
	pattern, err := regexp.Compile("^(" + *chosen + ")$")
	if err != nil {
		log.Fatal(err)
	}
	columns := strings.Split(*names, ",")
	if i := slices.IndexFunc(columns, func(name string) bool { return tests[name] == nil }); i >= 0 {
		log.Fatalf("there is no test named %q", columns[i])
	}

	fmt.Printf("| problem | rows | trials | %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", 3+len(columns)))
	for index, p := range problems(rand.New(rand.NewPCG(0, 0))) {
		if !pattern.MatchString(p.name) {
			continue
		}
		fmt.Printf("| %s | %d, %d | %d |", p.name, p.m, p.n, *trials)
		for _, name := range columns {
			rejected := 0
			for trial := *first; trial < *first+*trials; trial++ {
				random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(p.name))), uint64(trial)))
				x, y := problems(random)[index].draw(random)
				pValue, err := tests[name](mmd.Model{Seed: random.Uint64(), Permutations: *permutations}, x, y)
				if err != nil {
					log.Fatalf("%s, trial %d of %s: %v", name, trial, p.name, err)
				}
				if pValue <= 0.05 {
					rejected++
				}
			}
			fmt.Printf(" %.3f |", float64(rejected)/float64(*trials))
		}
		fmt.Println()
	}
}

func (p problem) draw(random *rand.Rand) (x, y graph.Expr) {
	sample := func(count int, row func(*rand.Rand) []float64) graph.Expr {
		rows := make([][]float64, count)
		for i := range rows {
			rows[i] = row(random)
		}
		return graph.Rows(rows)
	}
	return sample(p.m, p.x), sample(p.n, p.y)
}
