package graph

import (
	"fmt"

	"github.com/gradfit/gradfit/internal/ir"
	"github.com/gradfit/gradfit/internal/polyline"
)

// Interpolate returns the height at each x of the straight lines that join the points
// (knots[j], heights[j]). The knots must rise. The end segments go on beyond them, and
// a knot belongs to the segment on its right. It has a gradient in all three arguments.
func Interpolate(x, knots, heights Expr) Expr {
	return applyOp(interpolate, nil, x.Flatten(), knots, heights).shapedLike(x)
}

// Slopes returns the slope of each of the segments that [Interpolate] draws.
func Slopes(knots, heights Expr) Expr { return applyOp(slopes, nil, knots, heights) }

var interpolate, slopes = &ir.Op{}, &ir.Op{}

func init() {
	*interpolate = ir.Op{
		Name: "interpolate", Split: 1,
		Shape: func(in []ir.Shape, _ []int) (ir.Shape, error) { return in[0], checkKnots(in[1], in[2]) },
		Kernel: stateless(func(out ir.Matrix, in []ir.Matrix) {
			locator := polyline.NewLocator(in[1].Data)
			for i, x := range in[0].Data {
				out.Data[i] = locator.At(x, in[2].Data)
			}
		}),
		Rule: rule(func(in []Expr, _, g Expr) []Expr {
			x, knots := in[0], in[1]
			j := Constant(applyOp(segmentOf, nil, x, knots))
			share := x.Sub(knots.Gather(j)).Div(differences(knots).Gather(j))
			toKnots := func(v Expr) Expr {
				right := chain(v, share)
				return Scatter(v.Sub(right), j, knots).Add(Scatter(right, j.Plus(1), knots))
			}
			along := chain(g, Slopes(knots, in[2]).Gather(j))
			return []Expr{along, toKnots(along).Neg(), toKnots(g)}
		}),
	}
	*slopes = ir.Op{
		Name: "slopes",
		Shape: func(in []ir.Shape, _ []int) (ir.Shape, error) {
			return ir.ShapeOf(in[0].Rows - 1), checkKnots(in[0], in[1])
		},
		Kernel: stateless(func(out ir.Matrix, in []ir.Matrix) {
			knots, heights := in[0].Data, in[1].Data
			for j := range out.Data {
				out.Data[j] = (heights[j+1] - heights[j]) / (knots[j+1] - knots[j])
			}
		}),
		Rule: rule(func(in []Expr, out, g Expr) []Expr {
			toKnots := func(v Expr) Expr { return Concat(Const(0), v).Sub(Concat(v, Const(0))) }
			perRise := g.Div(differences(in[0]))
			return []Expr{toKnots(chain(perRise, out)).Neg(), toKnots(perRise)}
		}),
	}
}

var segmentOf = &ir.Op{
	Name: "segment", Split: 1, Shape: sameShape,
	Kernel: stateless(func(out ir.Matrix, in []ir.Matrix) {
		locator := polyline.NewLocator(in[1].Data)
		for i, x := range in[0].Data {
			out.Data[i] = float64(locator.Segment(x))
		}
	}),
}

func differences(v Expr) Expr { return v.Slice(1, End).Sub(v.Slice(0, -1)) }

func checkKnots(knots, heights ir.Shape) error {
	if knots.Rank != 1 || knots.Rows < 2 {
		return fmt.Errorf("the knots have shape %v; they must be a vector of two or more", knots)
	}
	if knots != heights {
		return ir.Mismatch(knots, heights)
	}
	return nil
}
