package genome

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gradfit/gradfit/table/internal/plain"
)

// windowSize finds the size of the windows in which a file was counted, or 1 if its intervals start at any base.
// Equal neighbours are often merged and a chromosome's last window is short, so it is the commonest length,
// provided that this divides nearly all the others.
func windowSize(f *file) int {
	const fewestIntervals, nearlyAll = 20, 0.9
	counts, total, commonest := map[int64]int{}, 0, int64(1)
	head := block{text: f.head()}
	head.parse() // The full pass reports any fault.
	for _, e := range head.entries {
		length := e.end - e.start
		counts[length]++
		if total++; cmp.Or(cmp.Compare(counts[length], counts[commonest]), cmp.Compare(commonest, length)) > 0 {
			commonest = length
		}
	}
	multiples := 0
	for length, count := range counts {
		if length%commonest == 0 {
			multiples += count
		}
	}
	if total < fewestIntervals || float64(multiples) < nearlyAll*float64(total) {
		return 1
	}
	return int(commonest)
}

// A signal sums a file's values of one sign, by row.
type signal struct {
	areas []float64 // Absolute values times their bases.
	bases []uint32
	seen  bool // Anywhere in the file.
}

func newSignal(rows int) signal {
	return signal{areas: make([]float64, rows), bases: make([]uint32, rows)}
}

// add shares an entry among the rows that it falls in, by the number of its bases in each.
func (s *signal) add(t tiles, e *entry) {
	size, first := math.Abs(e.value), e.start>>tileBits
	s.seen = s.seen || !math.IsNaN(size)
	for tile := first; tile < int64(len(t)) && tile<<tileBits < e.end; tile++ {
		for _, r := range t[tile] {
			from, to := max(e.start, r.start)-r.start, min(e.end, r.end)-r.start
			if from >= to || tile != max(first, r.start>>tileBits) { // Else an earlier tile has had this region.
				continue
			}
			if length := r.end - r.start; r.strand == minus {
				from, to = length-to, length-from
			}
			for bin := min(int(from/r.width), r.rows-1); from < to; bin++ {
				_, edge := r.edges(bin)
				row, bases := r.firstRow+bin, min(to, edge)-from
				s.areas[row] += size * float64(bases)
				s.bases[row] += uint32(bases)
				from = edge
			}
		}
	}
}

// A track is a file's values, with the two signs apart until it is known whether they stand for strands.
type track struct {
	*bins
	positive, negative signal
}

// readBedGraph gives the mean of a file's values in each bin, in one pass that keeps no interval.
func readBedGraph(f *file, b *bins) ([]float64, error) {
	t := track{b, newSignal(b.rows), newSignal(b.rows)}
	var chromosome string
	var regions tiles
	matched := false
	err := f.scanBlocks(func(entries []entry) {
		for i := range entries {
			e := &entries[i]
			if e.chromosome != chromosome {
				chromosome, regions = e.chromosome, b.chromosomes[chromosomeKey(e.chromosome)]
				matched = matched || regions != nil
			}
			switch {
			case e.value < 0:
				t.negative.add(regions, e)
			case e.value != 0: // Or it is missing.
				t.positive.add(regions, e)
			}
		}
	})
	switch {
	case err != nil:
		return nil, err
	case chromosome == "":
		f.note("there are no intervals, so the coverage is zero everywhere")
	case !matched:
		return nil, fmt.Errorf("%s has none of the regions' chromosomes: it has %q, for example, and they have %q", f.disk.Name(), chromosome, b.regions[0].chromosome)
	}
	return t.means(f), nil
}

func parseValue(cells []string) (float64, error) {
	if len(cells) != 1 {
		return 0, fmt.Errorf("the line has %d columns; bedGraph has four: chromosome, start, end and value", 3+len(cells))
	}
	if cells[0] == "NA" || cells[0] == "." {
		return math.NaN(), nil
	}
	v, err := plain.ParseFloat(cells[0])
	if err != nil || math.IsInf(v, 0) {
		return 0, fmt.Errorf("the value %.60q is not a finite number", cells[0])
	}
	return v, nil
}

func (t track) means(f *file) []float64 {
	stranded := t.negative.seen && t.signsAreStrands()
	switch {
	case stranded && !t.positive.seen:
		f.note("every value is negative, so this is read as the minus strand's coverage; regions on the plus strand get zero")
	case stranded:
		f.note("negative values are read as the minus strand's coverage, and each region gets its own strand's")
	case t.negative.seen:
		f.note("the signs do not follow the regions' strands, so negative values are kept as they are")
	}
	means, overlapping := t.positive.areas, false
	t.each(func(region, row int, from, to int64) {
		area := t.positive.areas[row]
		switch strand := t.regions[region].strand; {
		case !stranded:
			area -= t.negative.areas[row]
		case strand == minus:
			area = t.negative.areas[row]
		case strand == unstranded:
			area += t.negative.areas[row]
		}
		means[row] = area / float64(to-from)
		overlapping = overlapping || int64(max(t.positive.bases[row], t.negative.bases[row])) > to-from
	})
	if overlapping {
		f.note("some intervals overlap, and their values are added")
	}
	return means
}

// signsAreStrands tells a file that writes the minus strand as negative from one of signed values, such as
// log ratios. The first has only negative values, or both signs at one base, or signs that follow the regions' strands.
func (t track) signsAreStrands() bool {
	const senseOverAntisense = 2 // Genes have several times more; signed values have as much of one as of the other.
	var onPlus, onMinus struct{ sense, antisense float64 }
	bothSigns := false
	t.each(func(region, row int, from, to int64) {
		up, down := t.positive.areas[row], t.negative.areas[row]
		upBases, downBases := int64(t.positive.bases[row]), int64(t.negative.bases[row])
		bothSigns = bothSigns || max(upBases, downBases) <= to-from && upBases+downBases > to-from
		switch strand := t.regions[region].strand; {
		case math.IsNaN(up):
		case strand == plus:
			onPlus.sense, onPlus.antisense = onPlus.sense+up, onPlus.antisense+down
		case strand == minus:
			onMinus.sense, onMinus.antisense = onMinus.sense+down, onMinus.antisense+up
		}
	})
	return !t.positive.seen || bothSigns ||
		onMinus.sense > senseOverAntisense*onMinus.antisense && onPlus.sense >= senseOverAntisense*onPlus.antisense
}
