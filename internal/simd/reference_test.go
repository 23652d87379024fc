package simd

import (
	"encoding/csv"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
)

var referencePath = flag.String("reference", "testdata/reference.csv", "what testdata/reference.py printed")

// readReference returns each routine's columns: its operands, the nearest float64, and what that misses in ulp.
func readReference(t *testing.T) map[string][][]float64 {
	file, err := os.Open(*referencePath)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.FieldsPerRecord = -1
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	columns := map[string][][]float64{}
	for _, row := range rows {
		name, fields := row[0], row[1:]
		if columns[name] == nil {
			columns[name] = make([][]float64, len(fields))
		}
		for k, field := range fields {
			x, err := strconv.ParseFloat(field, 64)
			if err != nil {
				t.Fatal(err)
			}
			columns[name][k] = append(columns[name][k], x)
		}
	}
	return columns
}

func TestAccuracyAgainstMpmath(t *testing.T) {
	special := []string{"Erfc", "NormalCDF", "NormalLogCDF", "InverseMills", "Gamma", "Lgamma", "Digamma", "Trigamma"}
	for name, columns := range readReference(t) {
		e := elementwiseRoutines[slices.IndexFunc(elementwiseRoutines, func(e elementwise) bool { return e.name == name })]
		x, nearest, missed := columns[0], columns[e.operands], columns[e.operands+1]
		got := make([]float64, len(x))
		for level := range Levels {
			e.run(got, columns)
			worst, where := 0.0, 0.0
			for i, want := range nearest {
				unit := e.unit(x[i], want)
				if ulps := math.Abs((got[i]-want)/unit - missed[i]*(ulp(want)/unit)); ulps > worst || math.IsNaN(ulps) {
					worst, where = ulps, x[i]
				}
			}
			report, bound := t.Logf, 4.0
			if slices.Contains(special, name) {
				bound = 8
			}
			if level == Plain && e.ulps == looseTwin {
				bound = looseTwin
			}
			if !(worst <= bound) {
				report = t.Errorf
			}
			report("%s, %v: %.2f ulp at %v", name, level, worst, where)
		}
	}
}

func TestWholeResultsAreExact(t *testing.T) {
	eachLevel(t, func(t *testing.T, _ *rand.Rand) {
		expect := func(name string, routine func(dst, x []float64), x, want float64) {
			got := []float64{x}
			if routine(got, got); got[0] != want {
				t.Errorf("%s(%v) = %v, want %v", name, x, got[0], want)
			}
		}
		for n := -1074; n < 1024; n++ {
			expect("Log2", Log2, math.Ldexp(1, n), float64(n))
		}
		for n := -307; n <= 308; n++ {
			written, _ := strconv.ParseFloat("1e"+strconv.Itoa(n), 64)
			expect("Log10", Log10, written, float64(n))
		}
		for n, factorial := 1.0, 1.0; n <= 23; n, factorial = n+1, factorial*n {
			expect("Gamma", Gamma, n, factorial)
		}
		expect("NormalCDF", NormalCDF, 0, 0.5)
		expect("Erfc", Erfc, 0, 1)
		expect("Cosh", Cosh, 0, 1)
	})
}
