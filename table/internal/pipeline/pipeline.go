// Package pipeline parses the blocks of a file on all cores, while it reads on and joins the finished ones in order.
package pipeline

import "github.com/gradfit/gradfit/internal/parallel"

// Run has each block filled, parsed and joined, until the last one or the first error. Only calls of parse overlap
// others. A block that was joined is filled again, so that its memory serves many.
func Run[B any](fill func(*B) (last bool, err error), parse func(*B), join func(*B) error) error {
	type job struct {
		block  *B
		parsed chan struct{}
	}
	var pending []job
	defer func() {
		for _, j := range pending {
			<-j.parsed
		}
	}()
	for spare, last := new(B), false; !last; {
		j := job{spare, make(chan struct{})}
		var err error
		if last, err = fill(j.block); err != nil {
			return err
		}
		go func() {
			parse(j.block)
			close(j.parsed)
		}()
		for pending, spare = append(pending, j), new(B); len(pending) > 2*parallel.Workers() || last && len(pending) > 0; pending = pending[1:] {
			<-pending[0].parsed
			spare = pending[0].block
			if err := join(spare); err != nil {
				return err
			}
		}
	}
	return nil
}
