package e2e

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// causeOf returns what limits a point, or "".
func causeOf(point model.Point) string {
	if point.Diagnosis == nil || point.Diagnosis.Limit == nil {
		return ""
	}
	return point.Diagnosis.Limit.Cause
}

// eventsIn returns how many events a gzipped trace has.
func (p *project) eventsIn(packed string) int {
	p.Helper()
	unpacked, err := gzip.NewReader(strings.NewReader(packed))
	p.check(err)
	data, err := io.ReadAll(unpacked)
	p.check(err)
	var trace struct{ TraceEvents []struct{ Ph string } }
	p.check(json.Unmarshal(data, &trace))
	return len(trace.TraceEvents)
}

// profiled fails the test unless the project's runs have so many profiles, each a trace.
func (p *project) profiled(want int) {
	p.Helper()
	profiles := p.files("*/*.profile/*" + runfolder.ProfileSuffix)
	if len(profiles) != want {
		p.Errorf("there are %d profiles, want %d", len(profiles), want)
	}
	for path, packed := range profiles {
		if p.eventsIn(packed) == 0 {
			p.Errorf("%s has no event", path)
		}
	}
}

// The cause comes from counters alone, so it does not depend on this machine's speed.
func TestALimitIsNamedAndItsCallRuns(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.add("key", "tp: 1, spec-decoding: mtp, conc-list: [4]", "args: [--acceptance-length=1.1, --weight-time=2ms]")
	said := p.run(0, "run", "--profile").stderr.String()
	p.contains(said, "(simulated): limit: drafts are seldom accepted", "try --draft-tokens 1 [drafts-rejected]", "profiles for Perfetto")
	p.contains(p.run(0, "runs", "show").stdout.String(), "Acceptance", "1.10", "drafts-rejected")
	p.profiled(1)
	profiled := p.report(0, "runs", "show").Points[0]

	_, url := p.serve("serve")
	var run struct {
		RunID  string `json:"run_id"`
		Points []struct{ ID string }
	}
	route := fmt.Sprint(url, "/api/v1/runs/", p.report(0, "runs", "show").ID)
	p.check(json.Unmarshal([]byte(p.get(route)), &run))
	route += "/points/" + run.Points[0].ID
	p.contains(p.get(route), `"cause":"drafts-rejected"`, `"key":"acceptance_length"`, `"profiles":["worker0-0.json.gz"]`)
	if p.eventsIn(p.get(route+"/profile?name=worker0-0.json.gz")) == 0 {
		t.Error("the profile that was downloaded is empty")
	}

	if plain := p.report(0, "run").Points[0]; plain.Fingerprint != profiled.Fingerprint {
		t.Error("--profile changed the fingerprint")
	}
	call := strings.Replace(profiled.Diagnosis.Limit.Command, "--repeat 3", "--repeat 1", 1)
	p.contains(p.wait(p.start("sh", "-c", call), 0).stdout.String(), "arg.draft-tokens=3", "arg.draft-tokens=1")
}

func TestARoutersFlagIsVariedInTheRouter(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.add("key", "conc-list: [2], prefill: {num-worker: 1, tp: 1, ep: 1, dp-attn: false}, decode: {num-worker: 2, tp: 1, ep: 1, dp-attn: false}", quick())
	r := p.report(0, "run", "--vary", "arg.policy=skewed")
	p.states(r, "done 1")
	launch := r.Points[0].Launch.Processes
	p.contains(strings.Join(launch[len(launch)-1].Command, " "), "sim router", "--policy skewed")
	p.contains(fmt.Sprint(p.files("*/*/"+runfolder.EngineSamplesFile)), ",prefill0,prefill,", ",decode0,decode,", ",decode1,decode,")
}

// addProfiledRoles gives the project a config whose two workers each take a node of so many GPUs.
func (p *project) addProfiledRoles(gpus int) {
	p.add("key", fmt.Sprintf("conc-list: [2], prefill: {num-worker: 1, tp: %d, ep: 1, dp-attn: false}, decode: {num-worker: 1, tp: %[1]d, ep: 1, dp-attn: false}", gpus), "args: [--weight-time=1ms]")
}

func TestProfilesComeHomeFromHostsThatShareNoDisk(t *testing.T) {
	parallel(t)
	p, hosts := newSSHProject(t, "gpus-per-node: 2", "gpu1", "gpu2")
	p.addProfiledRoles(2)
	r := p.report(0, "run", "--profile")
	p.states(r, "done 1")
	p.contains(fmt.Sprint(p.files("*/"+runfolder.JobFile)), `"nodes": 2`)
	p.profiled(2)
	p.leftThere(hosts)
}

func TestAProfileIsRefusedWhereNoneCanBeTaken(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.add("key", "tp: 1, conc-list: [1]", `{engine: [infersweep, sim, "--listen=${host}:${port}"], bench: {tokenizer: none}}`)
	p.contains(p.run(1, "run", "--profile").stderr.String(), "key cannot be profiled", "leave out --profile")
}
