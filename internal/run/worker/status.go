package worker

import (
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// Status is the content of status.json: how far the latest worker of a job has come.
type Status struct {
	State runfolder.State `json:"state"`
	Node  string          `json:"node,omitempty"`
	// Point is being measured, and Done of its Total requests have ended.
	Point     string `json:"point,omitempty"`
	WarmingUp bool   `json:"warming_up,omitempty"`
	Done      int    `json:"done,omitempty"`
	Total     int    `json:"total,omitempty"`
	// A measurement that time ends has run for Seconds of its LimitSeconds.
	Seconds      int `json:"elapsed_s,omitempty"`
	LimitSeconds int `json:"limit_s,omitempty"`
	// Finished names the points to which this worker gave a result.
	Finished []string `json:"finished,omitempty"`
	// WorkedSeconds is how long this worker had been at work when it wrote the status.
	WorkedSeconds float64 `json:"worked_s,omitempty"`

	Cause   *model.Reason `json:"cause,omitempty"`
	LogTail []string      `json:"log_tail,omitempty"`
	// Machine is set if the failure is the machine's, so that another try may succeed.
	Machine bool `json:"machine,omitempty"`
	// OutOfBudget is set on a job that is done since its budget was spent.
	OutOfBudget bool `json:"out_of_budget,omitempty"`
	// SpentUSD, in a final status, is the most that this worker has spent on a hosted API.
	SpentUSD float64 `json:"spent_usd,omitempty"`
	// HeldAt is the URL of a failed engine that is being kept up.
	HeldAt string `json:"held_at,omitempty"`
}

// ReadStatus returns the status of the job at dir, which is queued if no worker
// has written one.
func ReadStatus(dir string) (Status, error) {
	status := Status{State: runfolder.StateQueued}
	err := runfolder.ReadJSON(runfolder.StatusPath(dir), &status)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return status, err
}

// A reporter keeps status.json up to date.
type reporter struct {
	path string
	// began is when the worker did, or zero in a process that only files another's results.
	began   time.Time
	mu      sync.Mutex
	status  Status
	written time.Time
}

// set changes the status and writes it.
func (r *reporter) set(change func(*Status)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.status)
	r.written = time.Now()
	if !r.began.IsZero() {
		r.status.WorkedSeconds = r.written.Sub(r.began).Seconds()
	}
	return runfolder.WriteJSON(r.path, r.status)
}

// tick is set for a change that may as well be lost. It writes once a second at most.
func (r *reporter) tick(change func(*Status)) {
	r.mu.Lock()
	due := time.Since(r.written) >= time.Second
	r.mu.Unlock()
	if due {
		_ = r.set(change)
	}
}
