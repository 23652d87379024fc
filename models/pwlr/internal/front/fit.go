package front

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/gradfit/gradfit/internal/linalg"
	"github.com/gradfit/gradfit/internal/vec"
)

// The parameters are three for each curve, and then three that the curves share.
const (
	background, height, place = 0, 1, 2
	logBlur, growth, bend     = 0, 1, 2 // The blur grows as the distance travelled, to the power growth.
	perCurve, shared          = 3, 3
)

// A prior is a normal one. Weak priors keep the shared parameters in hand where the reads are few.
type prior struct{ mean, sd float64 }

// usualSag is the prior deviation of the log of a plateau's fall. It is seldom more than a factor of e.
const usualSag = 0.5

// A blur grows not at all, or by diffusion, or with unequal speeds, which are the powers 0, 1/2 and 1.
var usualGrowth, proportionalGrowth = prior{0.4, 0.5}, prior{1, 0.15}

// A fit is of one shape to some curves, by the Levenberg-Marquardt method. It is written out, where other models hand a
// graph to package optim: a gene takes about ten descents, and all of them cost less than one fit of a graph. They also
// change the noise between rounds and give up on a hopeless shape, and a genome has thousands of genes.
type fit struct {
	*bins
	shape
	series    []int     // Which curves these are.
	travelled []float64 // The log of each curve's rough distance, less the mean.
	farthest  float64   // The greatest rough distance.
	leastBlur []float64 // What binning alone does to each front.
	sign      float64   // That of the heights, if the curves run as they seemed to.
	priors    [shared]prior
	params    []float64

	// These are at the parameters last evaluated.
	means             []float64 // Of each cell.
	deviance          float64
	gradient          []float64 // Half of the deviance's, downhill.
	normal            []float64 // The lower triangle of the normal matrix.
	scratch, factored []float64
	blurs             [][2]float64
}

func newFit(data *bins, s shape, rough sketch, curves []int) *fit {
	n := perCurve*len(curves) + shared
	f := &fit{
		bins: data, shape: s, series: curves, params: make([]float64, n), means: make([]float64, len(data.cells)),
		gradient: make([]float64, n), normal: make([]float64, n*n), scratch: make([]float64, n), blurs: make([][2]float64, len(curves)),
	}
	if f.sign = s.side; rough.rising {
		f.sign = -s.side
	}
	splits := vec.Take(rough.splits, curves)
	for t := 0; t < len(curves) && s.form == pulse; t++ {
		splits[t], _ = data.summit(t)
		f.sign = 1
	}
	for _, split := range splits {
		width, _ := data.around(split)
		f.travelled = append(f.travelled, math.Log(split-rough.origin))
		f.leastBlur = append(f.leastBlur, width*math.Sqrt(7.0/12)) // The biweight with a bin's variance.
	}
	typical := floats.Sum(f.travelled) / float64(len(curves))
	floats.AddConst(-typical, f.travelled)
	f.farthest = slices.Max(splits) - rough.origin

	// A blur is about a fifth of the distance.
	f.priors = [shared]prior{logBlur: {typical + math.Log(0.2), 1}, growth: usualGrowth, bend: {0, usualSag / f.farthest}}
	beyond := 0.0
	if s.form == ramp || s.form == cappedRamp { // Its foot is sharper, and lies about 30% beyond its split.
		f.priors[logBlur], f.priors[bend].sd, beyond = prior{typical + math.Log(0.1), 0.7}, 1/f.farthest, 0.3*s.side
	}
	if f.sign < 0 { // The split of a ramp that rises from little lies low on it.
		beyond = 1
	}
	if s.form == cappedRamp {
		// It is for a front that keeps its width. One that spreads is a step, whose middle has the mean speed.
		f.priors[bend], f.priors[growth], beyond = prior{typical + math.Log(0.4), 0.7}, prior{0, 0.15}, 0.1
	}
	for k, p := range f.priors {
		f.common(f.params)[k] = p.mean
	}
	for t, split := range splits {
		f.own(f.params, t)[place] = min(split+beyond*(split-rough.origin), 1)
		f.startLevels(t)
	}
	return f
}

// recentre revises a step's priors once it has been fitted. A blur that nears the distance travelled, and grows at all, comes from
// unequal speeds, and so grows in proportion to it. To expect less would blur the early fronts too much, and draw them back.
func (f *fit) recentre(origin float64) {
	const narrow, wide = 0.3, 0.55       // The last blur over its distance. Speeds that vary by 20% give the second.
	const constant, growing = 0.15, 0.35 // Powers of the distance.
	between := func(x, low, high float64) float64 { return min(max((x-low)/(high-low), 0), 1) }
	last, common := f.curves-1, f.common(f.params)
	blur, _ := f.blur(f.params, last)
	share := between(blur/(f.own(f.params, last)[place]-origin), narrow, wide) * between(common[growth], constant, growing)
	if f.form == step && share > 0 {
		from, to := usualGrowth, proportionalGrowth
		f.priors[growth] = prior{from.mean + share*(to.mean-from.mean), from.sd + share*(to.sd-from.sd)}
		f.priors[bend].sd = usualSag / f.farthest * (1 - share/2) // The long shoulder of such a front would pass for a sag.
	}
}

func (f *fit) own(params []float64, t int) []float64 { return params[perCurve*t : perCurve*(t+1)] }
func (f *fit) common(params []float64) []float64     { return params[perCurve*f.curves:] }

// blur returns a curve's half-width, and its derivative in logBlur.
func (f *fit) blur(params []float64, t int) (blur, slope float64) {
	common := f.common(params)
	squared := math.Exp(2 * (common[logBlur] + common[growth]*f.travelled[t]))
	blur = math.Sqrt(squared + f.leastBlur[t]*f.leastBlur[t])
	return blur, squared / blur
}

// startLevels sets a curve's background and height by least squares.
func (f *fit) startLevels(t int) {
	own := f.own(f.params, t)
	blur, _ := f.blur(f.params, t)
	var w, g, y, gg, gy float64
	for i := range f.sizes {
		c := f.bins.at(i)[t]
		h, _, _, _ := f.shape.at(c.x, own[place], blur, f.priors[bend].mean)
		f.means[i*f.curves+t] = h
		w, g, y, gg, gy = w+c.weight, g+c.weight*h, y+c.weight*c.y, gg+c.weight*h*h, gy+c.weight*h*c.y
	}
	if spread := gg - g*g/w; spread > 0 {
		own[height] = (gy - g*y/w) / spread
	}
	if own[background] = (y - own[height]*g) / w; !f.negative {
		own[background] = max(own[background], 0)
	}
	for i := t; i < len(f.means); i += f.curves {
		f.means[i] = own[background] + own[height]*f.means[i]
	}
}

// evaluate sets the means, the deviance, its gradient and the normal matrix. A bin's covariance
// is a diagonal plus the shared lump's outer product, which the Sherman-Morrison formula inverts.
func (f *fit) evaluate(noise *noise, params []float64) {
	n, common, first := len(params), f.common(params), perCurve*f.curves
	clear(f.gradient)
	clear(f.normal)
	f.deviance = 0
	blurs := f.blurs
	for t := range blurs {
		blurs[t][0], blurs[t][1] = f.blur(params, t)
	}
	lump := f.scratch // The bin's Jacobian along the lump.
	for i := range f.sizes {
		clear(lump)
		var lumpResidual float64
		for t, c := range f.bins.at(i) {
			at, own := i*f.curves+t, f.own(params, t)
			h, byFront, byBlur, byBend := f.shape.at(c.x, own[place], blurs[t][0], common[bend])
			f.means[at] = own[background] + own[height]*h
			r, w, loading := c.y-f.means[at], noise.weights[at], noise.loadings[at]
			f.deviance, lumpResidual = f.deviance+w*r*r, lumpResidual+loading*r
			byBlur *= own[height] * blurs[t][1]
			row := [perCurve + shared]float64{1, h, own[height] * byFront, byBlur, byBlur * f.travelled[t], own[height] * byBend}
			columns := [perCurve + shared]int{perCurve * t, perCurve*t + 1, perCurve*t + 2, first, first + 1, first + 2}
			for a, j := range columns {
				if row[a] == 0 {
					continue
				}
				weighted, line := w*row[a], f.normal[j*n:]
				f.gradient[j] += weighted * r
				lump[j] += loading * row[a]
				for b, k := range columns[:a+1] {
					line[k] += weighted * row[b]
				}
			}
		}
		f.deviance -= lumpResidual * lumpResidual
		for j, v := range lump {
			if v != 0 {
				f.gradient[j] -= v * lumpResidual
				line := f.normal[j*n : j*n+j+1]
				for k, u := range lump[:len(line)] {
					line[k] -= v * u
				}
			}
		}
	}
	for k, p := range f.priors {
		j, z := first+k, (common[k]-p.mean)/p.sd
		f.deviance += z * z
		f.gradient[j] -= z / p.sd
		f.normal[j*n+j] += 1 / (p.sd * p.sd)
	}
}

// factor returns the Cholesky factor of the damped normal matrix. A parameter that has no effect,
// or a background of counts that would fall below 0, is held by a huge diagonal.
func (f *fit) factor(damping float64) (linalg.Matrix, bool) {
	const held = 1e100
	n := len(f.params)
	f.factored = append(f.factored[:0], f.normal...)
	l := linalg.Matrix{Rows: n, Cols: n, Stride: n, Data: f.factored}
	for j := range n {
		floored := !f.negative && j < perCurve*f.curves && j%perCurve == background && f.params[j] == 0 && f.gradient[j] <= 0
		if l.Data[j*n+j] *= 1 + damping; floored || l.Data[j*n+j] <= 0 {
			l.Data[j*n+j] = held
		}
	}
	return l, linalg.Cholesky(l)
}

// descend lowers the deviance until less than a small part of one standard error is left to gain.
// It gives up once even several times the gain in sight would leave the deviance above hopeless.
func (f *fit) descend(noise *noise, hopeless float64) {
	const maxSteps, leastGain, leastDamping, several = 25, 0.05, 1e-6, 3
	f.evaluate(noise, f.params)
	n := len(f.params)
	trial, kept := make([]float64, n), make([]float64, 0, n+n*n+len(f.means))
	damping := 1e-3
	for range maxSteps {
		l, ok := f.factor(damping)
		if !ok {
			damping *= 10
			continue
		}
		column := linalg.Matrix{Rows: n, Cols: 1, Stride: 1, Data: trial}
		copy(trial, f.gradient)
		linalg.SolveLower(false, l, column)
		if gain := floats.Dot(trial, trial); gain < leastGain || f.deviance-several*gain > hopeless {
			return
		}
		linalg.SolveLower(true, l, column)
		floats.Add(trial, f.params)
		for t := 0; t < f.curves && !f.negative; t++ {
			f.own(trial, t)[background] = max(f.own(trial, t)[background], 0)
		}
		before := f.deviance
		kept = append(append(append(kept[:0], f.gradient...), f.normal...), f.means...)
		if f.evaluate(noise, trial); f.deviance < before {
			copy(f.params, trial)
			if damping = max(damping/5, leastDamping); before-f.deviance < leastGain {
				return
			}
			continue
		}
		f.deviance, damping = before, max(10*damping, 1e-2)
		copy(f.means, kept[copy(f.gradient, kept)+copy(f.normal, kept[n:]):])
	}
}

// covariance returns that of the fronts, by rows, or nil if they are not determined.
func (f *fit) covariance() [][]float64 {
	const ridge = 1e-10 // Against rounding alone.
	l, ok := f.factor(ridge)
	if !ok {
		return nil
	}
	linalg.InvertCholesky(l)
	covariance := make([][]float64, f.curves)
	for s := range covariance {
		for t := range f.curves {
			covariance[s] = append(covariance[s], l.Row(perCurve*max(s, t) + place)[perCurve*min(s, t)+place])
		}
		_, spacing := f.around(f.own(f.params, s)[place])
		covariance[s][s] += spacing * spacing / 12 // A sharp front may lie anywhere between two positions.
	}
	return covariance
}
