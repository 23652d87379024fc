// Package vec has the few helpers for numbers and slices that many packages need.
package vec

import (
	"math"
	"slices"
)

// Finite reports whether x is neither infinite nor NaN.
func Finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// Take returns the given elements, in that order. It keeps nil as nil.
func Take[T any](from []T, which []int) []T {
	if from == nil {
		return nil
	}
	taken := make([]T, len(which))
	for i, j := range which {
		taken[i] = from[j]
	}
	return taken
}

// Sequence is 0, 1, …, n-1.
func Sequence(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// IndexOrAdd gives the place of item in a list, after appending it if it was not there.
func IndexOrAdd[T comparable](list *[]T, item T) int {
	if i := slices.Index(*list, item); i >= 0 {
		return i
	}
	*list = append(*list, item)
	return len(*list) - 1
}

// Median sorts the values, and returns the middle one or the mean of the middle two.
func Median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
