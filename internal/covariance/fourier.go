package covariance

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/graph/kalman"
	"github.com/gradfit/gradfit/internal/vec"
)

const (
	// FourierTolerance is the share of a periodic kernel's variance that its series may leave out.
	// No covariance is then wrong by more than twice that.
	FourierTolerance = 1e-6
	// MostHarmonics meets the tolerance down to a lengthscale of 0.08.
	MostHarmonics = 64
)

// Fourier is a periodic kernel of one column as a finite sum of cosines, each of which has a state-space
// form (Solin and Särkkä 2014).
type Fourier struct {
	periodic  term
	harmonics int
}

// Harmonics lists how many each periodic kernel in k needs, at the given values with its lengthscale times
// shrinkage. One more than MostHarmonics stands for any more. As far as MostHarmonics allows, no more than the share
// omissible is left out, if that is below the tolerance.
func Harmonics(k Kernel, shrinkage, omissible float64, at ...graph.Assignment) (counts []int, err error) {
	for _, leaf := range leaves(k) {
		if t, ok := isPeriodic(leaf); ok {
			lengthscale, err := graph.Eval(t.value(Lengthscale), at...)
			if err != nil {
				return nil, err
			}
			counts = append(counts, harmonicsFor(shrinkage*lengthscale.Scalar(), omissible))
		}
	}
	return counts, nil
}

func harmonicsFor(lengthscale, omissible float64) int {
	cosines, project := fourierTransform(2 * MostHarmonics)
	for i, c := range cosines {
		cosines[i] = math.Exp((c - 1) / (lengthscale * lengthscale))
	}
	const rounding = 1e-14
	kept := floats.Dot(project.Row(0), cosines)
	allowed := max(FourierTolerance*(1-kept), rounding) // The constant is nearly all of a long lengthscale's variance.
	for j := 1; j <= MostHarmonics; j++ {
		if kept += floats.Dot(project.Row(j), cosines); 1-kept <= allowed && (1-kept <= max(omissible, rounding) || j == MostHarmonics) {
			return j
		}
	}
	return MostHarmonics + 1
}

// fourierTransform gives the cosines of even angles over half a turn, and the matrix that takes an even
// function at those angles to the coefficients of the series of cosines that passes through it.
func fourierTransform(harmonics int) (cosines []float64, project graph.Array) {
	size, points := harmonics+1, float64(2*harmonics+1)
	project = graph.Array{Shape: graph.Shape{size, size}, Data: make([]float64, size*size)}
	for k := range size {
		angle := 2 * math.Pi * float64(k) / points
		cosines = append(cosines, math.Cos(angle))
		for j := range size { // Each angle and each harmonic but the first also stands for its negative.
			project.Row(j)[k] = float64(min(j+1, 2)*min(k+1, 2)) * math.Cos(float64(j)*angle) / points
		}
	}
	return cosines, project
}

// HasPeriodic holds if any kernel in k is [Periodic].
func HasPeriodic(k Kernel) bool {
	return slices.ContainsFunc(Slots(k), func(s Slot) bool { return s.Argument == Period })
}

func isPeriodic(leaf Kernel) (term, bool) {
	b, ok := leaf.(builtin)
	if !ok {
		return term{}, false
	}
	return b.term(), b.term().name == "periodic"
}

// Truncate replaces each periodic kernel in k by its [Fourier] series.
func Truncate(k Kernel, harmonics []int) Kernel {
	return rewrite(k, false, func(leaf Kernel, _ bool) Kernel {
		if t, ok := isPeriodic(leaf); ok {
			leaf, harmonics = Fourier{t, min(harmonics[0], MostHarmonics)}, harmonics[1:]
		}
		return leaf
	})
}

// variances has that of each harmonic, from 0.
func (f Fourier) variances() graph.Expr {
	const rounding = 4e-15 // It could make a vanishing one negative.
	cosines, project := fourierTransform(f.harmonics)
	values := graph.Exp(graph.Vector(cosines).Plus(-1).Div(graph.Square(graph.Sum(f.periodic.value(Lengthscale)))))
	return project.Expr().MatMul(values).Plus(rounding).Mul(f.periodic.value(Variance))
}

func (f Fourier) angle(times graph.Expr) graph.Expr {
	return times.Div(graph.Sum(f.periodic.value(Period))).Times(2 * math.Pi)
}

// Features gives the functions of time, one to a column, whose coefficients have the given variances.
// The times should be measured from one of them, to keep their digits.
func (f Fourier) Features(times graph.Expr) (features, variances graph.Expr) {
	angles := graph.DotProducts(f.angle(times), graph.Vector(floats.Span(make([]float64, f.harmonics+1), 0, float64(f.harmonics))))
	variances = f.variances()
	return graph.Columns(graph.Cos(angles), graph.Sin(angles.SelectCols(vec.Sequence(f.harmonics + 1)[1:]...))),
		graph.Concat(variances, variances.Slice(1, graph.End))
}

// Matrix implements [Kernel].
func (f Fourier) Matrix(a, b graph.Expr) graph.Expr {
	a, b = f.periodic.pick(a).Flatten(), f.periodic.pick(b).Flatten()
	left, variances := f.Features(a.Sub(b.At(0)))
	right, _ := f.Features(b.Sub(b.At(0)))
	return graph.DotProducts(left.Mul(variances), right)
}

// processes has a constant, and a point that turns on a circle for each harmonic.
func (f Fourier) processes(gaps graph.Expr) []kalman.Process {
	variances, angle := f.variances(), f.angle(gaps)
	all := []kalman.Process{walk(variances.At(0))}
	for j := 1; j <= f.harmonics; j++ {
		cos, sin := graph.Cos(angle.Times(float64(j))), graph.Sin(angle.Times(float64(j)))
		all = append(all, kalman.Process{Transition: [][]graph.Expr{{cos, sin.Neg()}, {sin, cos}}, Covariance: []graph.Expr{variances.At(j), {}}})
	}
	return all
}
