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
	Rows     int       `json:"rows"`
	Evals    int       `json:"evals"`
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

// A PullRun is a pull request's sweep. It is in the store once it has Ended.
type PullRun struct {
	ID        int64  `json:"id,string"`
	State     string `json:"state"`
	Ended     bool   `json:"ended"`
	Measured  int    `json:"measured"`
	Planned   int    `json:"planned"`
	Simulated bool   `json:"simulated"`
}

type pullList struct {
	// Bot is false on a server that knows of no forge.
	Bot   bool   `json:"bot"`
	Pulls []Pull `json:"pulls"`
}

// ListPulls makes the server list the pull requests that open returns.
func ListPulls(open func() []Pull) Option { return func(s *site) { s.pulls = open } }

func (s *site) listPulls(context.Context, *noParams) (pullList, error) {
	list := pullList{Bot: s.pulls != nil, Pulls: []Pull{}}
	if list.Bot {
		list.Pulls = append(list.Pulls, s.pulls()...)
	}
	return list, nil
}
