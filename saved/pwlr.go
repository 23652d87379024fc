package saved

import "errors"

// PWLR is a fitted model of type pwlr.
type PWLR struct{}

func (*PWLR) predict(*rows) ([]Column, error) { return nil, errors.ErrUnsupported }
