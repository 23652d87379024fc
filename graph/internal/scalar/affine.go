package scalar

// A Term is Coefficient × Variable, or the coefficient alone if Variable is negative. The variable is the
// register of a varying leaf. The coefficient is that of a fixed leaf or, if negative, stands for Literal.
type Term struct {
	Coefficient, Variable int
	Literal               [1]float64
	Chain                 bool // zero times anything is zero
}

// Affine writes each output as a sum of terms, which gives the same bits if they are added in order. It returns nil if the program is not spelled that way.
func (p *Program) Affine() [][]Term {
	sums := make([][]Term, len(p.Outputs))
	for i, r := range p.Outputs {
		if !p.collect(&sums[i], r) {
			return nil
		}
	}
	return sums
}

func (p *Program) collect(terms *[]Term, r int) bool {
	switch known, in := p.registers[r], p.registers[r].made; {
	case in == nil && known.varies:
		*terms = append(*terms, Term{Coefficient: -1, Literal: [1]float64{1}, Variable: r})
		return true
	case in == nil:
		*terms = append(*terms, p.term(r, -1, false))
		return true
	case in.op == add:
		first, second := in.a, in.b
		if p.isSum(second) {
			first, second = second, first
		}
		return !p.isSum(second) && p.collect(terms, first) && p.collect(terms, second)
	case in.op == mul || in.op == chain:
		return p.collectProduct(terms, in.a, in.b, in.op == chain)
	case in.op == addMul || in.op == addChain:
		return p.collect(terms, in.a) && p.collectProduct(terms, in.b, in.c, in.op == addChain)
	}
	return false
}

func (p *Program) isSum(r int) bool {
	in := p.registers[r].made
	return in != nil && (in.op == add || in.op == addMul || in.op == addChain)
}

func (p *Program) collectProduct(terms *[]Term, a, b int, chained bool) bool {
	if p.registers[a].varies {
		a, b = b, a
	}
	*terms = append(*terms, p.term(a, b, chained))
	return p.registers[a].made == nil && p.registers[b].made == nil && !p.registers[a].varies && p.registers[b].varies
}

func (p *Program) term(coefficient, variable int, chained bool) Term {
	if known := p.registers[coefficient]; known.literal {
		return Term{-1, variable, [1]float64{known.value}, chained}
	}
	return Term{Coefficient: coefficient, Variable: variable, Chain: chained}
}
