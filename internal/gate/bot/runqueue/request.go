// Package runqueue carries out the runs that the bot asks for.
//
// A request is planned and measured by a process of its own, in a copy of one
// commit's files, with only the allowed variables in its environment. That
// process ends with the bot, as if killed, and the next one resumes its run.
//
// A new run copies each point of an earlier one that is still good, by the rule
// in package sweep, and measures only the rest.
package runqueue

import (
	"path/filepath"
	"time"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Scope is what a pull request's labels do to its plan.
type Scope struct {
	Trim      bool `json:"trim,omitempty"`
	AllEvals  bool `json:"all_evals,omitempty"`
	EvalsOnly bool `json:"evals_only,omitempty"`
	Fast      bool `json:"fast,omitempty"`
}

// Full returns the scope of a run that can be published.
func (s Scope) Full() Scope { return Scope{AllEvals: s.AllEvals} }

// Partial reports whether the scope measures less than the full sweep. Such a run
// can never be reused or staged.
func (s Scope) Partial() bool { return s != s.Full() }

// A Change is the range of commits that a run is for.
type Change struct {
	// The change runs from Base to Commit. Settings is the commit whose pools serve it.
	Base     git.Commit `json:"base"`
	Commit   git.Commit `json:"commit"`
	Settings git.Commit `json:"settings"`
	Scope    Scope      `json:"scope,omitzero"`
	// Fork is set for code that is not trusted.
	Fork bool `json:"fork,omitempty"`
}

// A Request asks for one run.
type Request struct {
	Change
	Run      int64 `json:"run"`
	Pull     int   `json:"pull"`
	Canary   bool  `json:"canary,omitempty"`
	FailFast bool  `json:"fail_fast,omitempty"`
	// PullURL is the address of the pull request, which the run's changelog entries get.
	PullURL string `json:"pull_url,omitempty"`
	// Local is set if it needs this machine to itself.
	Local bool `json:"local,omitempty"`
	// Points counts the points and evals of its plan.
	Points    int  `json:"points"`
	Simulated bool `json:"simulated,omitempty"`
	// Sources are the runs whose points it may take over, the best first.
	Sources []int64 `json:"sources,omitempty"`
	// Plan identifies the plan that it was made for.
	Plan string `json:"plan"`
	// Asked identifies the labelling or the command that it answers.
	Asked string `json:"asked,omitempty"`
	// MergedAt is set for the run that a merge publishes.
	MergedAt time.Time `json:"merged_at,omitzero"`
	// SpotCheck is set for a spot check, which has no pull request.
	SpotCheck *SpotCheck `json:"spot_check,omitempty"`
}

// A Task is a request and its places on disk, all absolute.
type Task struct {
	Request
	// Repo holds the commits, and Runs the sources.
	Repo, Runs string
	// Dir is the task's own, and holds its checkout.
	Dir string
	// Contain asks that the commit's code run only in containers.
	Contain bool
}

// The files of a task's folder.
const (
	requestFile = "order.json"
	cancelFile  = "cancel"
	lockFile    = "lock"
	checkoutDir = "checkout"
)

// Checkout returns the project in which the task is planned and measured.
func (t Task) Checkout() string { return filepath.Join(t.Dir, checkoutDir) }

// project returns the bot's own folder.
func (t Task) project() string { return runfolder.ProjectOf(runfolder.RunDir(t.Runs, t.Run)) }

// RunDir returns the run's folder while it is measured.
func (t Task) RunDir() string {
	return runfolder.RunDir(filepath.Join(t.Checkout(), runfolder.RunsDir), t.Run)
}
