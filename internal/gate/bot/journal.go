package bot

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A journal is a folder with a subfolder for each pull request. Deliveries and
// endings are files that any process writes, once. The header and the records are
// replaced whole, under the lock.
type journal string

const (
	headerFile = "book.json"
	recordFile = "record.json"
	doneFile   = "done" // nothing is left to do for a closed pull request
)

// The header says which repository the journal is for, and since when.
type header struct {
	Repository string `json:"repository"`
	// Begun is when the bot first ran, and Listed when it last listed the closed pull requests.
	Begun  time.Time `json:"begun"`
	Listed time.Time `json:"listed"`
}

// covers reports whether a merge is the bot's to publish. Earlier ones are history.
func (b header) covers(p forge.Pull) bool { return !p.MergedAt.Before(b.Begun) }

// A delivery is what a signed event said about a label or a note.
type delivery struct {
	Sender string     `json:"sender"`
	Head   git.Commit `json:"head,omitempty"`
	// Labels are all that the pull request then had. Gitea does not name the new Label.
	Label  string   `json:"label,omitempty"`
	Labels []string `json:"labels,omitempty"`
	// Note is a note's key, and Text the digest of its body.
	Note string `json:"note,omitempty"`
	Text string `json:"text,omitempty"`
	Edit bool   `json:"edit,omitempty"`
}

// A record is what the bot has seen and decided of one pull request.
type record struct {
	// Heads and Requests are oldest first.
	Heads    []git.Commit       `json:"heads"`
	Requests []*recordedRequest `json:"orders"`
	// Reviews holds the digest of each review's first text, since no forge tells of its edits.
	Reviews map[string]string `json:"reviews"`
	// Results holds what came of each command, by its key.
	Results map[string]*commandResult `json:"acts"`
	// Retry is the key of the last command that asked for the missing points.
	Retry string `json:"retry,omitempty"`
	// Shown holds the open checks that the comment has, and Checks its text of all checks.
	Shown  map[int]shown `json:"shown"`
	Checks string        `json:"verdict,omitempty"`
}

// A recordedRequest is a run that the bot has asked for.
type recordedRequest struct {
	runqueue.Request
	// Shared is the digest of the change's edits to shared scripts, as in its plan.
	Shared    string `json:"shared"`
	Cancelled bool   `json:"cancelled,omitempty"`
	Published bool   `json:"published,omitempty"`
	// Refusal says which official points publishing it would lose.
	Refusal string `json:"refusal,omitempty"`
}

// shown says since when, by the forge's clock, people could read a check's findings.
type shown struct {
	Digest string    `json:"digest"`
	Since  time.Time `json:"since"`
}

// An ending says that a requested run has ended.
type ending struct {
	Problem string `json:"problem,omitempty"`
}

func digest(v ...any) string {
	data, _ := json.Marshal(v) // plain data
	return fmt.Sprintf("%x", sha256.Sum256(data))[:32]
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (j journal) path(number int, name string) string {
	return filepath.Join(string(j), strconv.Itoa(number), name)
}

func (j journal) lock(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(filepath.Join(string(j), "lock"))
	_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	return func() { _ = lock.Close() }, err
}

// read leaves v as it is if there is no such file.
func read(path string, v any) error {
	if err := runfolder.ReadJSON(path, v); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return diag.WithFix(fmt.Errorf("read the journal: %w", err), "restore the file from a backup, or remove it to forget what it held")
	}
	return nil
}

func (j journal) header() (b header, err error) {
	err = read(filepath.Join(string(j), headerFile), &b)
	return b, err
}

func (j journal) saveHeader(b header) error {
	return runfolder.WriteJSON(filepath.Join(string(j), headerFile), b)
}

func (j journal) begin(repository string, now time.Time) error {
	switch b, err := j.header(); {
	case err != nil:
		return err
	case b.Repository == "":
		now = now.UTC().Truncate(time.Second)
		return j.saveHeader(header{repository, now, now})
	case !strings.EqualFold(b.Repository, repository):
		return diag.WithFix(fmt.Errorf("this folder holds the journal of %s, not %s", b.Repository, repository),
			"give each repository a folder of its own, with -C; after a rename, change the name in %s", filepath.Join(string(j), headerFile))
	}
	return nil
}

func (j journal) add(number int) error { return os.MkdirAll(j.path(number, ""), 0o700) }

func (j journal) write(number int, name string, v any) error {
	if err := j.add(number); err != nil {
		return err
	}
	return runfolder.WriteJSON(j.path(number, name), v)
}

// addDelivery keeps a delivery. One that arrives twice has one file.
func (j journal) addDelivery(number int, f delivery) error {
	return j.write(number, "fact-"+digest(f)+".json", f)
}

func (j journal) deliveries(number int) ([]delivery, error) {
	names, _ := fs.Glob(os.DirFS(j.path(number, "")), "fact-*.json")
	deliveries := make([]delivery, len(names))
	for i, name := range names {
		if err := read(j.path(number, name), &deliveries[i]); err != nil {
			return nil, err
		}
	}
	return deliveries, nil
}

func (j journal) record(number int) (*record, error) {
	r := &record{Reviews: map[string]string{}, Results: map[string]*commandResult{}, Shown: map[int]shown{}}
	return r, read(j.path(number, recordFile), r)
}

func endingFile(o runqueue.Request) string { return fmt.Sprintf("ended-%d.json", o.Run) }

func (j journal) end(o runqueue.Request, e ending) error { return j.write(o.Pull, endingFile(o), e) }

// ending returns nil for a request that has not ended.
func (j journal) ending(o runqueue.Request) (e *ending, err error) {
	err = read(j.path(o.Pull, endingFile(o)), &e)
	return e, err
}

func (j journal) setDone(number int, done bool) error {
	if !done {
		return os.RemoveAll(j.path(number, doneFile))
	} else if !exists(j.path(number, "")) {
		return nil
	}
	return os.WriteFile(j.path(number, doneFile), nil, 0o644)
}

func (j journal) unfinished() (numbers []int) {
	entries, _ := os.ReadDir(string(j))
	for _, entry := range entries {
		if number, err := strconv.Atoi(entry.Name()); err == nil && number > 0 && !exists(j.path(number, doneFile)) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
