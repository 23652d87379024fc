package genome

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gradfit/gradfit/table"
)

func write(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func gzipped(content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(content))
	w.Close()
	return packed.String()
}

func cover(t *testing.T, bed, bedGraph string, bin int) (*table.Table, error) {
	return Coverage(write(t, "genes.bed", bed), []string{write(t, "min5.bedGraph.gz", bedGraph)}, Options{Bin: bin})
}

func TestBinsAreMeansOverBases(t *testing.T) {
	const length = 300_000
	random := rand.New(rand.NewPCG(1, 2))
	var lines []string
	depth := make([]float64, length)
	for start := 0; start < length; {
		end, value := min(length, start+1+int(math.Exp(9*random.Float64()))), float64(random.IntN(4))
		if value > 0 {
			lines = append(lines, fmt.Sprintf("chr1\t%d\t%d\t%g\n", start, end, value))
		}
		for ; start < end; start++ {
			depth[start] = value
		}
	}
	random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	var bed strings.Builder
	var along [][]float64
	for i := range 40 {
		start := random.IntN(length - 1)
		end := start + 1 + random.IntN(length-start)>>random.IntN(12)
		fmt.Fprintf(&bed, "chr1\t%d\t%d\tg%d\t0\t%c\n", start, end, i, "+-"[i%2])
		if along = append(along, slices.Clone(depth[start:end])); i%2 == 1 {
			slices.Reverse(along[i])
		}
	}
	got, err := cover(t, bed.String(), strings.Join(lines, ""), 0)
	if err != nil || len(got.Notes) > 0 {
		t.Fatal(got, err)
	}
	reached := make([]int, len(along))
	for row, gene := range got.Columns[0].Codes {
		from := reached[gene]
		to, sum := int(2*got.Columns[1].Values[row])-from, 0.0
		for _, v := range along[gene][from:to] {
			sum += v
		}
		if want := sum / float64(to-from); got.Columns[2].Values[row] != want {
			t.Fatalf("gene %d, bases %d to %d: got %g, want %g", gene, from, to, got.Columns[2].Values[row], want)
		}
		reached[gene] = to
	}
	for gene, end := range reached {
		if end != len(along[gene]) {
			t.Errorf("the bins of gene %d reach %d of its %d bases", gene, end, len(along[gene]))
		}
	}
}

const (
	twoGenes = "chr1\t0\t20\ta\t0\t+\nchr1\t100\t120\tb\t0\t-\n"
	clean    = "chr1\t0\t10\t4\nchr1\t10\t15\t2\nchr1\t110\t120\t6\n"
)

func TestSpellings(t *testing.T) {
	for name, c := range map[string]struct{ bed, bedGraph, want, note string }{
		"clean":           {twoGenes, clean, "[a b] [4 1 6 0]", ""},
		"gzip":            {gzipped(twoGenes), gzipped(clean), "[a b] [4 1 6 0]", ""},
		"browser lines":   {"#x\n" + twoGenes, "browser position chr1:1-9\ntrack type=bedGraph\n\n" + clean, "[a b] [4 1 6 0]", ""},
		"Windows":         {"\ufeff" + strings.ReplaceAll(twoGenes, "\n", "\r\n"), strings.ReplaceAll(clean, "\t", "  "), "[a b] [4 1 6 0]", ""},
		"Ensembl and R":   {"chrom start end name score strand\n1 0 20 a . 1\n1 1e+02 120 b . -1\n", clean, "[a b] [4 1 6 0]", ""},
		"R's quotes":      {`"chr1" 0 20 "a" 0 "+"`, strings.ReplaceAll(clean, "chr1", `"chr1"`), "[a] [4 1]", ""},
		"no score":        {"chr1 0 20 a +\nchr1 100 120 b -\n", clean, "[a b] [4 1 6 0]", ""},
		"BED12":           {"chr1\t100\t120\tb 1\t0\t-\t100\t120\t0\t2\t5,5,\t0,15,\n", clean, "[b 1] [6 0]", ""},
		"BED3":            {"chr1 100 120\n", clean, "[chr1:100-120] [0 6]", "no strand"},
		"isoforms":        {"chr1 0 10 a 0 +\nchr1 0 20 a 0 +\n", clean, "[a chr1:0-10 a chr1:0-20] [4 4 1]", "share a name"},
		"repeats":         {twoGenes + twoGenes, clean, "[a b] [4 1 6 0]", "repeat"},
		"negative strand": {twoGenes, strings.Replace(clean, "6", "-6", 1), "[a b] [4 1 6 0]", "own strand"},
		"antisense":       {twoGenes, clean + "chr1 0 20 -9\nchr1 100 110 -1\n", "[a b] [4 1 0 1]", "own strand"},
		"minus alone":     {twoGenes, "chr1 0 120 -3\n", "[a b] [0 0 3 3]", "every value"},
		"log ratios":      {twoGenes, "chr1 0 10 1\nchr1 10 110 -1\nchr1 110 120 2\n", "[a b] [1 -1 2 -1]", "kept as they are"},
		"overlap":         {twoGenes, clean + "chr1 0 10 1\n", "[a b] [5 1 6 0]", "overlap"},
		"missing":         {twoGenes, clean + "chr1 100 101 nan\n", "[a b] [4 1 6 NaN]", ""},
		"no reads":        {twoGenes, "track type=bedGraph\n", "[a b] [0 0 0 0]", "no intervals"},
	} {
		got, err := cover(t, c.bed, c.bedGraph, 10)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		shown, notes := fmt.Sprint(got.Columns[0].Labels, got.Columns[2].Values), strings.Join(got.Notes, "\n")
		if shown != c.want || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s: got %s (%s), want %s (%s)", name, shown, notes, c.want, c.note)
		}
	}
}

func TestRefused(t *testing.T) {
	for _, c := range []struct{ bed, bedGraph, want string }{
		{"", clean, "has no regions"},
		{"chr1 20 0 a 0 -\n", clean, "genes.bed:1: chr1:20-0 does not end after its start"},
		{"chr1 0 20 a 0 up\n", clean, "the strand"},
		{"chr1,0,20\n", clean, "tabs or spaces"},
		{"chr1 0 1e30\n", clean, "not a position"},
		{twoGenes, clean + "chr1 200 210 many\n", `:4: the value "many"`},
		{twoGenes, twoGenes, "bedGraph has four"},
		{twoGenes, "NC_000001.11 0 10 1\n", "none of the regions' chromosomes"},
		{twoGenes, "\x26\xfc\x8f\x88", "bigWigToBedGraph"},
		{twoGenes, gzipped(clean)[:35], "cut short"},
	} {
		if _, err := cover(t, c.bed, c.bedGraph, 0); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestBinsAreWholeWindows(t *testing.T) {
	for window, want := range map[int]float64{7: 245, 100: 200, 1000: 1000} {
		var windows strings.Builder
		for i := range 100 {
			fmt.Fprintf(&windows, "chr1 %d %d 1\n", 2*i*window, (2*i+1)*window+i%3/2*window)
		}
		got, err := cover(t, "chr1 0 100000 a 0 +\n", windows.String(), 0)
		if err != nil || 2*got.Columns[1].Values[0] != want {
			t.Errorf("windows of %d: got %v, %v; want bins of %g", window, got.Columns[1].Values[:2], err, want)
		}
	}
}

func TestCurveNames(t *testing.T) {
	for paths, want := range map[string]string{
		"a/min2.5.bedGraph a/min10.bg.gz": "min2.5 min10",
		"t5/reads.bdg t10/reads.bdg":      "t5 t10",
		"position.bg b.bg":                "position.bg b.bg",
		"a.bg a.bg":                       "a.bg.0 a.bg.1",
	} {
		if got := strings.Join(CurveNames(strings.Fields(paths)), " "); got != want {
			t.Errorf("%s: got %s, want %s", paths, got, want)
		}
	}
}

// BenchmarkCoverage reads three files of five million intervals, over 20,000 genes of 60,000 bases.
func BenchmarkCoverage(b *testing.B) {
	const genes, length = 20_000, 60_000
	random := rand.New(rand.NewPCG(1, 2))
	var bed, bedGraph []byte
	for gene := range genes {
		start := gene % 1000 * 2 * length
		bed = fmt.Appendf(bed, "chr%d\t%d\t%d\tg%d\t0\t%c\n", gene/1000, start, start+length, gene, "+-"[gene%2])
		for end := start + length; start < end; {
			next := start + 1 + random.IntN(480)
			bedGraph, start = fmt.Appendf(bedGraph, "chr%d\t%d\t%d\t%d\n", gene/1000, start, next, 1+random.IntN(50)), next
		}
	}
	regions, paths := write(b, "genes.bed", string(bed)), slices.Repeat([]string{write(b, "reads.bg", string(bedGraph))}, 3)
	b.SetBytes(int64(len(paths) * len(bedGraph)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Coverage(regions, paths, Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestManyBlocks(t *testing.T) {
	const lines = 4 * blockBytes / 16
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "chr1\t%d\t%d\t%d.5%s", i, i+1, i%2, []string{"\n", "\r\n", " \n"}[i%3])
	}
	bed := fmt.Sprint("chr1 0 ", lines)
	if got, err := cover(t, bed, text.String(), lines/2); err != nil || fmt.Sprint(got.Columns[2].Values) != "[1 1]" {
		t.Errorf("got %v, %v", got, err)
	}
	for line, want := range map[string]string{"chr1\t7\t7\t1": "chr1:7-7 does not end", "chr1\t7\t8\t1x": `the value "1x"`, "chr1\tfrom\tto\t1": `"from" is not`} {
		_, err := cover(t, bed, text.String()+line+"\n", 0)
		if want = fmt.Sprintf(":%d: %s", lines+1, want); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
