// Command unroll writes unrolled.go: the sweeps of sweep.go for the common small states,
// with each matrix entry in a variable of its own.
package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"go/format"
	"log"
	"os"
	"strings"
	"text/template"
)

//go:embed sweeps.tmpl
var sweeps string

// layouts are the sizes of up to two processes, which cover the Matérn and Brownian kernels.
var layouts = []layout{{1}, {2}, {3}, {1, 1}, {2, 1}, {2, 2}, {3, 1}, {3, 2}, {3, 3}}

type layout []int

func (l layout) Name() string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(l), "[]"), " ", "_") }

func (l layout) Size() int { return len(l.From(0)) }

func (l layout) Square() int { return l.Size() * l.Size() }

// At is the place of an entry in a row-major matrix.
func (l layout) At(p, q int) int { return p*l.Size() + q }

// From lists the entries of the state from p on.
func (l layout) From(p int) (entries []int) {
	for _, block := range l.blocks() {
		entries = append(entries, block...)
	}
	return entries[p:]
}

// Block lists the entries in the same process as p.
func (l layout) Block(p int) []int {
	blocks := l.blocks()
	for p >= blocks[0][0]+len(blocks[0]) {
		blocks = blocks[1:]
	}
	return blocks[0]
}

// First is the observed entry of p's process.
func (l layout) First(p int) int { return l.Block(p)[0] }

func (l layout) Observed() (entries []int) {
	for _, block := range l.blocks() {
		entries = append(entries, block[0])
	}
	return entries
}

func (l layout) blocks() (blocks [][]int) {
	next := 0
	for _, size := range l {
		block := make([]int, size)
		for i := range block {
			block[i] = next
			next++
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// sum adds a term for each k. In it, P, Q and K stand for p, q and k, and a pair of them
// in brackets is put in order, for a symmetric matrix.
func sum(term string, p, q int, ks []int) string {
	terms := make([]string, len(ks))
	for i, k := range ks {
		terms[i] = strings.NewReplacer(
			"[KQ]", fmt.Sprintf("%d%d", min(k, q), max(k, q)),
			"P", fmt.Sprint(p), "Q", fmt.Sprint(q), "K", fmt.Sprint(k),
		).Replace(term)
	}
	return strings.Join(terms, " + ")
}

func main() {
	var text bytes.Buffer
	t := template.Must(template.New("sweeps").Funcs(template.FuncMap{"sum": sum}).Parse(sweeps))
	if err := t.Execute(&text, layouts); err != nil {
		log.Fatal(err)
	}
	source, err := format.Source(text.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile("unrolled.go", source, 0o644); err != nil {
		log.Fatal(err)
	}
}
