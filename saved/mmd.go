package saved

import "errors"

// MMD is a fitted model of type mmd.
type MMD struct{}

func (*MMD) predict(*rows) ([]Column, error) { return nil, errors.ErrUnsupported }
