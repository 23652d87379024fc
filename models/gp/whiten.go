package gp

import "github.com/gradfit/gradfit/graph"

// whitenedGram returns aᵀ·a, where a = rows·l⁻ᵀ and l is a [graph.Cholesky] factor, whose gradient
// counts only below the diagonal. It takes the rows a band at a time, so a lazy matrix of them is
// never stored. Whitening rowsᵀ·rows instead would square l's condition number.
func whitenedGram(l, rows graph.Expr) graph.Expr {
	inverse := func(l graph.Expr) graph.Expr {
		return graph.SolveLower(l, graph.Diag(graph.Broadcast(graph.Const(1), graph.Diagonal(l))))
	}
	whiten := func(l, rows graph.Expr) graph.Expr { return rows.MatMul(inverse(l).T()) }
	a := whiten(l, rows)
	return graph.WithGradient(a.T().MatMul(a), []graph.Expr{l, rows}, func(in []graph.Expr, gram, g graph.Expr) []graph.Expr {
		byWhitened := g.Add(g.T()).MatMul(inverse(in[0]))
		return []graph.Expr{byWhitened.T().MatMul(gram).Neg(), whiten(in[0], in[1]).MatMul(byWhitened)}
	})
}
