package store

import (
	"context"
	"errors"

	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// EngineSamples returns what the workers of a point's engine said of themselves, or nil.
func (r *Reader) EngineSamples(ctx context.Context, runID, pointID int64) ([]ingest.WorkerSamples, error) {
	workers, err := pointFile[[]ingest.WorkerSamples](ctx, r, runID, pointID, runfolder.EngineSamplesFile)
	if errors.Is(err, ErrNotKept) {
		return nil, nil
	}
	return workers, err
}

// Profile returns one of a point's profiles, which is gzipped.
func (r *Reader) Profile(ctx context.Context, p Entry, name string) ([]byte, error) {
	return r.file(ctx, p.Run.ID, rowID(p.Run.ID, runfolder.ProfileName(p.Job, p.Folder, name)))
}
