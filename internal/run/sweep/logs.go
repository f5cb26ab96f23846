package sweep

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// CopyLogs writes the logs of the jobs that name selects, or with no name of
// all, each under a heading. With follow it goes on until those jobs have ended.
func (s *Sweep) CopyLogs(ctx context.Context, w io.Writer, name string, follow bool) error {
	jobs, err := s.selectJobs(name)
	if err != nil {
		return err
	}
	executors := map[string]executor.Executor{}
	defer closeAll(executors)
	c := logCopier{w: w, copied: map[string]os.FileInfo{}}
	for {
		if _, err := s.readEvents(); err != nil {
			return err
		}
		if err := s.collectAbandoned(ctx, jobs, executors); err != nil && ctx.Err() == nil {
			return err
		}
		over := !follow || s.over(jobs)
		for _, j := range jobs {
			if err := c.copyJob(j); err != nil {
				return err
			}
		}
		if over {
			return nil
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return nil
		}
	}
}

// Refresh brings home what the jobs have written, if no process drives the run.
func (s *Sweep) Refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 30*time.Second, errors.New("it took too long"))
	defer cancel()
	executors := map[string]executor.Executor{}
	defer closeAll(executors)
	return s.collectAbandoned(ctx, s.jobs, executors)
}

// collectAbandoned collects the files of the jobs that go on with no process to drive the run.
func (s *Sweep) collectAbandoned(ctx context.Context, jobs []*job, executors map[string]executor.Executor) error {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool {
		kind := kinds.Of(j.Pool)
		return !kind.Detached || kind.SameDisk || j.handle == "" || j.last.State.Final()
	})
	if len(jobs) == 0 {
		return nil
	}
	lock, err := s.lock()
	if err != nil {
		return nil // the process that has the lock collects them
	}
	defer lock.Close()
	for _, j := range jobs {
		kind := kinds.Of(j.Pool)
		if executors[kind.Name] == nil {
			executors[kind.Name] = kind.New(s.Folder.Run.ID, executor.Machine{})
		}
		if err := executors[kind.Name].Collect(ctx, j.task()); err != nil {
			return fmt.Errorf("collect the files of job %s: %w", j.Name, err)
		}
	}
	return nil
}

// over reports whether none of the jobs will write any more.
func (s *Sweep) over(jobs []*job) bool {
	driven := s.driven()
	if driven && len(jobs) == len(s.jobs) {
		return false // a job that has failed may start again
	}
	return !slices.ContainsFunc(jobs, func(j *job) bool {
		return !j.report(0).State.Final() && (driven || j.handle != "" && kinds.Of(j.Pool).Detached)
	})
}

// JobsNamed returns the jobs with this name, number or config key, or with no name all.
func (s *Sweep) JobsNamed(name string) ([]worker.Job, error) {
	jobs, err := s.selectJobs(name)
	return (&Sweep{jobs: jobs}).Jobs(), err
}

func (s *Sweep) selectJobs(name string) ([]*job, error) {
	var names []string
	jobs := slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool {
		names = append(names, j.Name)
		number, _, _ := strings.Cut(j.Name, "-")
		hasKey := slices.ContainsFunc(j.Points, func(p worker.PointSpec) bool { return p.Identity.ConfigKey == name })
		return name != "" && name != j.Name && strings.TrimLeft(name, "0") != strings.TrimLeft(number, "0") && !hasKey
	})
	if len(jobs) == 0 && name != "" {
		return nil, diag.WithFix(fmt.Errorf("run %d has no job %q", s.Folder.Run.ID, name), "%s", diag.Suggest(name, names))
	}
	return jobs, nil
}

type logCopier struct {
	w      io.Writer
	copied map[string]os.FileInfo // each file as far as it was copied, by path
	last   string                 // the path that the latest heading names
}

func (c *logCopier) copyJob(j *job) error {
	entries, err := os.ReadDir(j.dir)
	for _, entry := range entries {
		if err == nil && runfolder.IsLog(entry.Name()) {
			err = c.copyFile(filepath.Join(j.dir, entry.Name()), j.Name+"/"+entry.Name())
		}
	}
	for _, p := range j.Points {
		name := runfolder.EvalLogPath(p.Name)
		if err == nil && p.IsEval() {
			err = c.copyFile(filepath.Join(j.dir, name), j.Name+"/"+name)
		}
	}
	return err
}

func (c *logCopier) copyFile(path, heading string) error {
	file, err := os.Open(path)
	if err != nil {
		return nil // it is not there yet, or a new try has just moved it aside
	}
	defer file.Close()
	now, err := file.Stat()
	if err != nil {
		return err
	}
	var from int64
	if before := c.copied[path]; before != nil && os.SameFile(before, now) && before.Size() <= now.Size() {
		from = before.Size()
	}
	if from == now.Size() {
		return nil
	}
	if c.last != path || from == 0 {
		fmt.Fprintf(c.w, "==> %s <==\n", heading)
	}
	_, err = io.Copy(c.w, io.NewSectionReader(file, from, now.Size()-from))
	c.last, c.copied[path] = path, now
	return err
}
