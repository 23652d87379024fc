// Package parallel shares the cores among all the loops in the process.
//
// A caller of Run always works on its own tasks, and offers them to whichever
// helper goroutines are idle. So nested and side-by-side loops neither wait for
// each other nor start more helpers than there are spare cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Workers returns how many tasks can run at once.
func Workers() int { return runtime.GOMAXPROCS(0) }

// Run calls work for each task below tasks, and returns when all are done.
// Tasks are claimed in order. Calls that overlap in time have different values
// of worker, each below workers. A panic in work is raised again on the caller.
//
// Run allocates nothing, but work escapes: keep the closure between calls.
func Run(workers, tasks int, work func(worker, task int)) {
	if workers <= 1 || tasks <= 1 {
		for task := range tasks {
			work(0, task)
		}
		return
	}
	j := jobs.Get().(*job)
	j.work, j.tasks = work, int64(tasks)
	j.claimed.Store(0)
	j.joined.Store(0)
	offered := offer(j, min(workers, tasks)-1)
	defer j.finish(offered)
	j.drain(0)
}

// A job is one call of Run.
type job struct {
	work    func(worker, task int)
	tasks   int64
	claimed atomic.Int64 // Tasks handed out.
	joined  atomic.Int32 // Helpers that took up the offer.
	pending atomic.Int32 // The count of done, in a form that can be polled.
	done    sync.WaitGroup
	failure atomic.Pointer[any] // A helper's panic.
}

var jobs = sync.Pool{New: func() any { return new(job) }}

func (j *job) drain(worker int) {
	for task := j.claimed.Add(1); task <= j.tasks; task = j.claimed.Add(1) {
		j.work(worker, int(task-1))
	}
}

// help drains j on a helper's goroutine.
func (j *job) help() {
	defer func() {
		if r := recover(); r != nil {
			failure := r // Only a panic pays for the heap copy.
			j.failure.Store(&failure)
			j.claimed.Store(j.tasks)
		}
	}()
	j.drain(int(j.joined.Add(1)))
}

func (j *job) enter() {
	j.done.Add(1)
	j.pending.Add(1)
}

func (j *job) leave() {
	j.done.Done()
	j.pending.Add(-1)
}

// finish withdraws the offers that no helper took up and waits for the others.
func (j *job) finish(offered []helper) {
	j.claimed.Store(j.tasks) // The caller may be panicking.
	for i := range offered {
		if h := &offered[i]; h.job.Load() == j && h.job.CompareAndSwap(j, idle) {
			j.leave()
		}
	}
	if !spin(func() bool { return j.pending.Load() == 0 }) {
		sleepers.Add(1)
		j.done.Wait()
		sleepers.Add(-1)
	}
	failure := j.failure.Swap(nil)
	j.work = nil
	jobs.Put(j)
	if failure != nil {
		panic(*failure)
	}
}
