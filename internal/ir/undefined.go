package ir

import "errors"

// ErrUndefined is matched by the error of an op that has no value at this point, but may have at others.
var ErrUndefined = errors.New("undefined at this point")

// Undefined is such an error, in words of its own.
type Undefined string

func (u Undefined) Error() string { return string(u) }

// Is makes errors.Is match [ErrUndefined].
func (Undefined) Is(target error) bool { return target == ErrUndefined }
