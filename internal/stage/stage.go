// Package stage tells whoever watches a context how far along a piece of work is that has no steps to report, such as a bootstrap.
package stage

import (
	"context"
	"sync/atomic"
)

// A Stage is a number of like tasks.
type Stage struct {
	Name  string // Of the tasks, in the plural.
	Tasks int    // Zero if their number is not known.
	done  atomic.Int64
	watch *Watch
}

// A Watch holds the outermost stage that is under way.
type Watch struct{ current atomic.Pointer[Stage] }

type key struct{}

// On gives a context whose stages w sees.
func (w *Watch) On(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, w) }

// Current is nil between stages.
func (w *Watch) Current() *Stage { return w.current.Load() }

// Begin starts a stage, which lasts until End.
func Begin(ctx context.Context, name string, tasks int) *Stage {
	s := &Stage{Name: name, Tasks: tasks}
	if w, ok := ctx.Value(key{}).(*Watch); ok && w.current.CompareAndSwap(nil, s) {
		s.watch = w
	}
	return s
}

// Advance counts a task as done. Tasks may run side by side.
func (s *Stage) Advance() { s.done.Add(1) }

// Done is the number of tasks done.
func (s *Stage) Done() int { return int(s.done.Load()) }

// End makes way for the next stage.
func (s *Stage) End() {
	if s.watch != nil {
		s.watch.current.Store(nil)
	}
}
