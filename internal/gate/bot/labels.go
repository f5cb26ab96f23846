package bot

import (
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
)

// recommendedLabel is the sweep label that the comment asks for.
const recommendedLabel = "full-sweep-fail-fast"

// A mode is how a sweep label has its sweep run.
type mode struct{ trim, canary, failFast bool }

// sweepLabels are those of upstream's run-sweep.yml.
var sweepLabels = map[string]mode{
	"sweep-enabled":                  {trim: true},
	recommendedLabel:                 {canary: true, failFast: true},
	"full-sweep-enabled":             {canary: true},
	"full-sweep-fail-fast-no-canary": {failFast: true},
	"non-canary-full-sweep-enabled":  {},
}

// labelOptions is what a pull request's labels ask for.
type labelOptions struct {
	// names are its sweep labels. Only exactly one asks for a sweep.
	names []string
	mode
	scope    runqueue.Scope
	priority int
}

func readLabels(labels []string) (w labelOptions) {
	has := func(name string) bool { return containsFold(labels, name) }
	for _, label := range labels {
		if m, ok := sweepLabels[strings.ToLower(label)]; ok {
			w.names, w.mode = append(w.names, label), m
		}
	}
	w.scope = runqueue.Scope{Trim: w.trim, AllEvals: has("all-evals"), EvalsOnly: has("evals-only"), Fast: has("agentx-fast")}
	switch {
	case has("skip_queue"):
		w.priority = 2
	case (has("ci-patchwork") || has("engine-patch")) && !has("ci-patchwork-waived"):
		w.priority = -1
	case has("ci-checklist-complete"):
		w.priority = 1
	}
	return w
}

// full reports whether the labels ask for a sweep that can be published.
func (w labelOptions) full() bool { return len(w.names) == 1 && !w.scope.Partial() }

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
