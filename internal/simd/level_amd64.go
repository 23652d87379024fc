//go:build !purego

package simd

import "golang.org/x/sys/cpu"

var levels = supportedLevels()

func supportedLevels() []Level {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasFMA:
		return []Level{Plain}
	case !cpu.X86.HasAVX512F || !cpu.X86.HasAVX512DQ || !cpu.X86.HasAVX512VL:
		return []Level{Plain, AVX2}
	}
	return []Level{Plain, AVX2, AVX512}
}
