package store

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

const sqliteReaders = 4

// A sqliteFile is a store that this process has open. POSIX locks belong to the
// process, which has two effects: closing any descriptor of the file drops them
// all, and readers that overlap hold one lock without a break, which would keep
// another process from ever committing.
type sqliteFile struct {
	info    os.FileInfo
	journal string
	// queue is held by the next reader, while it waits for a slot in readers.
	queue, readers *semaphore.Weighted
	users          int
}

var openFiles struct {
	sync.Mutex
	list []*sqliteFile
}

// findOpenFile and addOpenFile need the lock of openFiles.
func findOpenFile(path string) *sqliteFile {
	info, err := os.Stat(path)
	for _, f := range openFiles.list {
		if err == nil && os.SameFile(info, f.info) {
			return f
		}
	}
	return nil
}

func addOpenFile(path string) (*sqliteFile, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	f := &sqliteFile{journal: path + "-journal", queue: semaphore.NewWeighted(1), readers: semaphore.NewWeighted(sqliteReaders)}
	if f.info, err = os.Stat(path); err == nil {
		openFiles.list = append(openFiles.list, f)
	}
	return f, err
}

func (f *sqliteFile) release() {
	if f == nil {
		return
	}
	openFiles.Lock()
	defer openFiles.Unlock()
	f.users--
	if f.users == 0 {
		openFiles.list = slices.DeleteFunc(openFiles.list, func(other *sqliteFile) bool { return other == f })
	}
}

// admit waits for a reader's turn. While a write is under way, which its journal
// shows, readers go one at a time, so that the commit finds a gap.
func (f *sqliteFile) admit(ctx context.Context) (leave func(), err error) {
	if err := f.queue.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer f.queue.Release(1)
	slots := int64(1)
	if _, err := os.Stat(f.journal); err == nil {
		slots = sqliteReaders
	}
	return func() { f.readers.Release(slots) }, f.readers.Acquire(ctx, slots)
}
