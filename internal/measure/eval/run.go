package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// Upstream's settings for lm-eval.
const (
	DefaultConc      = 64
	DefaultMaxTokens = 12288
	DefaultAttempts  = 5
	DefaultTimeout   = 30 * time.Minute
)

// CheckExtraBody is [endpoint.CheckExtraBody] for an eval, whose replies are not streamed.
func CheckExtraBody(extra ordered.Object) error {
	if _, set := extra.Get("stream"); set {
		return diag.WithFix(errors.New(`the extra body cannot set "stream" in an eval`), "remove it")
	}
	return endpoint.CheckExtraBody(extra)
}

// failuresToStop is how many questions may fail in a row before the server is
// taken to be down, and no more are asked.
const failuresToStop = 3

// Options describes one eval. A zero number takes its default.
type Options struct {
	Server endpoint.Server
	Model  string
	// Dir receives the files. It is made if need be.
	Dir string
	// Conc is the number of requests in flight.
	Conc int
	// Limit asks only the first so many questions; 0 asks all.
	Limit     int
	MaxTokens int
	// Output receives all that an external task prints, less secrets.
	Output io.Writer

	// The rest is for the built-in tasks alone.

	// ExtraBody is merged into each request, and is part of the recorded protocol.
	ExtraBody ordered.Object
	Attempts  int
	// Timeout is for one attempt, from its sending.
	Timeout time.Duration
	// Resume keeps the replies of an unfinished eval in Dir.
	Resume bool
	// SameLaunch says that the server was launched as the one that gave those
	// replies, so its address may differ.
	SameLaunch bool
	// Progress, if set, is called at the start and after each question, by one
	// goroutine at a time.
	Progress func(Progress)

	keepBodies bool
	wait       func(context.Context, time.Duration) // replaced in tests
}

// Progress is how far an eval has come.
type Progress struct {
	Task                    string
	Answered, Failed, Total int
	// Right counts the answers that pass the strict filter, if the task is Graded as it goes.
	Right  int
	Graded bool
}

func (p Progress) String() string {
	text := fmt.Sprintf("%d of %d answered", p.Answered, p.Total)
	if p.Graded && p.Answered > 0 {
		text += fmt.Sprintf(", %.1f%% right", 100*float64(p.Right)/float64(p.Answered))
	}
	if p.Failed > 0 {
		text += fmt.Sprintf(", %d failed", p.Failed)
	}
	return text
}

// An IncompleteError says that some questions have no reply.
type IncompleteError struct {
	Progress
	// Cause is the first failure, or the reason for an interruption.
	Cause error
}

func (e *IncompleteError) Error() string {
	return fmt.Sprintf("the eval is incomplete, with %d of %s answered: %v", e.Answered, diag.Count(e.Total, "question"), e.Cause)
}

func (e *IncompleteError) Unwrap() error { return e.Cause }

// A session is one run of GSM8K.
type session struct {
	Options
	data    *Data
	asker   *asker
	started time.Time

	mu       sync.Mutex
	journal  *os.File
	answers  []*answer // by question; nil until answered
	progress Progress
	inARow   int
	failure  error
}

type answer struct {
	reply
	grades []grade
}

// Run asks the questions of data, and writes lm-eval's results and samples
// files in o.Dir. If it returns an [IncompleteError], the replies so far are
// kept there for [Options.Resume].
func Run(ctx context.Context, data *Data, o Options) (lmeval.File, error) {
	s, err := newSession(ctx, data, o)
	if err != nil {
		return lmeval.File{}, err
	}
	defer s.journal.Close()
	defer s.asker.client.Close()
	if err := s.asker.approve(s.Server.Meter, s.unanswered); err != nil {
		return lmeval.File{}, err
	}
	s.askAll(ctx)
	if s.progress.Answered < s.progress.Total {
		return lmeval.File{}, &IncompleteError{s.progress, cmp.Or(s.failure, context.Cause(ctx))}
	}
	path, err := s.writeFiles()
	if err = cmp.Or(err, s.noteMeta()); err != nil {
		return lmeval.File{}, err
	}
	if err := os.Remove(s.journal.Name()); err != nil {
		return lmeval.File{}, err
	}
	return lmeval.ReadFile(path)
}

func (o Options) withDefaults() Options {
	o.Conc, o.MaxTokens = cmp.Or(o.Conc, DefaultConc), cmp.Or(o.MaxTokens, DefaultMaxTokens)
	o.Attempts, o.Timeout = cmp.Or(o.Attempts, DefaultAttempts), cmp.Or(o.Timeout, DefaultTimeout)
	if o.Progress == nil {
		o.Progress = func(Progress) {}
	}
	return o
}

func newSession(ctx context.Context, data *Data, o Options) (s *session, err error) {
	n := min(len(data.test), cmp.Or(o.Limit, len(data.test)))
	s = &session{
		Options: o.withDefaults(), data: data, started: time.Now(),
		answers: make([]*answer, n), progress: Progress{Task: GSM8K, Total: n, Graded: true},
	}
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return nil, err
	}
	address, err := addressOf(s.Server)
	if err != nil {
		return nil, err
	}
	if s.asker, err = newAsker(ctx, s.Options); err != nil {
		return nil, err
	}
	head := journalHead{Request: protocolOf(s.asker.fields), Data: data.digest, Address: address}
	var kept []reply
	if s.journal, kept, err = s.openJournal(head); err != nil {
		s.asker.client.Close()
		return nil, err
	}
	for _, r := range kept {
		if r.DocID >= 0 && r.DocID < n && s.answers[r.DocID] == nil {
			s.keep(r)
		}
	}
	return s, nil
}

// unanswered gives the start of each request that is still to be sent.
func (s *session) unanswered(add func(start []byte)) {
	for id, a := range s.answers {
		if a == nil {
			add(s.data.requestStart(id))
		}
	}
}

// askAll starts the unanswered questions in order, Conc at a time.
func (s *session) askAll(ctx context.Context) {
	s.Progress(s.progress)
	next := 0
	take := func() (id int, ok bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for next < len(s.answers) && s.answers[next] != nil {
			next++
		}
		next++
		return next - 1, next <= len(s.answers) && s.inARow < failuresToStop && ctx.Err() == nil
	}
	var workers sync.WaitGroup
	for range min(s.Conc, len(s.answers)) {
		workers.Go(func() {
			for id, ok := take(); ok; id, ok = take() {
				if r, err := s.asker.ask(ctx, s.data, id); err == nil || ctx.Err() == nil {
					s.record(r, err)
				}
			}
		})
	}
	workers.Wait()
}

func (s *session) record(r reply, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		err = appendLine(s.journal, r)
	}
	if err == nil {
		s.keep(r)
		s.inARow = 0
	} else {
		s.failure = cmp.Or(s.failure, err)
		s.progress.Failed++
		s.inARow++
	}
	s.Progress(s.progress)
}

func (s *session) keep(r reply) {
	a := &answer{r, s.data.test[r.DocID].grade(r.Text)}
	s.answers[a.DocID] = a
	s.progress.Answered++
	if a.grades[0].right {
		s.progress.Right++
	}
}

// noteMeta puts the model and the concurrency in meta_env.json, without which
// upstream's collector passes a folder over. Other keys there are kept.
func (o Options) noteMeta() error {
	path := runfolder.EvalMetaPath(o.Dir)
	var meta ordered.Object
	if err := runfolder.ReadJSON(path, &meta); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if _, named := meta.Get("model"); !named {
		meta.Set("model", o.Model)
	}
	meta.Set("conc", o.Conc)
	return runfolder.WriteJSON(path, meta)
}
