package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// listen returns a context that SIGINT and SIGTERM cancel. A later SIGINT ends
// the process at once, unless it is so near the first that it is the same
// wish: a double tap, or one that a wrapper passed on.
func listen() (context.Context, func()) {
	const sameWish = time.Second
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// Ctrl-C also ends the tee that reads our output. Writes must then fail and
	// not kill us, for there are results to save and jobs to cancel.
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(sameWish, func() { signal.Reset(os.Interrupt) }) })
	return ctx, func() {
		forget()
		signal.Stop(pipes)
		stop()
	}
}

// readerLeft reports whether err says that nobody reads standard output any more.
func readerLeft(err error) bool {
	write, ok := errors.AsType[*fs.PathError](err)
	return ok && write.Path == "/dev/stdout" && errors.Is(write, syscall.EPIPE)
}
