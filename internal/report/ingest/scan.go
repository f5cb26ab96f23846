package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/peer"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// Given is what the caller knows of upstream's artifacts, which do not say it
// themselves. It has no bearing on run folders, or on rows that name their run.
type Given struct {
	RunID   int64
	Attempt int
	Date    time.Time
	// Setup is for the files of other load generators alone.
	Setup peer.Setup
}

// A Batch is what some paths hold.
type Batch struct {
	// Folders are the run folders, which are yet to be read.
	Folders []Folder
	// Runs are those of upstream's files.
	Runs []*Run
	// JobCounts name no run. They are keyed by their file.
	JobCounts map[string][]JobCount
	Refused   []Refusal
	Notes     []string
	// Skipped counts the files that hold no results.
	Skipped int

	given   Given
	named   map[int64]*Run
	unnamed map[string]*Run
	listed  map[int64]listedStart
	temp    []string
	// selfNamed is set once something is read that given has no bearing on.
	selfNamed bool
	// peerPoints counts the points of other load generators, and peerSkipped
	// their results that were passed over for want of a setup.
	peerPoints, peerSkipped int
}

// An entry is a file or folder that a scan has come to.
type entry struct {
	path string // on disk
	name string // for people: root, then rel
	root string // as the caller named it
	rel  string // within root and its archives
	// tail is rel after the last few names of root's absolute path. Ids and
	// lengths are looked for in it.
	tail     string
	modified time.Time
	// left is what the archive that the entry lies in may still expand to, and
	// depth counts such archives.
	left       *allowance
	depth      int
	unofficial bool
	// unasked is set for a list of runs that is read because it lies beside what was named.
	unasked bool
	// bundle is the name of the tar archive that the entry lies in. People make
	// those of one run each, while a forge makes a zip of each artifact.
	bundle string
}

func (e entry) child(name string) entry {
	e.path, e.name = filepath.Join(e.path, name), filepath.Join(e.name, name)
	e.rel, e.tail = path.Join(e.rel, name), path.Join(e.tail, name)
	return e
}

// Scan reads each path: a run folder, a project, an artifact, an archive, a JSON
// file, or a folder of any of these. A path that is missing is an error, and all
// other trouble is a refusal. The batch must be closed.
func Scan(ctx context.Context, paths []string, given Given) (*Batch, error) {
	b := &Batch{
		JobCounts: map[string][]JobCount{}, given: given,
		named: map[int64]*Run{}, unnamed: map[string]*Run{}, listed: map[int64]listedStart{},
	}
	const fix = "name a run folder, a folder or archive of results, a JSON file, or the id of a run under " + runfolder.RunsDir
	for _, root := range paths {
		if _, err := os.Stat(root); err != nil {
			return nil, diag.WithFix(fmt.Errorf("read %s: %w", root, errors.Unwrap(err)), fix)
		}
	}
	for _, root := range paths {
		absolute, err := filepath.Abs(root)
		if err != nil {
			return nil, errors.Join(err, b.Close())
		}
		names := strings.Split(filepath.ToSlash(absolute), "/")
		e := entry{path: root, name: root, root: root, tail: path.Join(names[max(0, len(names)-4):]...)}
		if !b.visit(ctx, e) && ctx.Err() == nil {
			b.refuse(diag.Place{File: root}, BadFile, diag.WithFix(errors.New("it holds no run folder and no results"), fix))
		}
		if beside := archiveStem(filepath.Clean(root)) + ".runs.json"; !slices.Contains(paths, beside) {
			if _, err := os.Stat(beside); err == nil {
				b.readFile(entry{path: beside, name: beside, root: beside, unasked: true})
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.finish()
	return b, nil
}

// Close removes what the batch's archives were expanded to.
func (b *Batch) Close() (err error) {
	for _, dir := range b.temp {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}

func (b *Batch) refuse(at diag.Place, code string, err error) {
	b.Refused = append(b.Refused, Refuse(at, 1, code, err))
}

// sideArtifact matches the paths in artifacts that hold logs and traces.
var sideArtifact = regexp.MustCompile(`(^|/)((eval_|multinode_)?server_logs|(eval_)?gpu_metrics|power_audit|agentic)_[^/]*_conc[^/]*/`)

func isJSON(name string) bool {
	return strings.EqualFold(path.Ext(strings.TrimSuffix(name, ".gz")), ".json")
}

// visit reports whether it found anything, good or bad.
func (b *Batch) visit(ctx context.Context, e entry) bool {
	info, err := os.Stat(e.path)
	if err == nil {
		e.modified = info.ModTime()
	}
	switch {
	case ctx.Err() != nil:
		return false
	case err == nil && info.IsDir():
		return b.visitFolder(ctx, e)
	case e.rel != "" && (!isJSON(e.name) && !isArchive(e.name) && !isPeerLines(e) || peer.IsPart(e.tail) || sideArtifact.MatchString(archiveStem(e.rel)+"/")):
		b.Skipped++
		return false
	case err != nil:
		b.refuse(diag.Place{File: e.name}, BadFile, errors.Unwrap(err))
	case e.rel != "" && !info.Mode().IsRegular():
		b.refuse(diag.Place{File: e.name}, BadFile, errors.New("it is not a plain file"))
	case isArchive(e.name):
		return b.visitArchive(ctx, e)
	default:
		skipped := b.Skipped
		b.readFile(e)
		return b.Skipped == skipped
	}
	return true
}

func (b *Batch) visitFolder(ctx context.Context, e entry) (found bool) {
	if runfolder.IsRun(e.path) {
		b.Folders, b.selfNamed = append(b.Folders, Folder{Dir: e.path, Name: e.name}), true
		return true
	}
	if _, err := os.Stat(filepath.Join(e.path, runfolder.RunsDir)); err == nil {
		return b.visitFolder(ctx, e.child(runfolder.RunsDir))
	}
	if info, err := os.Stat(runfolder.EvalMetaPath(e.path)); err == nil {
		e.modified = info.ModTime()
		b.visitEvalFolder(e)
		return true
	}
	children, err := os.ReadDir(e.path)
	if err != nil {
		b.refuse(diag.Place{File: e.name}, BadFile, errors.Unwrap(err))
		return true
	}
	for _, c := range children {
		child := e.child(c.Name())
		hidden := strings.HasPrefix(c.Name(), ".") || c.Name() == "__MACOSX" || c.Name() == "node_modules"
		if runfolder.HoldsSetAside(child.path) {
			continue
		}
		// Links to folders could make a circle, and a run folder is not descended into.
		if info, err := os.Stat(child.path); hidden || c.Type()&fs.ModeSymlink != 0 && err == nil && info.IsDir() && !runfolder.IsRun(child.path) {
			continue
		}
		found = b.visit(ctx, child) || found
	}
	return found
}

func (b *Batch) visitEvalFolder(e entry) {
	at := diag.Place{File: e.name}
	evals, faults := readEvalFolder(e.path, e.tail)
	if len(evals)+len(faults) == 0 {
		faults = []error{errors.New("the eval left no results file")}
	}
	for _, err := range faults {
		b.refuse(at, BadRow, errors.New(strings.ReplaceAll(err.Error(), e.path, e.name)))
	}
	for _, eval := range evals {
		run, from := b.runOf(e.child(runfolder.EvalMetaFile))
		from.At = at
		run.Evals = append(run.Evals, eval.versioned(from))
	}
}

func (b *Batch) visitArchive(ctx context.Context, e entry) bool {
	e.depth++
	if e.depth == 1 {
		e.left = newAllowance()
	}
	dir, err := os.MkdirTemp("", "infersweep-archive-")
	if err == nil {
		b.temp = append(b.temp, dir)
		err = expand(ctx, e, dir)
	}
	if err != nil {
		b.refuse(diag.Place{File: e.name}, BadFile, err)
		return true
	}
	e.path = dir
	if !isZip(e.name) {
		e.bundle = e.name
	}
	return b.visitFolder(ctx, e)
}
