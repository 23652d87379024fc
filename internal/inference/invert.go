package inference

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// errIndefinite says that a matrix curves downwards in some direction.
var errIndefinite = errors.New("the loss curves downwards at the fitted values")

var errUndefined = errors.New("the loss has no second derivatives at the fitted values")

// An inversion says how a matrix is to be inverted.
type inversion struct {
	units       []float64   // As in Normal.
	scales      []float64   // Those of the matrix's rows and columns: the units, or 0 for an entry that has no effect.
	constraints [][]float64 // Gradients of what is held, besides the entries whose unit is 0.
	damping     float64     // Is added to the scaled diagonal.
	least       float64     // An eigenvalue up to this is 0.
	doubts      []float64   // What each entry adds to least, in proportion to its square in the eigenvector.
	negative    float64     // One below minus this is an error.
}

// basis spans the ways in which the listed entries are free to move, orthonormally in their units.
func (v inversion) basis(entries []int) (basis [][]float64) {
	const dependent = 1e-8 // The share of its length that is left of a vector that the earlier ones span.
	var spanned [][]float64
	add := func(u []float64) bool {
		length := floats.Norm(u, 2)
		for range 2 { // Gram-Schmidt is stable if it is done twice.
			for _, earlier := range spanned {
				floats.AddScaled(u, -floats.Dot(u, earlier), earlier)
			}
		}
		left := floats.Norm(u, 2)
		if left > dependent*length {
			spanned = append(spanned, floats.ScaleTo(u, 1/left, u))
		}
		return left > dependent*length
	}
	for _, gradient := range v.constraints {
		add(floats.MulTo(make([]float64, len(gradient)), gradient, v.units))
	}
	for _, i := range entries {
		u := make([]float64, len(v.units))
		if u[i] = 1; v.units[i] != 0 && (v.constraints == nil || add(u)) {
			basis = append(basis, u)
		}
	}
	return basis
}

// scaled is entry (i, j) of the scaled matrix. One that does not count may be infinite.
func (v inversion) scaled(value float64, i, j int) (scaled float64) {
	if v.scales[i] != 0 && v.scales[j] != 0 {
		scaled = value * v.scales[i] * v.scales[j]
	}
	if i == j {
		scaled += v.damping
	}
	return scaled
}

// split divides the span of a basis into a factor of the inverse and a null space, given the matrix in that basis.
func (v inversion) split(basis [][]float64, reduced *mat.SymDense, doubts []float64) (factor, null [][]float64, err error) {
	values, vectors, ok := eigen(reduced)
	if !ok {
		return nil, nil, errUndefined
	}
	for k, value := range values {
		direction, least := combine(basis, vectors[k]), v.least
		for i, doubt := range doubts {
			least += doubt * direction[i] * direction[i]
		}
		switch {
		case value < -v.negative:
			return nil, nil, errIndefinite
		case value > least:
			factor = append(factor, floats.ScaleTo(direction, 1/math.Sqrt(value), direction))
		default:
			null = append(null, floats.ScaleTo(direction, 1/floats.Norm(direction, 2), direction))
		}
	}
	return factor, null, nil
}

// invert takes each level's block by itself, and then the Schur complement in the shared entries.
func (v inversion) invert(a *Arrow) (n Normal, err error) {
	n.Units = v.units
	if a.Levels > 0 {
		if n.Blocks, err = v.invertBlocks(a); err != nil {
			return n, err
		}
	}
	basis := v.basis(a.shared)
	if len(basis) == 0 {
		return n, nil
	}
	images := make([][]float64, len(basis))
	for k, u := range basis {
		images[k] = make([]float64, len(u))
		for c, j := range a.shared {
			for i := 0; i < len(u) && u[j] != 0; i++ {
				images[k][i] += u[j] * v.scaled(a.border[c][i], i, j)
			}
		}
		if n.Blocks != nil {
			n.Blocks.addProduct(u, -1, images[k])
		}
	}
	reduced := mat.NewSymDense(len(basis), nil)
	for i := range basis {
		for j := range i + 1 {
			reduced.SetSym(j, i, (floats.Dot(basis[i], images[j])+floats.Dot(basis[j], images[i]))/2)
		}
	}
	n.Factor, n.Null, err = v.split(basis, reduced, v.doubts)
	return n, err
}

func (v inversion) invertBlocks(a *Arrow) (*Blocks, error) {
	b, width := &Blocks{Layout: a.Layout}, len(a.Offsets)
	identity := mat.DenseCopyOf(mat.NewDiagDense(width, slices.Repeat([]float64{1}, width)))
	doubts := make([]float64, width)
	var free []int
	var basis [][]float64
	for level := range a.Levels {
		free, basis = free[:0], basis[:0]
		for r, offset := range a.Offsets {
			if doubts[r] = v.doubts[offset+level]; v.units[offset+level] != 0 {
				free, basis = append(free, r), append(basis, identity.RawRowView(r))
			}
		}
		if len(free) == 0 {
			continue
		}
		block := mat.NewSymDense(len(free), nil)
		for k, r := range free {
			for m, s := range free[:k+1] {
				i, j := a.Offsets[r]+level, a.Offsets[s]+level
				block.SetSym(m, k, v.scaled(a.blocks[s][i], i, j))
			}
		}
		factor, null, err := v.split(basis, block, doubts)
		if err != nil {
			return nil, err
		}
		b.Factor, b.Null = b.pack(b.Factor, factor, level, len(v.units)), b.pack(b.Null, null, level, len(v.units))
	}
	return b, nil
}

// pack writes a level's columns into the packed vectors.
func (b *Blocks) pack(packed, columns [][]float64, level, entries int) [][]float64 {
	for k, column := range columns {
		if k == len(packed) {
			packed = append(packed, make([]float64, entries))
		}
		for r, offset := range b.Offsets {
			packed[k][offset+level] = column[r]
		}
	}
	return packed
}

// dot is the product of one level's entries.
func (l Layout) dot(u, v []float64, level int) (sum float64) {
	for _, offset := range l.Offsets {
		sum += u[offset+level] * v[offset+level]
	}
	return sum
}

// addProduct adds to dst a multiple of the blocks' covariance times v.
func (b *Blocks) addProduct(dst []float64, multiple float64, v []float64) {
	for _, packed := range b.Factor {
		for level := range b.Levels {
			along := multiple * b.dot(packed, v, level)
			for _, offset := range b.Offsets {
				dst[offset+level] += along * packed[offset+level]
			}
		}
	}
}

// Solve gives Newton's step against a gradient, with some entries held, after adding to the diagonal a
// multiple of its size. It also reports whether the matrix is far from singular.
func (a *Arrow) Solve(gradient []float64, held []bool, damping float64) (step []float64, isRegular bool, err error) {
	v := inversion{units: a.Diagonal(), doubts: make([]float64, len(gradient)), damping: damping}
	isRegular = true
	for i, curvature := range v.units {
		switch v.units[i] = 0; {
		case held[i]:
		case curvature != 0:
			v.units[i] = 1 / math.Sqrt(math.Abs(curvature))
		case gradient[i] != 0:
			return nil, false, errUndefined
		default:
			isRegular = false
		}
	}
	v.scales = v.units
	n, err := v.invert(a)
	if err != nil {
		return nil, false, err
	}
	const longest = 1e4 // Of a column of the factor, so that an eigenvalue is at least 1e-8 of the diagonal.
	factor, _ := n.columns()
	isRegular = isRegular && Nullity(&n) == 0 && !slices.ContainsFunc(factor, func(column []float64) bool { return floats.Norm(column, math.Inf(1)) > longest })
	step = times(&n, slices.Clone(gradient))
	return floats.ScaleTo(step, -1, step), isRegular, nil
}
