package job

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	terminal "golang.org/x/term"

	"github.com/gradfit/gradfit/cmd/train/internal/report"
	"github.com/gradfit/gradfit/internal/stage"
	"github.com/gradfit/gradfit/internal/suggest"
	"github.com/gradfit/gradfit/optim"
)

// progress holds the latest news of a run. Showing it is left to a timer, so that a step pays almost nothing.
type progress struct {
	mutex       sync.Mutex
	done, total int // Groups, or else the steps of all starts and stages. A total of 0 is unknown.
	latest      optim.Progress
	isGrouped   bool
	stages      stage.Watch
}

func (p *progress) step(news optim.Progress) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.latest = news; news.Screened == 0 {
		p.done++
	}
}

func (p *progress) groupDone() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.done++
}

func (p *progress) read() (done int, text string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch s := p.stages.Current(); {
	case p.isGrouped:
		return p.done, fmt.Sprintf("%d of %s", p.done, suggest.Count(p.total, "group"))
	case s != nil && s.Tasks == 0:
		return p.latest.Iteration, fmt.Sprintf("%s: %d so far", s.Name, s.Done())
	case s != nil:
		return p.latest.Iteration, fmt.Sprintf("%d of %d %s", s.Done(), s.Tasks, s.Name)
	case p.latest.Screened > 0:
		if text = fmt.Sprintf("searching, %d starts tried", p.latest.Screened); p.latest.Evaluations > 0 {
			text += " in " + suggest.Count(p.latest.Evaluations, "evaluation")
		}
		return 0, text + ", loss " + report.Number(p.latest.Loss)
	case p.done == 0:
		return 0, "working"
	}
	return p.latest.Iteration, fmt.Sprintf("%s, loss %s", suggest.Count(p.done, "step"), report.Number(p.latest.Loss))
}

// show draws a bar on a terminal, and otherwise prints a line now and then, until stop is called.
func (p *progress) show(w io.Writer) (stop func()) {
	if file, ok := w.(*os.File); !ok || !terminal.IsTerminal(int(file.Fd())) {
		start := time.Now()
		return repeat(time.Second, func() time.Duration {
			_, text := p.read()
			fmt.Fprintf(w, "%v: %s\n", time.Since(start).Round(time.Second), text)
			return min(max(time.Second, time.Since(start)/4), time.Minute) // Keeps the log of a long run short.
		})
	}
	const frame, unknown = 100 * time.Millisecond, -1
	total := p.total
	if total == 0 {
		total = unknown
	}
	bar := progressbar.NewOptions(total, progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(30),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionShowDescriptionAtLineEnd())
	stopDrawing := repeat(frame, func() time.Duration {
		done, text := p.read()
		bar.Describe(text)
		_ = bar.Set(min(done, max(p.total-1, 1))) // Never full, which would end it while a model has more fits to run.
		return frame
	})
	return func() {
		stopDrawing()
		_ = bar.Clear()
	}
}

// repeat calls work after a wait, and again after each wait that it returns, until stop is called.
func repeat(wait time.Duration, work func() time.Duration) (stop func()) {
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-stopping:
				return
			case <-time.After(wait):
				wait = work()
			}
		}
	})
	return func() {
		close(stopping)
		running.Wait()
	}
}
