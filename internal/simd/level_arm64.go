//go:build !purego

package simd

// Every arm64 processor that Go runs on has NEON.
var levels = []Level{Plain, NEON}
