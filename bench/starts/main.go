// Starts fits thirty curves and ten likelihoods with no starting values, and prints the share that it solves.
// A problem is solved if the fit converges to a loss as low as that of a fit from the generating parameters.
//
//	go run ./bench/starts -seeds 5 -only 'slit|normals'
package main

import (
	"context"
	"flag"
	"fmt"
	"hash/crc32"
	"log"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/formula"
	"github.com/gradfit/gradfit/optim"
)

type columns = map[string][]float64

// A problem is a loss whose parameters have no starts.
type problem struct {
	loss      graph.Expr
	truth     []graph.Assignment
	tolerance func(least float64) float64
}

func (p problem) starts(kind string) (starts []graph.Assignment) {
	for _, truth := range p.truth {
		switch kind {
		case "true":
			starts = append(starts, truth)
		case "ones":
			starts = append(starts, truth.Target.To(graph.Const(1)))
		}
	}
	return starts
}

// build makes a formula's parameters, and also assigns them their true values.
func build(text string, truth values, limits limits, data columns) (e graph.Expr, assignments []graph.Assignment) {
	scope := formula.Scope{Values: map[string]graph.Expr{}}
	for name, column := range data {
		scope.Values[name] = graph.Vector(column)
	}
	for _, name := range slices.Sorted(maps.Keys(truth)) {
		scope.Values[name] = graph.Unknown(name, limits[name])
		assignments = append(assignments, scope.Values[name].To(graph.Const(truth[name])))
	}
	e, _ = formula.Build(text, scope) // the error travels with the expression
	return e, assignments
}

// A tally counts the trials of one set of problems.
type tally struct {
	only             *regexp.Regexp
	first, seeds     uint64
	starts           string
	solved, searched int
	times            []time.Duration
}

// try fits one problem on each seed, which sets both its data and the search.
func (t *tally) try(name string, generate func(*rand.Rand) (problem, error)) {
	if !t.only.MatchString(name) {
		return
	}
	for seed := t.first; seed < t.first+t.seeds; seed++ {
		p, err := generate(rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(name))))))
		if err != nil {
			log.Fatalf("%s: %v", name, err)
		}
		informed, err := optim.NewProblem(p.loss).Fit(context.Background(), optim.Options{NoSearch: true}, p.truth...)
		if err != nil {
			log.Fatalf("%s, from the generating parameters: %v", name, err)
		}
		began, searched := time.Now(), 0
		opts := optim.Options{Seed: seed, Callback: func(p optim.Progress) { searched = max(searched, min(p.Screened, 1)) }}
		fit, err := optim.NewProblem(p.loss).Fit(context.Background(), opts, p.starts(t.starts)...)
		t.searched += searched
		t.times = append(t.times, time.Since(began))
		switch {
		case err != nil:
			fmt.Printf("%s, seed %d: %v\n", name, seed, err)
		case fit.Loss > informed.Loss+p.tolerance(informed.Loss) || !fit.Status.OK() && informed.Status.OK():
			fmt.Printf("%s, seed %d: %s at %.6g, for %.6g: %.4g\n", name, seed, fit.Status, fit.Loss, informed.Loss, fit.X)
		default:
			t.solved++
		}
	}
}

func (t *tally) report(title string) {
	if count := len(t.times); count > 0 {
		slices.Sort(t.times)
		fmt.Printf("%s: %d of %d solved, %d searched; median %v, longest %v\n", title, t.solved, count, t.searched, t.times[count/2], t.times[count-1])
	}
	t.solved, t.searched, t.times = 0, 0, nil
}

func main() {
	only := flag.String("only", "", "a regular expression for the problems' names")
	first := flag.Uint64("first", 0, "the first seed")
	seeds := flag.Uint64("seeds", 1, "the number of seeds")
	starts := flag.String("starts", "none", "none, ones or true")
	flag.Parse()
	t := tally{only: regexp.MustCompile(*only), first: *first, seeds: *seeds, starts: *starts}
	for _, c := range curves {
		t.try(c.name, c.problem)
	}
	t.report("curves")
	for _, l := range likelihoods {
		t.try(l.name, l.problem)
	}
	t.report("likelihoods")
}
