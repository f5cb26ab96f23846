package review

import "time"

// Options names a change, and gives what is known of it besides its commits.
type Options struct {
	Dir     string // the project; "" is the working directory
	BaseRef string
	HeadRef string // "" is the working tree

	PR int // the pull request's number; 0 if unknown
	// Repository is where pull requests live, as the changelog takes it.
	Repository string
	// Date is the day against which last days are held. By default it is that
	// of the later commit, in UTC.
	Date time.Time
	// AllEvals and EvalsOnly are the sweep's modifiers, which change the plan.
	AllEvals, EvalsOnly bool

	// Description is the pull request's title and text.
	Description string
	// Recipes is a checkout of the engine's published recipes.
	Recipes string
	// Runs hold the evidence of the sweep. Of those that have a point, the
	// first with a valid one counts.
	Runs []Run
	// Store has the official results that the runs are compared with: a file or
	// a PostgreSQL URL. With none, nothing is compared.
	Store string

	// SignOff is the newest one that holds for the head, or nil.
	SignOff *SignOff
	// Forge is nil where there is none to ask, as on a laptop.
	Forge *Forge
}

// A Run is a run folder or, for a sweep of upstream's workflow, a folder of its
// artifacts. Only the latter needs the fields after Dir. Its commit is by default
// the one that its artifacts name, and with Jobs it may have no Dir.
type Run struct {
	Dir    string
	ID     int64
	Commit string
	// Jobs are those of the workflow's latest attempt.
	Jobs []Job
}

// A Job is one job of a workflow. Its conclusion is the forge's word, such as "success".
type Job struct{ Name, Conclusion string }

// A SignOff is a reviewer's filled-in checklist.
type SignOff struct {
	Signer string // a login
	Text   string // Markdown
}

// Forge holds the facts that only the forge has.
type Forge struct {
	// Author is the login of whoever opened the pull request.
	Author string
	// Owners says how the signer stands to a changed path, which is given from
	// the top of the repository. It is nil if the base names no code owners.
	Owners func(path string) Ownership
	// Reuse is the newest authorised reuse command, or nil.
	Reuse *Reuse
	// Linked looks up a pull request that the sign-off links, in a repository
	// named OWNER/NAME. It may be nil.
	Linked func(repository string, number int) (Linked, error)
}

// Ownership is the answer for one path.
type Ownership struct {
	// File and Line are those of the last rule that matches, and Owners its owners.
	File   string
	Line   int
	Owners []string
	// Covered is set if the signer may sign for the path, or it has no owner.
	Covered bool
	// Unknown says why it could not be told, such as a team that cannot be read.
	Unknown string
}

// Reuse is what a reuse command selects.
type Reuse struct {
	By    string // a login
	RunID int64  // 0 if no run fits
	// Refusal says why no run fits.
	Refusal string
}

// Linked is a pull request of another repository.
type Linked struct {
	Merged bool
	// Diff is its patch, or "" if that was not read.
	Diff string
}
