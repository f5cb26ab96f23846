package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// A shortSession is one run of a task that takes minutes at most. It keeps no
// journal, and starts again after a failure.
type shortSession struct {
	Options
	asker     *asker
	started   time.Time
	simulated atomic.Bool

	mu       sync.Mutex
	progress Progress
}

// startShort marks o.Dir as unfinished, and connects. fields go into each request
// unless the extra body has them, and total is how many times askEach will ask.
func startShort(ctx context.Context, o Options, task string, fields ordered.Object, total int) (*shortSession, error) {
	o = o.withDefaults()
	fields = append(ordered.Object{{Key: "stop", Value: nil}}, fields...)
	for _, m := range o.ExtraBody {
		fields.Set(m.Key, m.Value)
	}
	o.ExtraBody, o.keepBodies = fields, true
	if err := os.MkdirAll(o.Dir, 0o755); err != nil {
		return nil, err
	}
	if err := MarkStarted(o.Dir, lmeval.CommandFile); err != nil {
		return nil, err
	}
	asker, err := newAsker(ctx, o)
	if err != nil {
		return nil, err
	}
	return &shortSession{Options: o, asker: asker, started: time.Now(), progress: Progress{Task: task, Total: total}}, nil
}

func (s *shortSession) close() { s.asker.client.Close() }

// limited returns how many of so many questions are asked.
func (o Options) limited(questions int) int { return min(questions, cmp.Or(o.Limit, questions)) }

// askEach calls ask for each of n questions, conc at a time, and stops at the first error.
func (s *shortSession) askEach(ctx context.Context, n, conc int, ask func(ctx context.Context, id int) error) error {
	s.Progress(s.progress)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(conc)
	for id := range n {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := ask(ctx, id); err != nil {
				return err
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			s.progress.Answered++
			s.Progress(s.progress)
			return nil
		})
	}
	return group.Wait()
}

// requestStart returns fields as the start of a request, for [asker.send].
func requestStart(fields ordered.Object) []byte {
	body, _ := ordered.Marshal(fields) // plain data
	return body[:len(body)-1]
}

// A shortResult is what a short task has found.
type shortResult struct {
	// scores are named by their filters.
	scores           []model.Score
	samples          []lmeval.Sample
	asked, questions int
	hash             string
	notes            model.EvalNotes
}

// finish writes the samples and the results as lm-eval would, and clears the folder's mark.
func (s *shortSession) finish(r shortResult) ([]lmeval.File, error) {
	task, stamp := s.progress.Task, time.Now().Format(TimeFormat)
	err := runfolder.WriteFile(filepath.Join(s.Dir, "samples_"+task+"_"+stamp+".jsonl"), r.writeSamples)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(s.Dir, "results_"+stamp+".json")
	if err := runfolder.WriteJSON(path, s.results(r)); err != nil {
		return nil, err
	}
	if err := s.noteMeta(); err != nil {
		return nil, err
	}
	file, err := lmeval.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return []lmeval.File{file}, os.Remove(filepath.Join(s.Dir, lmeval.CommandFile))
}

func (r shortResult) writeSamples(w io.Writer) error {
	type object = map[string]any
	lines := json.NewEncoder(w)
	for _, s := range r.samples {
		err := lines.Encode(object{
			"doc_id": s.DocID, "doc": object{"question": s.Question}, "target": s.Target, "filter": s.Filter,
			"arguments": object{"gen_args_0": object{"arg_0": []string{s.Prompt}}}, "prompt_hash": hashOf([]byte(s.Prompt)),
			"resps": [][]string{{s.Reply}}, "filtered_resps": []string{s.Extracted}, "metrics": []string{metric}, metric: s.Score,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *shortSession) results(r shortResult) any {
	type object = map[string]any
	task := s.progress.Task
	scores, filterList := ordered.Object{{Key: "alias", Value: task}}, []object{}
	for _, score := range r.scores {
		scores = slices.Concat(scores, ordered.Object{
			{Key: metric + "," + score.Name, Value: score.Value}, {Key: metric + "_stderr," + score.Name, Value: score.StdErr},
		})
		filterList = append(filterList, object{"name": score.Name})
	}
	r.notes.ModelWritten = true
	r.notes.Simulated = r.notes.Simulated || s.simulated.Load()
	return object{
		"results": object{task: scores},
		"configs": object{task: object{
			"task": task, "generation_kwargs": lmeval.HideCredentials(s.sampling()), "filter_list": filterList,
			"metric_list": []object{{"metric": metric, "aggregation": "mean", "higher_is_better": true}},
		}},
		"n-samples":       object{task: object{"original": r.questions, "effective": r.asked}},
		"date":            float64(s.started.UnixMicro()) / 1e6,
		"task_hashes":     object{task: r.hash},
		"model_name":      s.Model,
		"lm_eval_version": "infersweep",
		"infersweep":      r.notes,
	}
}
