package sweep

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/fit"
	"github.com/infersweep/infersweep/internal/run/weights"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A fetcher gets each thing that jobs need once, and remembers the answer.
type fetcher struct {
	checkOnly bool
	announce  func(string)
	faults    diag.List
	preparer  load.Preparer
	done      map[string]fetched
}

type fetched struct {
	image    container.Image
	revision string
	flags    []string
	weights  *weights.Set
	model    fit.Model
	err      error
}

// Fetch gets the images, weights and tokenizers of the jobs that can run, before
// any GPU is taken, and makes digests and revisions part of the fingerprints. A
// job whose needs cannot be met is refused. It returns the faults that it has
// added to the plan.
func (p *Plan) Fetch(ctx context.Context, announce func(string)) (diag.List, error) {
	var mu sync.Mutex // files are downloaded side by side
	return p.fetch(ctx, &fetcher{announce: func(text string) {
		mu.Lock()
		defer mu.Unlock()
		announce(text)
	}})
}

// DryFetch is Fetch without the images and weights: it only finds out whether the
// weights can be read and have room, and whether the engine takes its flags.
func (p *Plan) DryFetch(ctx context.Context, announce func(string)) error {
	_, err := p.fetch(ctx, &fetcher{checkOnly: true, announce: announce})
	return err
}

func (p *Plan) fetch(ctx context.Context, f *fetcher) (diag.List, error) {
	const bytesPerPoint, bytesPerRequest = 16 << 10, 512
	f.done = p.fetched
	if f.done == nil {
		f.done = map[string]fetched{}
	}
	var size int64
	for _, job := range p.Jobs {
		f.checkModel(ctx, job)
		if job.Refused || job.lacksProgram {
			continue
		}
		if err := f.job(ctx, job); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if err != nil {
			job.Refused = true
			f.faults.Add(job.row.Config.Place, "cannot-fetch", err.Error(), diag.Fix(err))
		}
		if job.Refused {
			continue
		}
		for i := range job.Points {
			point := &job.Points[i]
			size += bytesPerPoint + int64(point.Workload.Traits().Requests)*bytesPerRequest
			point.Identity.Fingerprint = point.Identity.Fingerprint.With(Pins(job.Job, *point))
		}
	}
	f.faults = f.faults.Sorted()
	p.Faults = append(p.Faults, f.faults...).Sorted()
	if err := weights.CheckRoom(runfolder.RunsDir, size, "the results"); err != nil {
		return f.faults, diag.WithFix(err, "free some space")
	}
	return f.faults, nil
}

func (f *fetcher) once(key string, get func() fetched) fetched {
	if _, ok := f.done[key]; !ok {
		f.done[key] = get()
	}
	return f.done[key]
}

// job tries the cheap things first.
func (f *fetcher) job(ctx context.Context, job *Planned) error {
	ctx, cancel := context.WithTimeoutCause(ctx, job.Timeouts.Fetch, fmt.Errorf("the deadline of %v for fetching passed", job.Timeouts.Fetch))
	defer cancel()
	if job.Pool.NoFetch {
		f.checkLaunch(ctx, job)
		return nil
	}
	for _, point := range job.Points {
		if err := point.Workload.Check(ctx, f.checker()); err != nil {
			return err
		}
	}
	missing, err := f.pinWeights(ctx, job)
	if err != nil {
		return err
	}
	if err := f.image(ctx, job); err != nil {
		return err
	}
	if !f.checkLaunch(ctx, job) || f.checkOnly || missing == nil {
		return nil
	}
	return f.once("download "+job.row.Model, func() fetched {
		return fetched{err: missing.Download(ctx, f.announce)}
	}).err
}

// pinWeights finds the revision of the job's model, and returns the files to get
// here. A job with a disk of its own gets them itself.
func (f *fetcher) pinWeights(ctx context.Context, job *Planned) (*weights.Set, error) {
	model := job.row.Model
	if !job.needsWeights || !hub.IsID(model) || exists(model) {
		return nil, nil
	}
	found := f.once("weights "+model, func() (got fetched) {
		got.weights, got.err = weights.Find(ctx, model, f.announce)
		return got
	})
	if found.err != nil {
		return nil, found.err
	}
	job.ModelRevision = found.weights.Revision
	if !kinds.Of(job.Pool).SameDisk {
		job.Weights = model
		return nil, nil
	}
	return found.weights, f.once("room "+model, func() fetched { return fetched{err: found.weights.CheckRoom()} }).err
}

// getsImageHere reports whether an image that is fetched on this machine serves
// the job. Docker and podman have a store on each machine; other images are files,
// made for this machine's processor.
func (p *Planned) getsImageHere() bool {
	kind := kinds.Of(p.Pool)
	return p.InContainer() && !p.Pool.NoFetch && p.Pool.Processor == "" && (kind.SameMachine || kind.SameDisk && p.Pool.Container.InFiles())
}

func (f *fetcher) image(ctx context.Context, job *Planned) error {
	settings := job.Pool.Container
	key := settings.Runtime + " " + job.ImageName
	fetch := func() (container.Image, error) { return settings.Fetch(ctx, job.ImageName, worker.ImagesDir) }
	switch there := kinds.Of(job.Pool).FetchImage; {
	case f.checkOnly || !job.InContainer():
		return nil
	case there != nil:
		key += " in " + job.Pool.Name
		fetch = func() (container.Image, error) { return there(ctx, job.Pool, job.ImageName) }
	case !job.getsImageHere():
		return nil
	}
	got := f.once(key, func() (got fetched) {
		f.announce("getting the image " + job.ImageName)
		got.image, got.err = fetch()
		if got.err == nil {
			f.checkDriver(job, got.image)
		}
		return got
	})
	job.Image = got.image
	return got.err
}

// checker lets the workloads of all points share their tokenizers and answers.
func (f *fetcher) checker() workload.Checker {
	once := func(key string, check func() (string, error)) (string, error) {
		got := f.once(key, func() (got fetched) {
			got.revision, got.err = check()
			return got
		})
		return got.revision, got.err
	}
	return workload.Checker{Preparer: &f.preparer, NoDownloads: f.checkOnly, Once: once}
}

// checkDriver only warns, since an image may carry libraries for older drivers.
func (f *fetcher) checkDriver(job *Planned, image container.Image) {
	major, _, _ := strings.Cut(job.machine.Driver, ".")
	if have, err := strconv.Atoi(major); err == nil && job.GPUs > 0 && have < image.NeedsDriver() {
		f.faults.Warn(job.row.Config.Place, "old-driver",
			fmt.Sprintf("%s holds CUDA %d, which wants driver %d or newer, and this machine has %s", job.ImageName, image.CUDA, image.NeedsDriver(), job.machine.Driver),
			"update the driver, or choose an image for an older CUDA")
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
