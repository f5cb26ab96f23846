package model

import "fmt"

// The roles of a deployment's processes.
const (
	// RoleWorker does both prefill and decode.
	RoleWorker  = "worker"
	RolePrefill = "prefill"
	RoleDecode  = "decode"
	RoleRouter  = "router"
	// RoleDiscovery is the service through which a router finds its workers.
	RoleDiscovery = "discovery"
)

// Parallelism is how one engine worker is spread over GPUs. A PP, DCPSize or
// PCPSize of zero means 1.
type Parallelism struct {
	TP, PP, DCPSize, PCPSize, EP int
	DPAttention                  bool
}

// WorkerGPUs returns the GPUs of one worker. Expert parallelism, decode-context
// parallelism and data-parallel attention share those GPUs and add none.
func (p Parallelism) WorkerGPUs() int { return p.TP * max(p.PP, 1) * max(p.PCPSize, 1) }

// Explicit returns p with 1 in place of each zero that means 1.
func (p Parallelism) Explicit() Parallelism {
	p.PP, p.DCPSize, p.PCPSize = max(p.PP, 1), max(p.DCPSize, 1), max(p.PCPSize, 1)
	return p
}

// Workers are the workers of one role.
type Workers struct {
	Parallelism
	Count    int
	GPUs     int    // of all these workers together
	Hardware string // only where the roles differ in it
}

// A Topology is how an engine was spread over GPUs. It is either one server, or
// prefill and decode workers. Several workers that are not disaggregated all
// count as prefill, as they do upstream.
type Topology struct {
	Multinode bool
	// Parallelism is that of the one server.
	Parallelism
	// Prefill and Decode are zero for one server.
	Prefill, Decode Workers
	// GPUs counts those of the whole deployment.
	GPUs int
}

// OneServer returns the topology of a single engine worker.
func OneServer(p Parallelism) Topology { return Topology{Parallelism: p, GPUs: p.WorkerGPUs()} }

// WithRoles returns the multi-node topology of these workers. With no decode GPUs
// the decode sizes are blanked, as upstream's process_result.py does.
func WithRoles(prefill, decode Workers) Topology {
	if decode.GPUs == 0 {
		decode.Parallelism = Parallelism{DPAttention: decode.DPAttention}
	}
	prefill.Parallelism, decode.Parallelism = prefill.Explicit(), decode.Explicit()
	return Topology{Multinode: true, Prefill: prefill, Decode: decode, GPUs: prefill.GPUs + decode.GPUs}
}

// HasRoles reports whether the topology is prefill and decode workers, and not one server.
func (t Topology) HasRoles() bool { return t.Prefill != Workers{} }

// Roles returns the workers that do the prefill, and those that do the decode.
// They are the same ones unless the engine is disaggregated.
func (t Topology) Roles(disaggregated bool) (prefill, decode Workers) {
	switch {
	case !t.HasRoles():
		server := Workers{Parallelism: t.Explicit(), GPUs: t.GPUs}
		server.EP = max(server.EP, 1)
		return server, server
	case !disaggregated:
		return t.Prefill, t.Prefill
	}
	return t.Prefill, t.Decode
}

// Describe gives the topology in a few words: "TP8 EP8 DPA", or
// "prefill 2×TP4 + decode 1×TP16 EP16".
func (t Topology) Describe() string {
	switch {
	case t.GPUs == 0 && t.TP == 0 && !t.HasRoles():
		return "hosted"
	case !t.HasRoles():
		return Workers{Parallelism: t.Parallelism}.describe()
	case t.Decode.GPUs > 0 && t.Decode.GPUs < t.GPUs:
		return "prefill " + t.Prefill.describe() + " + decode " + t.Decode.describe()
	}
	return t.Prefill.describe()
}

func (w Workers) describe() string {
	text := fmt.Sprintf("TP%d", w.TP)
	if w.Count > 0 {
		text = fmt.Sprintf("%d×%s", w.Count, text)
	}
	for _, size := range []struct {
		name string
		n    int
	}{{"PP", w.PP}, {"EP", w.EP}, {"DCP", w.DCPSize}, {"PCP", w.PCPSize}} {
		if size.n > 1 {
			text += fmt.Sprintf(" %s%d", size.name, size.n)
		}
	}
	if w.DPAttention {
		text += " DPA"
	}
	if w.Hardware != "" {
		text += " (" + w.Hardware + ")"
	}
	return text
}
