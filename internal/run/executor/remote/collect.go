package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// The limits of what comes back for one job. They are those of a pushed run,
// but that a log is cut at maxLogSize and counts for nothing beyond it.
const (
	maxJobSize = 2 << 30
	maxFiles   = 200_000
	maxLogSize = 256 << 20
)

type (
	farFile = struct {
		// Name starts at the job's folder.
		Name     string
		Size     int64
		Modified time.Time
		Inode    uint64
	}
	listing = struct {
		Staged bool
		// Status was read before Files were listed, so they hold all that it names.
		Status []byte
		Files  []farFile
	}
	readRequest = struct {
		ID     jobID
		File   farFile
		Offset int64
	}
)

// comesBack reports whether a file of a job's folder is copied as it is.
func comesBack(name string) bool {
	first, _, _ := strings.Cut(strings.ToLower(name), "/") // this disk may ignore case
	stay := []string{runfolder.JobFile, runfolder.StatusFile, runfolder.LockPath(""), runfolder.WorkspaceDir(""), runfolder.ScratchDir("")}
	return !slices.Contains(stay, first) && !strings.HasPrefix(filepath.Base(name), ".partial-") && !strings.HasSuffix(name, runfolder.RefusedSuffix)
}

// isRecord reports whether readers of the run would take a file of a job's folder
// for the record of a point or an eval.
func isRecord(name string) bool {
	_, file, _ := strings.Cut(name, "/")
	return strings.EqualFold(file, runfolder.RecordFile) || strings.EqualFold(file, runfolder.EvalRecordFile)
}

// listFiles returns the plain files in dir that come back. Links are left where they are.
func listFiles(dir string) (files []farFile, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = e.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist): // it has just been moved
			return nil
		case err != nil:
			return err
		case e.IsDir() && (!comesBack(name) || strings.HasSuffix(name, "-"+runfolder.WorkspaceDir(""))):
			return fs.SkipDir
		case info.Mode().IsRegular() && comesBack(name):
			files = append(files, farFile{name, info.Size(), info.ModTime(), inode(info)})
		}
		return nil
	})
	return files, err
}

func inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

func (a *agent) List(id jobID, l *listing) (err error) {
	s := a.site(id)
	l.Staged = s.staged()
	if !l.Staged {
		return nil
	}
	l.Status, err = runfolder.ReadFile(runfolder.StatusPath(s.jobDir()))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	l.Files, err = listFiles(s.jobDir())
	return err
}

// open refuses a file that is no longer the one that was listed.
func (a *agent) open(r readRequest) (*os.File, error) {
	file, err := os.OpenInRoot(a.site(r.ID).jobDir(), r.File.Name)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || inode(info) != r.File.Inode {
		return nil, errors.Join(fmt.Errorf("%s was replaced while it was collected", r.File.Name), file.Close())
	}
	return file, nil
}

func (a *agent) Read(r readRequest, data *[]byte) error {
	file, err := a.open(r)
	if err != nil {
		return err
	}
	defer file.Close()
	*data, err = io.ReadAll(io.NewSectionReader(file, r.Offset, min(chunkSize, r.File.Size-r.Offset)))
	return err
}

func (a *agent) Mark(r readRequest, mark *[]byte) error {
	file, err := a.open(r)
	if err != nil {
		return err
	}
	defer file.Close()
	*mark = markOf(file, r.Offset)
	return nil
}

// markOf hashes both ends of the first size bytes of a file, which tells a log
// that has grown from a new one.
func markOf(file io.ReaderAt, size int64) []byte {
	end := min(size, 16<<10)
	hash := sha256.New()
	// What cannot be read gives another mark.
	_, _ = io.Copy(hash, io.MultiReader(io.NewSectionReader(file, 0, end), io.NewSectionReader(file, size-end, end)))
	return hash.Sum(nil)
}

// check refuses a listing that would write outside the job's folder, or too much.
// It cuts the logs.
func check(files []farFile) error {
	var total int64
	for i := range files {
		f := &files[i]
		if runfolder.IsLog(f.Name) {
			f.Size = min(f.Size, maxLogSize)
		}
		total += min(f.Size, maxJobSize+1)
		switch {
		case !filepath.IsLocal(f.Name) || filepath.Clean(f.Name) != f.Name || strings.ContainsFunc(f.Name, unicode.IsControl):
			return fmt.Errorf("its file %.200q would escape the job's folder", f.Name)
		case !comesBack(f.Name) || f.Name == "." || f.Size < 0:
			return fmt.Errorf("%.200q is no file that a worker writes", f.Name)
		case (filepath.Ext(f.Name) == ".json" || isRecord(f.Name)) && f.Size > runfolder.MaxFileSize:
			return fmt.Errorf("its file %.200q is past the limit of %d MiB", f.Name, runfolder.MaxFileSize>>20)
		case total > maxJobSize || i >= maxFiles:
			return fmt.Errorf("the job's files are past the limit of %d GiB or %d files", maxJobSize>>30, maxFiles)
		}
	}
	return nil
}

// Collect is [executor.Executor.Collect]. It changes nothing if the machine does
// not have the job, and never a point that already has its result here.
func (l *Link) Collect(ctx context.Context, task executor.Task) error {
	far, err := ask[listing](ctx, l, "List", idOf(task))
	if err != nil || !far.Staged {
		return err
	}
	if err := check(far.Files); err != nil {
		return fmt.Errorf("%s: %w", l.name, err)
	}
	have, err := listFiles(task.Dir)
	if err != nil {
		return err
	}
	changed, gone := compare(far.Files, have)
	open := func(f farFile) bool { return !settled(task.Dir, f.Name) }
	for _, f := range gone { // as when the worker has set it aside
		if open(f) {
			err = errors.Join(err, os.Remove(filepath.Join(task.Dir, f.Name)))
		}
	}
	for _, f := range changed {
		r := readRequest{ID: idOf(task), File: f}
		switch {
		case err != nil || !open(f):
		case isRecord(f.Name) && task.CheckRecord != nil:
			err = l.fetchRecord(ctx, r, task)
		default:
			err = l.fetch(ctx, r, filepath.Join(task.Dir, f.Name))
		}
	}
	status := runfolder.StatusPath(task.Dir)
	if old, _ := os.ReadFile(status); err != nil || far.Status == nil || bytes.Equal(old, far.Status) {
		return err
	}
	return runfolder.WriteBytes(status, far.Status)
}

// compare returns the far files that differ from ours, with the records last, and
// ours that are not there.
func compare(far, ours []farFile) (changed, gone []farFile) {
	left := map[string]farFile{}
	for _, f := range ours {
		left[f.Name] = f
	}
	var records []farFile
	for _, f := range far {
		our, have := left[f.Name]
		delete(left, f.Name)
		switch {
		case have && our.Size == f.Size && our.Modified.Equal(f.Modified):
		case isRecord(f.Name):
			records = append(records, f)
		default:
			changed = append(changed, f)
		}
	}
	return append(changed, records...), slices.Collect(maps.Values(left))
}

// settled reports whether a file belongs to a point that has a result which did not fail.
func settled(jobDir, name string) bool {
	point, _, inFolder := strings.Cut(name, "/")
	if !inFolder {
		return false
	}
	dir := runfolder.PointDir(jobDir, point)
	if record, err := runfolder.ReadPoint(dir); err == nil && record != nil {
		return record.Verdict != model.Failed
	}
	eval, err := runfolder.ReadEval(dir)
	return err == nil && eval != nil && eval.Verdict != model.Failed
}

// fetchRecord brings a record. One that the task refuses is kept under another
// name, which leaves its point without a result.
func (l *Link) fetchRecord(ctx context.Context, r readRequest, task executor.Task) error {
	var data bytes.Buffer
	if err := l.copyFrom(ctx, r, &data); err != nil {
		return err
	}
	path := filepath.Join(task.Dir, r.File.Name)
	if task.CheckRecord(r.File.Name, data.Bytes()) != nil {
		path = runfolder.RefusedPath(task.Dir, r.File.Name)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	err := runfolder.WriteExact(path, func(w io.Writer) error {
		_, err := data.WriteTo(w)
		return err
	})
	if err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, r.File.Modified)
}

// fetch brings one file to path. Of one that has only grown it brings the rest.
func (l *Link) fetch(ctx context.Context, r readRequest, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	grown, err := l.fetchRest(ctx, r, path)
	if err == nil && !grown {
		err = runfolder.WriteExact(path, func(w io.Writer) error { return l.copyFrom(ctx, r, w) })
	}
	if err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, r.File.Modified)
}

func (l *Link) fetchRest(ctx context.Context, r readRequest, path string) (grown bool, err error) {
	if !slices.Contains([]string{".log", ".csv", ".jsonl"}, filepath.Ext(path)) {
		return false, nil
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return false, nil
	}
	defer file.Close()
	r.Offset, err = file.Seek(0, io.SeekEnd)
	if err != nil || r.Offset > r.File.Size || r.Offset == r.File.Size && !runfolder.IsLog(path) {
		return false, err
	}
	mark, err := ask[[]byte](ctx, l, "Mark", r)
	if err != nil || !bytes.Equal(mark, markOf(file, r.Offset)) {
		return false, err
	}
	return true, cmp.Or(l.copyFrom(ctx, r, file), file.Sync())
}

func (l *Link) copyFrom(ctx context.Context, r readRequest, w io.Writer) error {
	for r.Offset < r.File.Size {
		data, err := ask[[]byte](ctx, l, "Read", r)
		if err != nil {
			return err
		}
		r.Offset += int64(len(data))
		if len(data) == 0 || r.Offset > r.File.Size {
			return fmt.Errorf("%s: %s is not of the size that was listed", l.name, r.File.Name)
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return nil
}
