package simd

// Execute runs code, which begins with a load, on tiles of the given length. A tile of length 1
// that is only read is a scalar. The accumulator is held in registers, a stretch at a time, so a
// run of arithmetic costs one call and no stores but those it asks for.
func Execute(code []AccStep, tiles [][]float64, sums []LaneSums, length int) {
	for _, in := range code {
		if in.Op == AccSum || in.Op == AccDot {
			_ = sums[in.Sum]
		}
		if in.Op.hasTile() {
			if n := len(tiles[in.Tile]); n != length && (n != 1 || in.Op == AccStore) {
				panic("simd: a tile is neither a scalar nor of the length given")
			}
		}
	}
	execute(code, tiles, sums, length)
}

// Take returns the sum, and clears it.
func (s *LaneSums) Take() float64 {
	total := sumPlain(s[:])
	clear(s[:])
	return total
}

func (op AccOp) hasTile() bool {
	const without = 1<<AccSum | 1<<AccSquare | 1<<AccNeg | 1<<AccSqrt | 1<<AccAbs
	return uint64(without)>>(op&63)&1 == 0
}

func executePlain(code []AccStep, tiles [][]float64, sums []LaneSums, length int) {
	var accumulator, products [256]float64
	for from := 0; from < length; from += len(accumulator) {
		a := accumulator[:min(len(accumulator), length-from)]
		for _, in := range code {
			var x []float64
			if in.Op.hasTile() {
				if x = tiles[in.Tile]; len(x) > 1 {
					x = x[from:][:len(a)]
				}
			}
			switch in.Op {
			case AccSum:
				sums[in.Sum][0] += sumPlain(a)
			case AccDot:
				chainPlain(products[:len(a)], a, x)
				sums[in.Sum][0] += sumPlain(products[:len(a)])
			default:
				in.Op.applyPlain(a, x)
			}
		}
	}
}

func (op AccOp) applyPlain(a, x []float64) {
	switch op {
	case AccLoad:
		if copy(a, x) < len(a) {
			fillPlain(a, x[0])
		}
	case AccStore:
		copy(x, a)
	case AccAdd:
		addPlain(a, a, x)
	case AccSub:
		subPlain(a, a, x)
	case AccMul:
		mulPlain(a, a, x)
	case AccChain:
		chainPlain(a, a, x)
	case AccDiv:
		divPlain(a, a, x)
	case AccSubFrom:
		subPlain(a, x, a)
	case AccDivInto:
		divPlain(a, x, a)
	case AccMin:
		minimumPlain(a, a, x)
	case AccMax:
		maximumPlain(a, a, x)
	case AccLess:
		lessPlain(a, a, x)
	case AccLessEqual:
		lessEqualPlain(a, a, x)
	case AccSquare:
		mulPlain(a, a, a)
	case AccNeg:
		negPlain(a, a)
	case AccAbs:
		absPlain(a, a)
	case AccSqrt:
		sqrtPlain(a, a)
	}
}
