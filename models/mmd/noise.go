package mmd

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gradfit/gradfit/graph"
)

// Noise supplies the fixed random draws that a simulator turns into a sample. Each
// vector has the middle of every one of Rows equally likely stretches, in seeded
// random order (a Latin hypercube), so it adds less error to a fit than plain draws would.
type Noise struct {
	Rows int
	Seed uint64

	drawn uint64
}

// Uniform is a new vector of draws between 0 and 1.
func (n *Noise) Uniform() graph.Expr { return n.draw(distuv.UnitUniform) }

// Normal is a new vector of standard normal draws.
func (n *Noise) Normal() graph.Expr { return n.draw(distuv.UnitNormal) }

func (n *Noise) draw(distribution distuv.Quantiler) graph.Expr {
	random := rand.New(rand.NewPCG(n.Seed, noiseStream-n.drawn))
	n.drawn++
	draws := make([]float64, max(0, n.Rows))
	for i, stretch := range random.Perm(len(draws)) {
		draws[i] = distribution.Quantile((float64(stretch) + 0.5) / float64(n.Rows))
	}
	return graph.Vector(draws)
}
