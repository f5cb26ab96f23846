package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/run/executor"
)

// A watch follows all that a run has in one namespace. It keeps one stream open
// for each of Jobs, pods and warnings, however many jobs there are, and makes no
// call while they last.
type watch struct {
	namespace namespace
	stop      context.CancelFunc
	streams   sync.WaitGroup

	mu   sync.Mutex
	jobs map[string]*watchedJob // by the Job's name
	// listed has the resources that have been read once, and trouble the
	// error of each whose stream is down.
	listed  map[resource]bool
	trouble map[resource]error
}

// A watchedJob is all that is known of one Job.
type watchedJob struct {
	job  *object
	pods map[string]*object
	// warning is the latest about the Job or a pod of it.
	warning *object
	// seen is set once the Job is known to have existed, and deleted if it then went.
	seen, deleted bool
	// created is when this process made it, if it did.
	created time.Time
	// failure is the first that any of its pods showed. It outlives the pod.
	failure *executor.Outcome
	// changed is closed at the next change.
	changed chan struct{}
}

// A sighting is a job's state at one moment.
type sighting struct {
	job           *object
	pods          []*object // by name
	warning       *object
	seen, deleted bool
	failure       *executor.Outcome
	// current is false until the cluster has been read.
	current bool
	trouble error
	changed <-chan struct{}
}

// streamSeconds is how long the server is asked to keep a stream open. It also
// bounds the life of a kubectl whose run was killed.
const streamSeconds = 300

func startWatch(n namespace, runID int64) *watch {
	ctx, stop := context.WithCancel(context.Background())
	w := &watch{namespace: n, stop: stop, jobs: map[string]*watchedJob{}, listed: map[resource]bool{}, trouble: map[resource]error{}}
	ours := url.Values{"labelSelector": {runSelector(runID)}}
	prefix := namePrefix(runID)
	w.streams.Go(func() { w.follow(ctx, jobs, ours, w.setJob) })
	w.streams.Go(func() { w.follow(ctx, pods, ours, w.setPod) })
	w.streams.Go(func() {
		// Events have no labels. Only they tell why a Job has no pod.
		w.follow(ctx, events, url.Values{"fieldSelector": {"type=Warning"}}, func(event *object, gone bool) {
			if !gone && strings.HasPrefix(event.InvolvedObject.Name, prefix) {
				w.setWarning(event)
			}
		})
	})
	return w
}

func (w *watch) close() {
	w.stop()
	w.streams.Wait()
}

// follow keeps one resource up to date until ctx ends. It calls set with the lock held.
func (w *watch) follow(ctx context.Context, r resource, query url.Values, set func(o *object, gone bool)) {
	const shortest, longest = 500 * time.Millisecond, 5 * time.Second
	for pause := shortest; ; pause = min(2*pause, longest) {
		began := time.Now()
		var all list
		err := w.namespace.get(ctx, w.namespace.path(r, query), &all)
		w.replace(r, all.Items, began, err, set)
		if err == nil {
			w.stream(ctx, r, query, all.Metadata.ResourceVersion, set)
		}
		if err == nil && time.Since(began) > longest {
			pause = shortest
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// replace takes in the answer to a question for all objects of a resource.
func (w *watch) replace(r resource, items []*object, asked time.Time, err error, set func(*object, bool)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.trouble[r] = err
	defer func() {
		for _, j := range w.jobs {
			j.touch()
		}
	}()
	if err != nil {
		return
	}
	w.listed[r] = true
	present := map[string]bool{}
	for _, o := range items {
		present[o.Metadata.Name] = true
		set(o, false)
	}
	for _, o := range w.known(r) {
		if !present[o.Metadata.Name] {
			set(o, true)
		}
	}
	for _, j := range w.jobs {
		if r == jobs && j.seen && j.job == nil && j.created.Before(asked) { // it came and went between two streams
			j.deleted = true
		}
	}
}

func (w *watch) known(r resource) (objects []*object) {
	for _, j := range w.jobs {
		if r == jobs && j.job != nil {
			objects = append(objects, j.job)
		}
		if r == pods {
			objects = slices.AppendSeq(objects, maps.Values(j.pods))
		}
	}
	return objects
}

// stream takes in the changes after a version, until the stream ends for any reason.
func (w *watch) stream(ctx context.Context, r resource, query url.Values, version string, set func(*object, bool)) {
	ctx, cancel := context.WithTimeout(ctx, (streamSeconds+30)*time.Second)
	defer cancel()
	query = maps.Clone(query)
	query.Set("watch", "true")
	query.Set("resourceVersion", version)
	query.Set("timeoutSeconds", strconv.Itoa(streamSeconds))
	cmd := w.namespace.command(ctx, "get", "--raw", w.namespace.path(r, query))
	endWithThisProcess(cmd)
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return // the next list says why
	}
	for changes := json.NewDecoder(out); ; {
		var change struct {
			Type   string
			Object *object
		}
		if changes.Decode(&change) != nil || change.Type == "ERROR" || change.Object == nil {
			break
		}
		w.mu.Lock()
		set(change.Object, change.Type == "DELETED")
		w.mu.Unlock()
	}
	cancel()
	_ = cmd.Wait()
}

// entry returns the record of a Job, which need not exist. The caller holds the lock.
func (w *watch) entry(name string) *watchedJob {
	if w.jobs[name] == nil {
		w.jobs[name] = &watchedJob{pods: map[string]*object{}, changed: make(chan struct{})}
	}
	return w.jobs[name]
}

func (j *watchedJob) touch() {
	close(j.changed)
	j.changed = make(chan struct{})
}

func (w *watch) setJob(job *object, gone bool) {
	j := w.entry(job.Metadata.Name)
	j.job, j.seen, j.deleted = job, true, gone
	if gone {
		j.job = nil
	}
	j.touch()
}

func (w *watch) setPod(pod *object, gone bool) {
	j := w.entry(pod.Metadata.Labels[tryLabel])
	j.pods[pod.Metadata.Name] = pod
	if gone {
		delete(j.pods, pod.Metadata.Name)
	}
	if j.failure == nil {
		j.failure = podFailure(pod, gone)
	}
	j.touch()
}

func (w *watch) setWarning(event *object) {
	about := event.InvolvedObject
	holdsUpPod := about.Kind == "Pod" && slices.Contains([]string{"FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"}, event.Reason)
	for name, j := range w.jobs {
		// A pod's name is its Job's and a suffix.
		if holdsUpPod && strings.HasPrefix(about.Name, name+"-") {
			j.warning = event
			j.touch()
		}
	}
	if about.Kind == "Job" && event.Reason == "FailedCreate" {
		j := w.entry(about.Name)
		j.warning = event
		j.touch()
	}
}

// created tells of a Job that the stream may not have shown yet.
func (w *watch) created(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	j := w.entry(name)
	j.seen, j.created = true, time.Now()
}

// look returns the state of a Job now.
func (w *watch) look(name string) sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	j := w.entry(name)
	s := sighting{
		job: j.job, warning: j.warning, seen: j.seen, deleted: j.deleted, failure: j.failure, changed: j.changed,
		current: w.listed[jobs] && w.listed[pods], trouble: cmp.Or(w.trouble[jobs], w.trouble[pods]),
	}
	for _, pod := range slices.Sorted(maps.Keys(j.pods)) {
		s.pods = append(s.pods, j.pods[pod])
	}
	return s
}

// await calls done at each change of a Job, until that returns true or ctx ends.
func (w *watch) await(ctx context.Context, name string, done func(sighting) bool) error {
	for {
		s := w.look(name)
		if done(s) {
			return nil
		}
		select {
		case <-s.changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// ready waits until the cluster has been read once, and fails if it cannot be.
func (w *watch) ready(ctx context.Context) error {
	var last sighting
	err := w.await(ctx, "", func(s sighting) bool {
		last = s
		return s.current || s.trouble != nil
	})
	if last.current {
		return nil
	}
	return cmp.Or(err, last.trouble)
}

// with returns the names of the Jobs that have a label, or whose pods are still there and have it.
func (w *watch) with(label, value string) (names []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, j := range w.jobs {
		has := j.job != nil && j.job.Metadata.Labels[label] == value
		for _, pod := range j.pods {
			has = has || pod.Metadata.Labels[label] == value
		}
		if has {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// gone reports whether nothing of the Job is left.
func (s sighting) gone() bool {
	return s.current && s.job == nil && len(s.pods) == 0 && s.seen == s.deleted
}
