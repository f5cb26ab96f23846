package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// maxRunFiles is the most compressed bytes of logs, requests, power and samples
// that one run keeps.
const maxRunFiles = 256 << 20

// ErrNotKept is the answer to a query for an eval, a point or a file that the store lacks.
var ErrNotKept = errors.New("the store does not have that")

// Neither can fail without options.
var (
	compressor   = sync.OnceValue(func() *zstd.Encoder { e, _ := zstd.NewWriter(nil); return e })
	decompressor = sync.OnceValue(func() *zstd.Decoder { d, _ := zstd.NewReader(nil); return d })
)

type fileState struct {
	stamp string
	size  int64
}

func storedFiles(ctx context.Context, tx *sql.Tx, runID int64) (map[int64]fileState, error) {
	files := map[int64]fileState{}
	_, err := query(ctx, tx, func(rows *sql.Rows) (id int64, err error) {
		var f fileState
		err = rows.Scan(&id, &f.stamp, &f.size)
		files[id] = f
		return id, err
	}, "SELECT id, stamp, size FROM files WHERE run_id = $1", runID)
	return files, err
}

// A packedFile is compressed at its first use, which is best made before the
// store is locked.
type packedFile struct {
	stamp string
	data  func() ([]byte, error)
}

func pack(f ingest.File, stamp string) packedFile {
	return packedFile{stamp, sync.OnceValues(func() ([]byte, error) {
		data, err := f.Read()
		return compressor().EncodeAll(data, []byte{}), err
	})}
}

// runFiles returns the files of a run by id. The samples of an eval have its id,
// and in upstream's runs its digest as their stamp, since copies differ in time.
func runFiles(in *ingest.Run) map[int64]packedFile {
	files := map[int64]packedFile{}
	for _, f := range in.Files {
		files[rowID(in.ID, f.Name)] = pack(f, f.Stamp)
	}
	evals, _, _ := ingest.Deduplicate(in.Evals, nil, in.Attempt)
	for _, e := range evals {
		if e.HasSamples && in.Whole {
			files[rowID(in.ID, e.Version.Key)] = pack(e.Samples, e.Samples.Stamp)
		} else if e.HasSamples {
			files[rowID(in.ID, e.Version.Key)] = pack(e.Samples, e.Version.Digest)
		}
	}
	return files
}

// eachChanged reads the files that differ from the stored ones, as far as they
// fit, and returns a note for each that is left out.
func eachChanged(files map[int64]packedFile, stored map[int64]fileState, do func(id int64, stamp string, data []byte)) (notes []string) {
	var size int64
	for _, f := range stored {
		size += f.size
	}
	for _, id := range slices.Sorted(maps.Keys(files)) {
		if files[id].stamp == stored[id].stamp {
			continue
		}
		data, err := files[id].data()
		if err != nil {
			notes = append(notes, "left out: "+err.Error())
			continue
		}
		size += int64(len(data)) - stored[id].size
		if size > maxRunFiles {
			return append(notes, fmt.Sprintf("a run keeps at most %d MiB of logs, requests and samples; the rest is left out", maxRunFiles>>20))
		}
		do(id, files[id].stamp, data)
	}
	return notes
}

func (r *Reader) file(ctx context.Context, runID, id int64) ([]byte, error) {
	found, err := query(ctx, r.tx, scanValue[[]byte], "SELECT data FROM files WHERE run_id = $1 AND id = $2", runID, id)
	if len(found) == 0 {
		return nil, cmp.Or(err, ErrNotKept)
	}
	return decompressor().DecodeAll(found[0], nil)
}

func fileJSON[T any](ctx context.Context, r *Reader, runID, id int64) (v T, err error) {
	data, err := r.file(ctx, runID, id)
	if err == nil {
		err = json.Unmarshal(secret.HideKnownInJSON(data), &v)
	}
	return v, err
}

// Log returns the end of a job's log.
func (r *Reader) Log(ctx context.Context, runID int64, job, name string) ([]byte, error) {
	return r.file(ctx, runID, rowID(runID, runfolder.NameInJob(job, name)))
}

// Findings returns a run's [runfolder.ExperimentFile] or [runfolder.ExplanationFile], or nil.
func (r *Reader) Findings(ctx context.Context, runID int64, name string) (json.RawMessage, error) {
	data, err := r.file(ctx, runID, rowID(runID, name))
	if errors.Is(err, ErrNotKept) {
		return nil, nil
	}
	return data, err
}

// Requests returns the requests of a point.
func (r *Reader) Requests(ctx context.Context, runID, pointID int64) (ingest.Requests, error) {
	return pointFile[ingest.Requests](ctx, r, runID, pointID, runfolder.RequestsFile)
}

// Power returns the power samples of a point.
func (r *Reader) Power(ctx context.Context, runID, pointID int64) (ingest.Power, error) {
	return pointFile[ingest.Power](ctx, r, runID, pointID, runfolder.GPUSamplesFile)
}

func pointFile[T any](ctx context.Context, r *Reader, runID, pointID int64, name string) (v T, err error) {
	points, err := r.points(ctx, Run{ID: runID}, "AND id = $2", pointID)
	if len(points) == 0 {
		return v, cmp.Or(err, ErrNotKept)
	}
	return fileJSON[T](ctx, r, runID, points[0].fileID(name))
}

func (p Entry) fileID(name string) int64 {
	return rowID(p.Run.ID, runfolder.NameInJob(p.Job, p.Folder, name))
}

// PointFiles returns a function that says which files a point of the run has.
func (r *Reader) PointFiles(ctx context.Context, runID int64) (func(Entry) (requests, power bool), error) {
	files, err := storedFiles(ctx, r.tx, runID)
	return func(p Entry) (requests, power bool) {
		_, requests = files[p.fileID(runfolder.RequestsFile)]
		_, power = files[p.fileID(runfolder.GPUSamplesFile)]
		return requests, power
	}, err
}
