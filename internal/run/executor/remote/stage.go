package remote

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// chunkSize is the most bytes of files in one call.
const chunkSize = 2 << 20

// A stagedFile is one file of the copy of the project.
type stagedFile = struct {
	// Path starts at the project.
	Path string
	// Blob is the name under which it is sent, which starts with its hash.
	Blob string
	// Own is set for a file of the job's folder, which the job may change.
	Own      bool
	Modified time.Time
}

type (
	chunk = struct {
		Blob   string
		Offset int64
		Data   []byte
		Last   bool
	}
	layout = struct {
		ID    jobID
		Files []stagedFile
	}
)

// executableSuffix ends the name of a blob that is a program.
const executableSuffix = "-x"

// Stage is [executor.Executor.Stage]. It sends only the inputs that the machine
// lacks, and stops an earlier try of the job.
func (l *Link) Stage(ctx context.Context, task executor.Task) error {
	var list shipment
	for _, input := range task.Inputs {
		from := input
		if !filepath.IsAbs(from) {
			from = filepath.Join(task.Project, from)
		}
		if err := list.add(from, executor.StagedPath(input), false, nil); err != nil {
			return fmt.Errorf("read an input of the job: %w", err)
		}
	}
	if err := list.add(task.Dir, jobDirInProject(idOf(task)), true, nil); err != nil {
		return err
	}
	l.staging.Lock()
	defer l.staging.Unlock()
	lacking, err := ask[[]int](ctx, l, "Lacks", list.files)
	if err != nil {
		return err
	}
	s := sender{link: l}
	for i, file := range list.files {
		if _, lacks := slices.BinarySearch(lacking, i); !lacks {
			continue
		}
		if err := s.send(ctx, list.sources[i], file.Blob); err != nil {
			return err
		}
	}
	if err := s.flush(ctx); err != nil {
		return err
	}
	return l.call(ctx, "Lay", layout{idOf(task), list.files}, new(none))
}

// A shipment lists files, and where each lies on this machine.
type shipment struct {
	files   []stagedFile
	sources []string
}

// add follows links, of which the Hub cache is made. above has the folders that from lies in.
func (s *shipment) add(from, to string, own bool, above []fs.FileInfo) error {
	info, err := os.Stat(from)
	switch {
	case errors.Is(err, fs.ErrNotExist) && above != nil: // a link to nothing
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return s.addFile(from, stagedFile{Path: to, Own: own, Modified: info.ModTime()}, info)
	case !info.IsDir() || slices.ContainsFunc(above, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) }):
		return nil
	}
	entries, err := os.ReadDir(from)
	for _, e := range entries {
		if err == nil && e.Name() != ".git" && e.Name() != ".infersweep" {
			err = s.add(filepath.Join(from, e.Name()), filepath.Join(to, e.Name()), own, append(above, info))
		}
	}
	return err
}

func (s *shipment) addFile(from string, file stagedFile, info fs.FileInfo) (err error) {
	if file.Own {
		file.Blob, err = hashFile(from)
		file.Blob += "-" + rand.Text()
	} else {
		file.Blob, err = hashOnce(from, info)
	}
	if info.Mode()&0o100 != 0 {
		file.Blob += executableSuffix
	}
	s.files, s.sources = append(s.files, file), append(s.sources, from)
	return err
}

// hashes keeps each job from reading the same large inputs again.
var hashes sync.Map

func hashOnce(path string, info fs.FileInfo) (string, error) {
	key := fmt.Sprint(path, " ", info.Size(), info.ModTime().UnixNano())
	if hash, ok := hashes.Load(key); ok {
		return hash.(string), nil
	}
	hash, err := hashFile(path)
	if err == nil && time.Since(info.ModTime()) > time.Second { // a newer file could change within the clock's tick
		hashes.Store(key, hash)
	}
	return hash, err
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// A sender cuts large files into calls, and joins small ones.
type sender struct {
	link   *Link
	chunks []chunk
	size   int
}

func (s *sender) send(ctx context.Context, path, blob string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for offset := int64(0); ; offset += chunkSize {
		data, err := io.ReadAll(io.LimitReader(file, chunkSize))
		if err != nil {
			return err
		}
		last := len(data) < chunkSize
		s.chunks, s.size = append(s.chunks, chunk{blob, offset, data, last}), s.size+len(data)
		if s.size >= chunkSize {
			err = s.flush(ctx)
		}
		if err != nil || last {
			return err
		}
	}
}

func (s *sender) flush(ctx context.Context) error {
	chunks := s.chunks
	s.chunks, s.size = nil, 0
	return s.link.call(ctx, "Put", chunks, new(none))
}

// blobTime is the time of every whole blob. Jobs get links to blobs, so a job that
// writes to its input changes the blob, and with it this time.
var blobTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func (a *agent) blob(name string) string { return filepath.Join(a.root, "blobs", name) }

// Lacks gives the positions of the files that must be sent.
func (a *agent) Lacks(files []stagedFile, lacking *[]int) error {
	seen := map[string]bool{}
	for i, file := range files {
		info, err := os.Stat(a.blob(file.Blob))
		if !seen[file.Blob] && (err != nil || !info.ModTime().Equal(blobTime)) {
			*lacking = append(*lacking, i)
		}
		seen[file.Blob] = true
	}
	return os.MkdirAll(a.blob(""), 0o755)
}

func (a *agent) Put(chunks []chunk, _ *none) error {
	for _, c := range chunks {
		partial := a.blob(c.Blob + ".partial-" + strconv.Itoa(os.Getpid()))
		err := writeChunk(partial, c)
		if err == nil && c.Last {
			err = finishBlob(partial, a.blob(c.Blob))
		}
		if err != nil {
			return errors.Join(err, os.RemoveAll(partial))
		}
	}
	return nil
}

func writeChunk(path string, c chunk) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(c.Data, c.Offset)
	return errors.Join(err, file.Close())
}

func finishBlob(partial, blob string) error {
	hash, err := hashFile(partial)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(filepath.Base(blob), hash) {
		return errors.New("a file changed while it was sent")
	}
	mode := fs.FileMode(0o644)
	if strings.HasSuffix(blob, executableSuffix) {
		mode = 0o755
	}
	if err := errors.Join(os.Chmod(partial, mode), os.Chtimes(partial, time.Now(), blobTime)); err != nil {
		return err
	}
	return os.Rename(partial, blob)
}

// Lay makes the copy of the project from blobs.
func (a *agent) Lay(l layout, _ *none) error {
	s := a.site(l.ID)
	if err := s.clear(a.ctx); err != nil {
		return err
	}
	a.folders.Lock()
	defer a.folders.Unlock()
	jobFile := runfolder.JobPath(jobDirInProject(l.ID))
	if i := slices.IndexFunc(l.Files, func(f stagedFile) bool { return f.Path == jobFile }); i >= 0 {
		last := len(l.Files) - 1
		l.Files[i], l.Files[last] = l.Files[last], l.Files[i]
	}
	for _, file := range l.Files {
		if err := a.layFile(file, filepath.Join(s.project(), file.Path)); err != nil {
			return err
		}
	}
	return nil
}

func (a *agent) layFile(file stagedFile, path string) error {
	blob := a.blob(file.Blob)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.RemoveAll(path)); err != nil {
		return err
	}
	if file.Own {
		return errors.Join(os.Rename(blob, path), os.Chtimes(path, time.Now(), file.Modified))
	}
	_ = os.Chtimes(blob, time.Now(), time.Time{}) // it has been used; a missing one shows below
	if os.Link(blob, path) == nil {
		return nil
	}
	return os.Symlink(blob, path) // some network disks have no hard links
}

// pruneBlobs removes the blobs that no job has used for a month.
func (a *agent) pruneBlobs() {
	entries, _ := os.ReadDir(a.blob(""))
	for _, e := range entries {
		var stat unix.Stat_t
		if unix.Stat(a.blob(e.Name()), &stat) == nil && time.Since(time.Unix(stat.Ctim.Unix())) > 30*24*time.Hour {
			_ = os.Remove(a.blob(e.Name()))
		}
	}
}
