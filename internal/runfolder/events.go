package runfolder

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/model"
)

// Standing says whose numbers a run's are.
type Standing string

// The standings. A run starts as unofficial.
const (
	Unofficial Standing = "unofficial"
	Staged     Standing = "staged"
	Official   Standing = "official"
	// Withdrawn runs are kept, but shown only when asked for by id.
	Withdrawn Standing = "withdrawn"
)

// State is how far a job or a run has come.
type State string

// The states. The last three are final.
const (
	StateQueued      State = "queued"
	StateBooting     State = "booting"
	StateMeasuring   State = "measuring"
	StateDone        State = "done"
	StateFailed      State = "failed"
	StateInterrupted State = "interrupted"
)

// Final reports whether no other state follows s.
func (s State) Final() bool { return s == StateDone || s == StateFailed || s == StateInterrupted }

// An Event is one line of events.jsonl: a change of a job's state or, with no
// job, of the run's state or standing.
type Event struct {
	Time     time.Time `json:"time"`
	Job      string    `json:"job,omitempty"`
	State    State     `json:"state,omitempty"`
	Standing Standing  `json:"standing,omitempty"`
	// MergedAt, beside a standing, dates the run by the merge of its change.
	MergedAt time.Time `json:"merged_at,omitzero"`
	// Replace, beside the official standing, lets the run replace whole curves.
	Replace bool `json:"replace,omitempty"`
	// Point names the point being measured.
	Point string `json:"point,omitempty"`
	// Handle is what the executor calls the job.
	Handle string `json:"handle,omitempty"`
	// Attached, beside a handle, says that the job ends when the run's process does.
	Attached bool `json:"attached,omitempty"`
	// WorkedSeconds, at the end of one try of a job, is how long its worker was at work.
	// It is set for jobs that go on unwatched, whose events may be written hours late.
	WorkedSeconds float64 `json:"worked_s,omitempty"`
	// Refused are the jobs of the run's plan that cannot run.
	Refused []RefusedJob `json:"refused,omitempty"`
	// Cause and LogTail say why a job failed: the reason, and the last lines
	// that its engine wrote.
	Cause   *model.Reason `json:"cause,omitempty"`
	LogTail []string      `json:"log_tail,omitempty"`
}

// Append adds an event to the run, stamped now unless it has a time. Calls for
// one run must not overlap.
func (f *Folder) Append(e Event) error {
	if e.Time.IsZero() {
		e.Time = time.Now().UTC()
	}
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(EventsPath(f.Dir), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	if err = mendLastLine(file); err == nil {
		_, err = file.Write(append(secret.HideJSON(line), '\n'))
	}
	return errors.Join(err, file.Close())
}

// mendLastLine makes the file end with a whole line. It ends one that lacks
// only its line feed, and drops one that a kill or a full disk cut short.
func mendLastLine(file *os.File) error {
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil || end == 0 {
		return err
	}
	last := []byte{0}
	if _, err := file.ReadAt(last, end-1); err != nil || last[0] == '\n' {
		return err
	}
	data, err := io.ReadAll(io.NewSectionReader(file, 0, end))
	if err != nil {
		return err
	}
	start := bytes.LastIndexByte(data, '\n') + 1
	if !json.Valid(textfile.Decode(data[start:])) {
		return file.Truncate(int64(start))
	}
	_, err = file.WriteString("\n")
	return err
}

// Events reads the run's events, oldest first. A last line that a kill cut
// short is left out, and so are the run's secrets.
func (f *Folder) Events() ([]Event, error) {
	path := EventsPath(f.Dir)
	data, err := ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if bytes.Contains(data, []byte(`"cause"`)) || bytes.Contains(data, []byte(`"log_tail"`)) {
		data = SecretsOf(f.Dir).HideJSON(data)
	}
	var events []Event
	var faults diag.List
	number := 0
	for line := range bytes.Lines(data) {
		number++
		var e Event
		switch err := json.Unmarshal(line, &e); {
		case err == nil:
			events = append(events, e)
		case len(bytes.TrimSpace(line)) > 0 && bytes.HasSuffix(line, []byte("\n")):
			faults.Add(diag.Place{File: path, Line: number}, "bad-json", err.Error(), "each line is one JSON object; repair or remove this one")
		}
	}
	return events, faults.Err()
}

// Status returns the standing and the state that events leave a run in. A run
// that was killed keeps the state [StateMeasuring]; see [Unattended].
func Status(events []Event) (Standing, State) {
	standing, state := Unofficial, StateMeasuring
	for _, e := range events {
		if e.Job == "" && e.Standing != "" {
			standing = e.Standing
		}
		if e.Job == "" && e.State != "" {
			state = e.State
		}
	}
	return standing, state
}
