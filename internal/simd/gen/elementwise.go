package main

import (
	"strings"

	"github.com/mmcloughlin/avo/reg"
)

// A bundle says how many vectors go through a formula together. More are
// quicker, until the registers run out.
type bundle struct{ narrow, wide int }

var (
	light  = bundle{4, 4}
	medium = bundle{2, 4}
	heavy  = bundle{1, 2}
)

var elementwiseRoutines = []routine{
	binary("add", light, add),
	binary("sub", light, sub),
	binary("mul", light, mul),
	binary("div", light, div),
	binary("minimum", medium, minimum),
	binary("maximum", medium, maximum),
	binary("less", light, indicator(less)),
	binary("lessEqual", light, indicator(lessEqual)),
	binary("equal", light, indicator(equal)),
	binary("chain", bundle{3, 4}, mostlyPlainChain),
	binary("pow", heavy, pow),
	ternary("lowerPow", heavy, lowerPow),
	ternary("mulAdd", light, func(a, b, c vec) vec { return a.mul(b).add(c) }),
	ternary("choose", medium, func(cond, a, b vec) vec { return choose(nonZero(cond), a, b) }),
	unary("neg", light, neg),
	unary("abs", light, abs),
	unary("sign", medium, sign),
	unary("sqrt", light, sqrt),
	unary("exp", bundle{3, 4}, exp),
	unary("log", bundle{2, 3}, logarithm),
	unary("log1p", bundle{2, 3}, log1p),
	unary("tanh", medium, tanh),
	unary("sigmoid", medium, sigmoid),
	unary("softplus", medium, softplus),
	unary("decay", bundle{3, 4}, decay),
	binary("sigmoidGiven", medium, sigmoidGiven),
	binary("softplusGiven", medium, softplusGiven),
	unary("floor", light, floor),
	unary("ceil", light, ceil),
	unary("round", light, round),
	unary("expm1", medium, expm1),
	unary("log2", bundle{2, 3}, log2),
	unary("log10", heavy, log10),
	unary("sinh", medium, sinh),
	unary("cosh", medium, cosh),
	unary("asin", bundle{1, 3}, asin),
	unary("acos", bundle{1, 3}, acos),
	unary("atan", bundle{1, 3}, atan),
	unary("erf", bundle{1, 4}, erf),
	unary("erfc", bundle{2, 4}, erfc),
	unary("normalCDF", bundle{2, 4}, normalCDF),
	unary("normalLogCDF", bundle{1, 3}, normalLogCDF),
	unary("inverseMills", bundle{2, 4}, inverseMills),
	unary("scaledTail", bundle{3, 6}, scaledTail),
	unary("bell", bundle{2, 4}, bell),
	ternary("normalLogCDFGiven", bundle{1, 3}, normalLogCDFGiven),
	ternary("inverseMillsGiven", medium, inverseMillsGiven),
	unary("gamma", heavy, gamma),
	unary("lgamma", bundle{1, 3}, lgamma),
	unary("digamma", bundle{1, 3}, digamma),
	unary("trigamma", bundle{1, 3}, trigamma),
	binary("atan2", heavy, atan2),
	trigonometric("sin", 0),
	trigonometric("cos", 1),
	{Name: "fill", Params: "dst []float64, v float64", body: fill},
	reduction("sum", "x", func(sum vec, v []vec) { sum.add(v[0]) }),
	reduction("dot", "a, b", func(sum vec, v []vec) { sum.addProduct(v[0], v[1]) }),
}

// minimum merges both orders of the operands, which keeps a NaN and prefers -0.
func minimum(a, b vec) vec { return or(atMost(a, b), atMost(b, a)) }

func maximum(a, b vec) vec { return neg(minimum(neg(a), neg(b))) }

func nonZero(x vec) mask { return compare(x, notEqual, zeros(1)) }

func isNaN(x vec) mask { return compare(x, notEqual, x) }

func isNegative(x vec) mask { return compare(x, less, zeros(1)) }

func chain(a, b vec) vec {
	product := keep(nonZero(a), mul(a, b))
	return keep(nonZero(b), product)
}

// mostlyPlainChain is chain, but guards the products only if one is NaN.
func mostlyPlainChain(a, b vec) vec {
	products := zeros(len(a)).addProduct(a, b)
	ifAny(isNaN(fold(products)), func() {
		for i := range a {
			products[i : i+1].set(chain(a[i:i+1], b[i:i+1]))
		}
	})
	return products
}

func sign(x vec) vec { return choose(compare(x, different, zeros(1)), or(signOf(x), constant(1)), x) }

func indicator(p predicate) func(a, b vec) vec {
	return func(a, b vec) vec { return keep(compare(a, p, b), constant(1)) }
}

func unary(name string, b bundle, f func(x vec) vec) routine {
	return elementwise(name, "x", b, func(v []vec) vec { return f(v[0]) })
}

func binary(name string, b bundle, f func(a, b vec) vec) routine {
	return elementwise(name, "a, b", b, func(v []vec) vec { return f(v[0], v[1]) })
}

func ternary(name string, b bundle, f func(a, b, c vec) vec) routine {
	return elementwise(name, "a, b, c", b, func(v []vec) vec { return f(v[0], v[1], v[2]) })
}

// elementwise is the routine that sets dst to f of the operands. f may overwrite them.
func elementwise(name, operands string, b bundle, f func([]vec) vec) routine {
	names := strings.Split(operands, ", ")
	return routine{Name: name, Params: "dst, " + operands + " []float64", Operands: names, body: func() {
		count := byWidth(b.narrow, b.wide)
		dst, length := load("dst.base"), load("dst.len")
		var sources []source
		for _, name := range names {
			sources = append(sources, newSource(name, length, count))
		}
		sweep(length, count, func(s span) {
			var values []vec
			for _, source := range sources {
				index := integer(s.index)
				alu.and(source.indexMask, index)
				values = append(values, s.load(indexed(source.base, index)))
			}
			s.store(s.in(dst), f(values))
		})
	}}
}

// A source lets one loop serve vectors and scalars: a scalar is spread over a
// buffer on the stack, and its index is masked to zero.
type source struct{ base, indexMask reg.Register }

func newSource(name string, length reg.Register, count int) source {
	s := source{load(name + ".base"), integer(imm(-1))}
	alu.compare(length, argument(name+".len"))
	unless(ifEqual, func() {
		value := broadcast(at(s.base))
		alu.address(ctx.AllocLocal(count*lanes()*wordSize+cacheLine).Offset(cacheLine), s.base)
		alu.and(imm(-cacheLine), s.base)
		span{count: count}.store(at(s.base), value)
		alu.move(imm(0), s.indexMask)
	})
	return s
}

// trigonometric is the routine for sin(x + quarters·π/2). It copies the
// arguments that are too large for it, and reports whether there were any.
func trigonometric(name string, quarters uint64) routine {
	r := unary(name, bundle{2, 3}, func(x vec) vec {
		y := sine(x, quarters)
		huge := compare(constant(largestAngle), less, abs(x))
		ifAny(huge, func() {
			y.set(choose(huge, x, y))
			alu.storeBool(true, result())
		})
		return y
	})
	loop := r.body
	r.Result, r.body = "bool", func() {
		alu.storeBool(false, result())
		loop()
	}
	return r
}

func fill() {
	dst, v := load("dst.base"), broadcast(argument("v"))
	sweep(argument("dst.len"), 4, func(s span) { s.store(s.in(dst), v) })
}

// reduction is the routine that returns what accumulate gathers from operands of one length.
func reduction(name, operands string, accumulate func(sum vec, v []vec)) routine {
	names := strings.Split(operands, ", ")
	return routine{Name: name, Params: operands + " []float64", Result: "float64", body: func() {
		var bases []reg.Register
		for _, name := range names {
			bases = append(bases, load(name+".base"))
		}
		sums := zeros(4)
		sweep(argument(names[0]+".len"), len(sums), func(s span) {
			var values []vec
			for _, base := range bases {
				values = append(values, s.load(s.in(base)))
			}
			accumulate(sums[:s.count], values)
		})
		storeFirstLane(result(), totals(fold(sums)))
	}}
}
