package genome

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

type strand byte

const (
	unstranded strand = '.'
	plus       strand = '+'
	minus      strand = '-'
)

// strands has BED's spellings, and Ensembl's and Bioconductor's.
var strands = map[string]strand{"+": plus, "1": plus, "-": minus, "−": minus, "-1": minus, ".": unstranded, "*": unstranded, "": unstranded}

type region struct {
	interval
	name   string
	strand strand
}

// readBED reads BED3 to BED12. A region is its whole span, since introns are transcribed too.
func readBED(path string) (regions []region, notes []string, err error) {
	f, err := open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.close()
	seen, repeats, withoutStrand := map[region]bool{}, 0, 0
	err = f.scan(func(at interval, rest []string) error {
		r, err := parseRegion(at, rest)
		if seen[r] {
			repeats++
			return err
		}
		if seen[r], regions = true, append(regions, r); r.strand == unstranded {
			withoutStrand++
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if len(regions) == 0 {
		return nil, nil, fmt.Errorf("%s has no regions", path)
	}
	if repeats > 0 {
		f.note("passed over the lines that repeat a region (%d)", repeats)
	}
	if withoutStrand > 0 {
		f.note("the regions with no strand (%d) are read from left to right", withoutStrand)
	}
	if shared := qualifyNames(regions, func(r region) string { return " " + r.String() }); shared > 0 {
		f.note("the regions that share a name (%d) have their place added to it", shared)
	}
	qualifyNames(regions, func(r region) string { return fmt.Sprintf("(%c)", r.strand) })
	return regions, f.notes, nil
}

// parseRegion reads the cells after the interval: name, score and strand.
func parseRegion(at interval, rest []string) (region, error) {
	at.chromosome = strings.Clone(at.chromosome)
	r := region{interval: at, strand: unstranded}
	if last := len(rest) - 1; last >= 2 {
		if r.strand = strands[rest[2]]; r.strand == 0 {
			return r, fmt.Errorf("the strand, in the sixth column, is %.60q; it must be +, - or a dot", rest[2])
		}
	} else if last >= 0 && (rest[last] == "+" || rest[last] == "-") { // Files made by hand often leave out the score.
		r.strand, rest = strands[rest[last]], rest[:last]
	}
	if len(rest) > 0 && rest[0] != "" && rest[0] != "." {
		r.name = strings.Clone(rest[0])
	} else {
		r.name = at.String()
	}
	if !utf8.ValidString(r.name + r.chromosome) {
		return r, fmt.Errorf("%.60q is not UTF-8; save the file as UTF-8", r.name)
	}
	return r, nil
}

// qualifyNames adds a suffix to the names that several regions share, as isoforms do, and counts those regions.
func qualifyNames(regions []region, suffix func(region) string) (shared int) {
	uses := make(map[string]int, len(regions))
	for _, r := range regions {
		uses[r.name]++
	}
	for i, r := range regions {
		if uses[r.name] > 1 {
			regions[i].name += suffix(r)
			shared++
		}
	}
	return shared
}
