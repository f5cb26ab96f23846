package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A ProtectedError refuses a push, since the stored run is no longer unofficial.
type ProtectedError struct {
	ID       int64
	Standing runfolder.Standing
}

func (e *ProtectedError) Error() string {
	return fmt.Sprintf("run %d is %s in this store, and a push cannot replace it", e.ID, e.Standing)
}

// ErrBadPush wraps the fault of a push that holds no sound run folder.
var ErrBadPush = errors.New("the push holds no sound run")

// Push stores the run folder that [ingest.Folder.Pack] wrote. The run arrives
// unofficial, whatever its folder says, and replaces only an unofficial run.
func (s *Store) Push(ctx context.Context, packed io.Reader) (Ingest, error) {
	dir, err := os.MkdirTemp("", "infersweep-push-")
	if err != nil {
		return Ingest{}, err
	}
	defer os.RemoveAll(dir)
	folder := ingest.Folder{Dir: dir, Name: "push"}
	var run *ingest.Run
	if err = ingest.Unpack(ctx, packed, dir); err == nil {
		run, err = folder.Read()
	}
	if err != nil {
		return Ingest{}, fmt.Errorf("%w: %s", ErrBadPush, folder.Refuse(ingest.BadFile, err).Reason)
	}
	in, err := s.put(ctx, put{in: run, from: origin{Source: folder.Name}, pushed: true})
	if errors.As(err, new(refusal)) {
		err = fmt.Errorf("%w: %w", ErrBadPush, err)
	}
	return in, err
}
