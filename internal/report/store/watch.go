package store

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/infersweep/infersweep/internal/runfolder"
)

// Watch ingests the run folders in runsDir as they appear and change, until ctx
// ends. It looks by polling, which network file systems allow, and at a run that
// has ended only when its events change. Each new fault goes to log once.
func (s *Store) Watch(ctx context.Context, runsDir string, every time.Duration, log *slog.Logger) {
	ended, faults := map[string]string{}, map[string]string{}
	report := func(dir string, err error) {
		if err == nil {
			delete(faults, dir)
		} else if ctx.Err() == nil && faults[dir] != err.Error() {
			faults[dir] = err.Error()
			log.Warn("skipped", "folder", dir, "error", err)
		}
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
		}
		dirs, err := runfolder.List(runsDir)
		report(runsDir, err)
		for _, dir := range dirs {
			events := "none"
			if info, err := os.Stat(runfolder.EventsPath(dir)); err == nil {
				events = fmt.Sprint(info.Size(), info.ModTime())
			}
			if ended[dir] == events {
				continue
			}
			in, err := s.Ingest(ctx, dir, "")
			report(dir, err)
			if err == nil && in.State.Final() {
				ended[dir] = events
			}
		}
	}
}
