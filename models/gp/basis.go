package gp

import (
	"fmt"

	"github.com/gradfit/gradfit/graph"
	"github.com/gradfit/gradfit/internal/vec"
)

// A Basis is the functions whose weighted sum is the trend: a [Polynomial] or [Functions].
type Basis interface {
	// columns gives each function's column. A polynomial takes the measured columns about the centre, to keep its digits.
	columns(x graph.Expr, measured []int, centre []float64) []graph.Expr
}

// Polynomial is a basis of the powers of each column, up to this degree.
type Polynomial int

// The polynomial bases, with their functions in the order of the coefficients.
const (
	None      Polynomial = iota - 1 // No function: the mean is zero.
	Constant                        // 1
	Linear                          // 1, x₁ … xₙ
	Quadratic                       // 1, x₁ … xₙ, x₁² … xₙ²
)

func (p Polynomial) columns(x graph.Expr, measured []int, centre []float64) []graph.Expr {
	if p < None || p > Quadratic {
		return []graph.Expr{graph.Invalid(fmt.Errorf("there is no polynomial of degree %d; use Functions", p))}
	}
	powers := []graph.Expr{graph.Broadcast(graph.Const(1), x.Col(0))}
	if len(measured) > 0 {
		centred := x.SelectCols(measured...).Sub(graph.Vector(vec.Take(centre, measured)))
		powers = append(powers, centred, graph.Square(centred))
	}
	return powers[:min(int(p)+1, len(powers))]
}

// uncentre turns the coefficients of columns about the centre into those of x's own powers.
func (p Polynomial) uncentre(coefficients, centre []float64) {
	for j, c := range centre {
		if p >= Linear {
			coefficients[0] -= c * coefficients[1+j]
		}
		if square := 1 + len(centre) + j; p >= Quadratic {
			coefficients[0] += c * c * coefficients[square]
			coefficients[1+j] -= 2 * c * coefficients[square]
		}
	}
}

// Functions is a basis of the caller's own. It is given a matrix with a point in each row, and
// returns a column for each function, as graph.Columns builds them.
type Functions func(x graph.Expr) graph.Expr

func (f Functions) columns(x graph.Expr, _ []int, _ []float64) []graph.Expr {
	return []graph.Expr{f(x)}
}

// CollinearError refuses a basis whose coefficients the rows cannot tell apart.
type CollinearError struct {
	Function int // Counting from 0, the first that the earlier ones make up.
}

func (e *CollinearError) Error() string {
	return fmt.Sprintf("gp: the basis is collinear: on these rows, function %d is a combination of those before it", e.Function+1)
}
