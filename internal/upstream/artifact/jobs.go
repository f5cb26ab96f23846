package artifact

import "strings"

// A Job is what one job of upstream's sweep workflow runs.
type Job struct {
	Workload                 string // as upstream names it, such as "8k1k"
	MultiNode, Agentic, Eval bool
}

// singleNode is the family of fixed-length jobs of any length, since the name of the
// canary, which is one of them, has none.
const singleNode = "single-node"

// Family returns what the names of such jobs begin with in upstream's run-sweep.yml.
func (j Job) Family() string {
	family := j.Workload
	switch {
	case j.Eval && j.Agentic:
		family += " eval"
	case j.Eval:
		family = "eval"
	case !j.MultiNode && !j.Agentic:
		return singleNode
	}
	if j.MultiNode {
		return "multi-node " + family
	}
	return family
}

// JobFamily returns the [Job.Family] of a job with this name. It reports false for
// a job that measures nothing, such as a collector.
func JobFamily(name string) (string, bool) {
	family, _, ok := strings.Cut(name, " /")
	if family == "canary" || strings.HasPrefix(family, singleNode+" ") {
		family = singleNode
	}
	return family, ok
}
