// Package genome reads coverage along genes, from bedGraph files and a BED file of regions, as a table.
package genome

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gradfit/gradfit/internal/lazy"
	"github.com/gradfit/gradfit/internal/parallel"
	"github.com/gradfit/gradfit/table"
)

// The names of the first two columns that [Coverage] gives.
const (
	Region   = "region"   // The region's name.
	Position = "position" // Bases from the region's start, along its strand, to the middle of the bin.
)

// Options adjust [Coverage].
type Options struct {
	// Bin is the width of a row in bases. Zero means 250, or a hundredth of a region if that is less,
	// rounded to whole windows where the files hold windows of one size.
	Bin int
}

// Coverage gives a row for each bin of each region in a BED file, with the columns [Region], [Position] and
// one for each bedGraph file, named after the file. A value is the mean over the bases of its bin, with
// stretches that the file leaves out as zero, so long and short intervals weigh by their length.
// The regions keep the BED file's order. The files may be gzipped, and need not be sorted.
//
// Where a file writes the minus strand as negative values, each region gets the signal of its own strand,
// made positive. The table's Notes say so, and list whatever else was assumed.
func Coverage(bed string, bedGraphs []string, opts Options) (*table.Table, error) {
	if opts.Bin < 0 {
		return nil, fmt.Errorf("the bin's width is %d; it must be 1 or more, or 0 to have it chosen", opts.Bin)
	}
	if len(bedGraphs) == 0 {
		return nil, errors.New("there is no bedGraph file to read")
	}
	regions, notes, err := readBED(bed)
	if err != nil {
		return nil, err
	}
	files, window := make([]*file, len(bedGraphs)), 1
	for i, path := range bedGraphs {
		if files[i], err = open(path); err != nil {
			return nil, err
		}
		defer files[i].close()
		window = max(window, windowSize(files[i]))
	}
	b, err := newBins(regions, opts.Bin, window)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", bed, err)
	}
	names, curves, errs := CurveNames(bedGraphs), make([]table.Column, len(files)), make([]error, len(files))
	parallel.Run(parallel.Workers(), len(files), func(_, i int) {
		var values []float64
		values, errs[i] = readBedGraph(files[i], b)
		curves[i] = table.Numbers(names[i], values)
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	for _, f := range files {
		notes = append(notes, f.notes...)
	}
	return &table.Table{Name: "the coverage of " + bed, Rows: b.rows, Columns: append(b.columns(), curves...), Notes: notes}, nil
}

var extensions = lazy.Regexp(`(?i)(\.(bedgraph|bdg|bg|bed|txt|tsv))?(\.b?gz)?$`)

// CurveNames gives the names of the columns that [Coverage] makes of bedGraph files. They are the first of these
// that tells the files apart: their names without the extension, their folders' names, their paths.
func CurveNames(paths []string) []string {
	names := make([]string, len(paths))
	for _, name := range []func(i int) string{
		func(i int) string { return extensions().ReplaceAllString(filepath.Base(paths[i]), "") },
		func(i int) string { return filepath.Base(filepath.Dir(paths[i])) },
		func(i int) string { return paths[i] },
		func(i int) string { return fmt.Sprintf("%s.%d", paths[i], i) },
	} {
		for i := range names {
			names[i] = name(i)
		}
		all := append([]string{Region, Position, "", "."}, names...)
		if slices.Sort(all); len(slices.Compact(all)) == len(all) {
			break
		}
	}
	return names
}
