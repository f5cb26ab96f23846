package recipe

import "github.com/infersweep/infersweep/internal/base/yamlnode"

// LateProfileDir is the placeholder for the folder that a process writes its profiles to.
const LateProfileDir = "profile_dir"

// A Profiler says how an engine is made to profile its own steps. It is no part of
// a launch, since it does nothing until the points have been measured.
type Profiler struct {
	// Args and Env are added to each worker's.
	Args []string          `json:"args,omitempty"`
	Env  map[string]string `json:"env,omitempty"`
	// Start and Stop are routes of a worker. Body is posted to the first.
	Start string `json:"start"`
	Stop  string `json:"stop"`
	Body  string `json:"body,omitempty"`
}

func parseProfiler(node *yamlnode.Node) *Profiler {
	if node == nil {
		return nil
	}
	f := node.Fields()
	p := &Profiler{Args: f.Get("args").Strings(), Env: map[string]string{}, Start: route(f.Need("start")), Stop: route(f.Need("stop")), Body: f.Get("body").Text()}
	for _, pair := range f.Get("env").Pairs() {
		p.Env[variableName(pair.Key)] = pair.Value.Text()
	}
	f.Done()
	return p
}
