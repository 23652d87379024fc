package loss

import "github.com/gradfit/gradfit/graph"

// Kernel gives the similarity of every row of a to every row of b. The kernels of
// models/kernel are Kernels.
type Kernel interface {
	Matrix(a, b graph.Expr) graph.Expr
}

// MMD is the unbiased estimate of the squared maximum mean discrepancy between the
// samples x and y, which have a point in each row and two rows or more each. It
// leaves out each point's similarity to itself, so it can be negative. No kernel
// matrix is stored, for the value or for the gradient.
func MMD(k Kernel, x, y graph.Expr) graph.Expr {
	within := func(sample graph.Expr) graph.Expr {
		pairs, rows := k.Matrix(sample, sample), sample.RowCount()
		return graph.Sum(pairs).Sub(graph.Trace(pairs)).Div(rows.Mul(rows.Plus(-1)))
	}
	return within(x).Add(within(y)).Sub(graph.Mean(k.Matrix(x, y)).Times(2))
}

// BiasedMMD is the squared distance between the two samples' mean embeddings. It
// is zero when they are equal and never negative, which suits fitting one to the other.
func BiasedMMD(k Kernel, x, y graph.Expr) graph.Expr {
	mean := func(a, b graph.Expr) graph.Expr { return graph.Mean(k.Matrix(a, b)) }
	return mean(x, x).Add(mean(y, y)).Sub(mean(x, y).Times(2))
}

// PairedMMD estimates MMD² from samples of one size n, without the pairs (xᵢ, yᵢ).
// The variance is n times that of the estimate.
func PairedMMD(k Kernel, x, y graph.Expr) (estimate, variance graph.Expr) {
	xx, yy, xy := k.Matrix(x, x), k.Matrix(y, y), k.Matrix(x, y)
	n := x.RowCount()
	rows := graph.RowSums(xx).Add(graph.RowSums(yy)).Sub(graph.RowSums(xy)).Sub(graph.ColSums(xy))
	diagonal := graph.Trace(xx).Add(graph.Trace(yy)).Sub(graph.Trace(xy).Times(2))
	estimate = graph.Sum(rows).Sub(diagonal).Div(n.Mul(n.Plus(-1)))
	spread := rows.Sub(graph.Mean(rows)).Div(n)
	return estimate, graph.Mean(graph.Square(spread)).Times(4)
}

// MMDPower is the power criterion of Liu et al. (2020): [PairedMMD] over its
// standard deviation. The kernel that maximises it gives the most powerful test.
func MMDPower(k Kernel, x, y graph.Expr) graph.Expr {
	const varianceFloor = 1e-8 // The paper's value.
	estimate, variance := PairedMMD(k, x, y)
	return estimate.Div(graph.Sqrt(variance.Plus(varianceFloor)))
}
