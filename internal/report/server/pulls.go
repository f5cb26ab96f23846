package server

import (
	"context"
	"time"
)

// A Pull is an open pull request, as the bot last saw it.
type Pull struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	URL    string `json:"url"`
	Author string `json:"author"`
	Head   string `json:"head"`
	Draft  bool   `json:"draft"`
	Fork   bool   `json:"fork"`
	// Status is the commit status: success, pending, failure or error.
	Status string `json:"status"`
	// Move is whose it is: author, writer, owner, admin or bot. Who are their logins, where known.
	Move string   `json:"move"`
	Who  []string `json:"who"`
	// Next is the next step, in a sentence.
	Next     string    `json:"next"`
	Blockers []Blocker `json:"blockers"`
	// Losses say where the results of the head are worse than earlier ones. They need not block it.
	Losses []string `json:"losses"`
	Rows   int      `json:"rows"`
	Evals  int      `json:"evals"`
	// Run is the newest sweep, or null.
	Run       *PullRun  `json:"run"`
	UpdatedAt time.Time `json:"updated_at"`
}

// A Blocker is a check whose status is fail or human.
type Blocker struct {
	Check  int    `json:"check"`
	Name   string `json:"name"`
	Status string `json:"status"`
	Reason string `json:"reason"`
}

// A PullRun is a pull request's sweep.
type PullRun struct {
	ID    int64  `json:"id,string"`
	State string `json:"state"`
	Ended bool   `json:"ended"`
	// Stored is set once it has a page. A fork's has none until it has ended.
	Stored bool `json:"stored"`
	// OutOfDate is set if the head has another plan.
	OutOfDate bool `json:"out_of_date"`
	// Problems say why it lacks points.
	Problems  []string `json:"problems"`
	Measured  int      `json:"measured"`
	Planned   int      `json:"planned"`
	Simulated bool     `json:"simulated"`
}

// OpenPulls is what a bot knows of its forge.
type OpenPulls struct {
	Pulls []Pull `json:"pulls"`
	// Notice says why the list may be out of date, such as a forge that is down.
	Notice string `json:"notice,omitempty"`
}

type pullList struct {
	// Bot is false on a server that knows of no forge.
	Bot bool `json:"bot"`
	OpenPulls
}

// ListPulls makes the server list the pull requests that open returns.
func ListPulls(open func() OpenPulls) Option { return func(s *site) { s.pulls = open } }

func (s *site) listPulls(context.Context, *noParams) (pullList, error) {
	list := pullList{Bot: s.pulls != nil}
	if list.Bot {
		list.OpenPulls = s.pulls()
	}
	list.Pulls = append([]Pull{}, list.Pulls...)
	return list, nil
}
