// Command rates measures elongation rates on simulated genes whose true rates are known.
//
//	go run ./bench/rates [-genes 200] [-seed 1] [-only REGEX]
//
// For each kind of gene it prints the share that get a rate, the median ratio of the rate to the
// truth, the shares of all genes within 15% of it and wrong by more than 25%, how often the 95%
// interval covers it, and the share that are taken for ramps.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"

	"github.com/gradfit/gradfit/models/pwlr"
	"github.com/gradfit/gradfit/optim"
)

func main() {
	genes, seed, only := flag.Int("genes", 200, "of each kind"), flag.Uint64("seed", 1, "of the simulation"), flag.String("only", "", "run the kinds that match")
	flag.Parse()
	pattern := regexp.MustCompile(*only)
	fmt.Printf("%-34s %6s %6s %6s %6s %6s %6s  %s\n", "genes", "rated", "ratio", "15%", "wrong", "cover", "ramps", "commonest reason for no rate")
	for i, k := range kinds {
		if pattern.MatchString(k.name) {
			study(k, *genes, rand.New(rand.NewPCG(*seed, uint64(i))))
		}
	}
}

func study(k kind, genes int, random *rand.Rand) {
	var ratios []float64
	var near, wrong, covered, ramps float64
	notes, commonest := map[string]int{}, ""
	for range genes {
		g := k.gene(1.2+1.8*random.Float64(), random)
		x, ys := g.simulate(random)
		course := pwlr.TimeCourse{Gap: g.length / 50, Monotone: true, Times: g.times, Reverse: g.minus}
		fit, err := course.Fit(context.Background(), x, ys, optim.Options{})
		if err != nil {
			log.Fatal(err)
		}
		r := fit.Rate
		if math.IsNaN(r.Value) {
			if notes[r.Note]++; notes[r.Note] > notes[commonest] {
				commonest = r.Note
			}
			continue
		}
		ratios = append(ratios, r.Value/g.rate)
		ramps += count(r.Shape == "ramp")
		miss := math.Abs(r.Value/g.rate - 1)
		near, wrong, covered = near+count(miss < 0.15), wrong+count(miss > 0.25), covered+count(r.Lower <= g.rate && g.rate <= r.Upper)
	}
	slices.Sort(ratios)
	all, rated, median := float64(genes), float64(len(ratios)), math.NaN()
	if rated > 0 {
		median = ratios[len(ratios)/2]
	}
	fmt.Printf("%-34s %6.2f %6.3f %6.2f %6.2f %6.2f %6.2f  %.36s\n", k.name, rated/all, median, near/all, wrong/all, covered/rated, ramps/rated, commonest)
}

func count(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
