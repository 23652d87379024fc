package parallel

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func withCores(t *testing.T, cores int) {
	before := runtime.GOMAXPROCS(cores)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

// checkRun runs a loop, with depth more nested in it, and checks Run's promises.
func checkRun(t *testing.T, workers, tasks, depth int) {
	runs, inUse := make([]int, tasks), make([]atomic.Bool, workers)
	Run(workers, tasks, func(worker, task int) {
		if inUse[worker].Swap(true) {
			t.Errorf("worker %d runs twice at once", worker)
		}
		runs[task]++
		if depth > 0 {
			checkRun(t, workers, tasks, depth-1)
		}
		inUse[worker].Store(false)
	})
	for task, count := range runs {
		if count != 1 {
			t.Errorf("task %d of %d ran %d times", task, tasks, count)
		}
	}
}

func TestNestedAndSideBySideLoopsRunEachTaskOnce(t *testing.T) {
	for _, cores := range []int{1, 2, 7} {
		withCores(t, cores)
		var callers sync.WaitGroup
		for workers := 1; workers < 10; workers += 2 {
			callers.Go(func() {
				for round := range 200 {
					checkRun(t, workers, round%12, round%3)
				}
			})
		}
		callers.Wait()
	}
}

// meet runs two tasks that wait for each other, so a helper must take one.
func meet(then func(worker int)) {
	var both sync.WaitGroup
	both.Add(2)
	Run(2, 2, func(worker, _ int) {
		both.Done()
		both.Wait()
		then(worker)
	})
}

func TestPanicReachesTheCallerAfterAllWorkStops(t *testing.T) {
	withCores(t, 2)
	for culprit := range 2 {
		var finished atomic.Bool
		func() {
			defer func() {
				if r := recover(); r != culprit || !finished.Load() {
					t.Errorf("worker %d: recovered %v; the other had finished: %v", culprit, r, finished.Load())
				}
			}()
			meet(func(worker int) {
				if worker == culprit {
					panic(culprit)
				}
				time.Sleep(time.Millisecond)
				finished.Store(true)
			})
		}()
	}
	checkRun(t, 2, 10, 0)
}

func TestHelpersAreBoundedAndExit(t *testing.T) {
	seated := func() (count int) {
		for i := range helpers {
			if helpers[i].job.Load() != nil {
				count++
			}
		}
		return count
	}
	settle := func() {
		for start := time.Now(); seated() > 0 || runtime.NumGoroutine() > 2; time.Sleep(time.Millisecond) {
			if time.Since(start) > 10*time.Second {
				t.Fatalf("%d helpers and %d goroutines are left", seated(), runtime.NumGoroutine())
			}
		}
	}
	withCores(t, 3)
	settle()
	Run(50, 50, func(_, _ int) {
		if count := seated(); count > 2 {
			t.Errorf("%d helpers on 3 cores", count)
		}
	})
	settle()
}

func TestRunDoesNotAllocate(t *testing.T) {
	withCores(t, 2)
	const calls = 1000
	var before, after runtime.MemStats // testing.AllocsPerRun would leave only one core.
	runtime.ReadMemStats(&before)
	for range calls {
		Run(2, 4, func(_, _ int) {})
	}
	runtime.ReadMemStats(&after)
	if each := (after.Mallocs - before.Mallocs) / calls; each > 0 {
		t.Errorf("%d allocations in each call", each)
	}
}

func BenchmarkRun(b *testing.B) {
	for _, each := range []time.Duration{0, time.Microsecond, 10 * time.Microsecond} {
		b.Run(fmt.Sprint(each), func(b *testing.B) {
			work := func(_, _ int) {
				for start := time.Now(); time.Since(start) < each; {
					continue
				}
			}
			for b.Loop() {
				Run(Workers(), Workers(), work)
			}
		})
	}
}
