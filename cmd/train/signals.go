package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// untilSignalled ends at the first signal, which asks for the results so far. A later one ends the
// process at once. One that follows within a second is an echo, as timeout and closing terminals send.
func untilSignalled() context.Context {
	const echo = time.Second
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if s != syscall.SIGHUP || !signal.Ignored(s) { // Under nohup the run goes on.
			signal.Notify(signals, s)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		time.Sleep(echo)
		signal.Reset(os.Interrupt, syscall.SIGTERM)
	}()
	return ctx
}

// surviveClosedPipes keeps a run alive to write its results when whatever read its output has gone.
func surviveClosedPipes() { signal.Ignore(syscall.SIGPIPE) }
