package saved

import "errors"

// Custom is a fitted model of type custom.
type Custom struct{}

func (*Custom) predict(*rows) ([]Column, error) { return nil, errors.ErrUnsupported }
