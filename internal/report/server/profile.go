package server

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/pointstats"
	"github.com/infersweep/infersweep/internal/report/store"
)

var errUnknownPoint = apiError{http.StatusNotFound, "Unknown point"}

// entry returns the point that the parameters name.
func (in pointParams) entry(ctx context.Context, r *store.Reader) (store.Entry, error) {
	run, err := in.run(ctx, r)
	if err != nil {
		return store.Entry{}, err
	}
	points, err := r.RunPoints(ctx, run.ID)
	if err != nil {
		return store.Entry{}, err
	}
	i := slices.IndexFunc(points, func(p store.Entry) bool { return strconv.FormatInt(p.ID, 10) == string(in.Point) })
	if i < 0 {
		return store.Entry{}, errUnknownPoint
	}
	return points[i], nil
}

// addEngine adds the charts over time and the names of the profiles, once the page has its requests.
func (page *pointPage) addEngine(ctx context.Context, r *store.Reader, p store.Entry, power ingest.Power) error {
	page.OverTime, page.Profiles = []pointstats.TimeChart{}, []string{}
	workers, err := r.EngineSamples(ctx, p.Run.ID, p.ID)
	if err != nil {
		return err
	}
	if p.Diagnosis != nil { // without it, nothing says when the requests were sent
		page.OverTime = pointstats.OverTime(p.Diagnosis.StartUnix, page.Requests, workers, power)
	}
	jobs, err := r.Jobs(ctx, p.Run.ID)
	for _, job := range jobs {
		if job.Name == p.Job {
			page.Profiles = append(page.Profiles, job.Profiles[p.Folder]...)
		}
	}
	return err
}

type profileParams struct {
	RawRequest
	RunParam
	Point looseInt `path:"point" doc:"The id of one of the run's points."`
	// It is a key in the store, and never a path.
	Name string `query:"name" required:"true" doc:"One of the point's profiles."`
}

// pointProfile is withheld as a log is, since a profile names the node and its files.
func pointProfile(ctx context.Context, r *store.Reader, in *profileParams) (gzipFile, error) {
	if !mayReadLogs(in.request) {
		return gzipFile{}, errLogsWithheld
	}
	p, err := pointParams{in.RunParam, in.Point}.entry(ctx, r)
	if err != nil {
		return gzipFile{}, err
	}
	data, err := r.Profile(ctx, p, in.Name)
	if errors.Is(err, store.ErrNotKept) {
		return gzipFile{}, apiError{http.StatusNotFound, "The store has no such profile. A large one is only in the run folder"}
	}
	return gzipFile{p.Folder + "-" + in.Name, data}, err
}

// A gzipFile is an answer that a browser saves.
type gzipFile struct {
	name string
	data []byte
}

const gzipType = "application/gzip"

func (f gzipFile) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", gzipType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": f.name}))
	w.Header().Set("Cache-Control", "private, no-cache")
	_, _ = w.Write(f.data) // fails only when the client has gone
}
