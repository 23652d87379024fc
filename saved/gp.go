package saved

import "errors"

// GP is a fitted model of type gp.
type GP struct{}

func (*GP) predict(*rows) ([]Column, error) { return nil, errors.ErrUnsupported }
