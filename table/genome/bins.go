package genome

import (
	"fmt"

	"github.com/gradfit/gradfit/table"
)

const (
	widestBin  = 250 // A few seconds of transcription; 20,000 human genes then make about five million rows.
	fewestBins = 100 // Keeps the shape of a short region.
	maxRows    = 1 << 27
	tileBits   = 16 // A tile of 65,536 bases overlaps only a few genes.
)

// A binnedRegion is cut into bins from its start along its strand. The last takes the remainder,
// between half a width and one and a half, so that no row is much noisier than the others.
type binnedRegion struct {
	region
	width          int64
	firstRow, rows int
}

// edges gives a bin's distances from the region's start.
func (r *binnedRegion) edges(bin int) (from, to int64) {
	if from = int64(bin) * r.width; bin == r.rows-1 {
		return from, r.end - r.start
	}
	return from, from + r.width
}

// tiles lists the regions that touch each stretch of a chromosome, so intervals can come in any order.
type tiles [][]*binnedRegion

// bins are the rows of the table.
type bins struct {
	regions     []binnedRegion
	chromosomes map[string]tiles
	rows        int
}

// newBins chooses each region's width unless one is given. Bins narrower than the files' windows would
// repeat one measurement, which a fit would count as several.
func newBins(regions []region, width, window int) (*bins, error) {
	b := &bins{regions: make([]binnedRegion, len(regions)), chromosomes: map[string]tiles{}}
	for i, region := range regions {
		r, length := &b.regions[i], region.end-region.start
		*r = binnedRegion{region: region, width: int64(width), firstRow: b.rows}
		if width == 0 {
			r.width = int64(window) * max(1, min(widestBin, length/fewestBins)/int64(window))
		}
		rows := max(1, (length+r.width/2)/r.width)
		if int64(b.rows)+rows > maxRows {
			return nil, fmt.Errorf("the regions make more than the limit of %d bins", maxRows)
		}
		r.rows, b.rows = int(rows), b.rows+int(rows)
		key := chromosomeKey(r.chromosome)
		t, last := b.chromosomes[key], int((r.end-1)>>tileBits)
		t = append(t, make(tiles, max(0, last+1-len(t)))...)
		for tile := int(r.start >> tileBits); tile <= last; tile++ {
			t[tile] = append(t[tile], r)
		}
		b.chromosomes[key] = t
	}
	return b, nil
}

// each visits every row, with its bin's distances from the region's start.
func (b *bins) each(visit func(region, row int, from, to int64)) {
	for i := range b.regions {
		r := &b.regions[i]
		for bin := range r.rows {
			from, to := r.edges(bin)
			visit(i, r.firstRow+bin, from, to)
		}
	}
}

// columns makes Region and Position.
func (b *bins) columns() []table.Column {
	names := table.Column{Name: Region, Kind: table.Text, Codes: make([]int32, b.rows)}
	for _, r := range b.regions {
		names.Labels = append(names.Labels, r.name)
	}
	middles := make([]float64, b.rows)
	b.each(func(region, row int, from, to int64) {
		names.Codes[row], middles[row] = int32(region), float64(from+to)/2
	})
	return []table.Column{names, table.Numbers(Position, middles)}
}
