package kernel

import "github.com/gradfit/gradfit/internal/covariance"

// These have moved to internal/covariance, and stay until their callers have followed.
type (
	Slot     = covariance.Slot
	Spec     = covariance.Spec
	Argument = covariance.Argument
)

// Likewise.
const (
	Variance    = covariance.Variance
	Lengthscale = covariance.Lengthscale
	Alpha       = covariance.Alpha
	Period      = covariance.Period
)

// Likewise.
var (
	Slots, Fill, Check, Describe, At = covariance.Slots, covariance.Fill, covariance.Check, covariance.Describe, covariance.At
	Arguments, New                   = covariance.Arguments, covariance.New
)
