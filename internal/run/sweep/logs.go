package sweep

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// CopyLogs writes the logs of the jobs that name selects, or with no name of
// all, each under a heading. With follow it goes on until those jobs have ended.
func (s *Sweep) CopyLogs(ctx context.Context, w io.Writer, name string, follow bool) error {
	jobs, err := s.selectJobs(name)
	if err != nil {
		return err
	}
	c := logCopier{w: w, copied: map[string]int64{}}
	for {
		if _, err := s.readEvents(); err != nil {
			return err
		}
		over := !slices.ContainsFunc(jobs, func(j *job) bool { return !j.report(0).State.Final() })
		for _, j := range jobs {
			if err := c.copyJob(j); err != nil {
				return err
			}
		}
		if !follow || over {
			return nil
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *Sweep) selectJobs(name string) ([]*job, error) {
	var names []string
	jobs := slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool {
		names = append(names, j.Name)
		number, _, _ := strings.Cut(j.Name, "-")
		hasKey := slices.ContainsFunc(j.Points, func(p worker.Point) bool { return p.Identity.ConfigKey == name })
		return name != "" && name != j.Name && strings.TrimLeft(name, "0") != strings.TrimLeft(number, "0") && !hasKey
	})
	if len(jobs) == 0 && name != "" {
		return nil, diag.WithFix(fmt.Errorf("run %d has no job %q", s.Folder.Run.ID, name), "%s", diag.Suggest(name, names))
	}
	return jobs, nil
}

type logCopier struct {
	w      io.Writer
	copied map[string]int64 // bytes, by path
	last   string           // the path that the latest heading names
}

func (c *logCopier) copyJob(j *job) error {
	entries, err := os.ReadDir(j.dir)
	for _, entry := range entries {
		if err == nil && filepath.Ext(entry.Name()) == ".log" {
			err = c.copyFile(filepath.Join(j.dir, entry.Name()), j.Name+"/"+entry.Name())
		}
	}
	return err
}

func (c *logCopier) copyFile(path, heading string) error {
	file, err := os.Open(path)
	if err != nil {
		return nil // a new try has just moved it aside
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if size < c.copied[path] {
		c.copied[path] = 0
	}
	if err != nil || size == c.copied[path] {
		return err
	}
	if c.last != path {
		fmt.Fprintf(c.w, "==> %s <==\n", heading)
	}
	_, err = io.Copy(c.w, io.NewSectionReader(file, c.copied[path], size-c.copied[path]))
	c.last, c.copied[path] = path, size
	return err
}
