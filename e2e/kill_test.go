package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

func TestNoKillLosesOrDoublesAPoint(t *testing.T) {
	if _, err := os.Stat("/proc/self/environ"); err != nil {
		t.Skip("needs /proc to find its own processes")
	}
	for _, seed := range []uint64{1, 2} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			parallel(t)
			killAtRandom(seed, 35, []string{"run", "worker", "guard", "sim"}, func() *project {
				p := newProject(t)
				p.write("infersweep.yaml", "pools: {box: {executor: local, pack: true}}")
				return p
			})
		})
	}
}

func TestNoKillOnSlurmLosesOrDoublesAPoint(t *testing.T) {
	parallel(t)
	cluster := testbed.Slurm(t)
	killAtRandom(1, 30, []string{"run", "worker", "sim", "node"}, func() *project { return newSlurmProject(t, cluster, "") })
}

// goodResults holds the text of each good result as it was first seen, by path.
type goodResults map[string]string

// audit fails if a result is half-written, or if a good one has changed or gone.
func (seen goodResults) audit(p *project) {
	p.Helper()
	now := p.results()
	for path, text := range seen {
		if now[path] != text {
			p.Fatalf("%s was lost or measured again", path)
		}
	}
	for path, text := range now {
		if _, known := seen[path]; known {
			continue
		}
		var record resultjson.Record
		p.check(json.Unmarshal([]byte(text), &record))
		if record.Verdict != model.Failed {
			seen[path] = text
		}
	}
}

// complete resumes a run to its end, and checks that it has each point once and whole.
func (seen goodResults) complete(p *project, points int) {
	p.Helper()
	r := p.report(0, "run", "--resume", "latest")
	seen.audit(p)
	var records resultjson.Records
	p.check(runfolder.ReadJSON(filepath.Join(r.Dir, runfolder.AggregateFile), &records))
	distinct := map[string]bool{}
	for _, record := range records {
		distinct[string(record.Fingerprint)] = true
		if completed, _ := record.Metric("completed"); int(completed) != 4*record.Conc {
			p.Errorf("a point has %v requests: %+v", completed, record)
		}
	}
	if len(records) != points || len(distinct) != points || len(p.files("*/*conc*/"+runfolder.RawFile)) != points {
		p.Fatalf("%d records of %d distinct points, want %d", len(records), len(distinct), points)
	}
	p.await("all processes to end", func() bool { return len(p.processes()) == 0 })
}

func (p *project) addCurves() (points int) {
	for _, key := range []string{"a", "b"} {
		p.add(key, "tp: 1, conc-list: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]", quick("--boot-time=50ms"))
	}
	return 24
}

// killAtRandom runs sweeps, and kills one of their parts at a seeded moment
// until it has done so the given number of times. Each sweep is resumed to its end.
func killAtRandom(seed uint64, kills int, victims []string, newProject func() *project) {
	random := rand.New(rand.NewPCG(seed, 2))
	for killed := 0; killed < kills; {
		p, seen := newProject(), goodResults{}
		points := p.addCurves()
		run := p.start("infersweep", "run")
		p.await("the run folder", func() bool { return len(p.files("*/job.json")) > 0 })
		for len(seen) < points && killed < kills {
			if run.ended() {
				run = p.start("infersweep", "run", "--resume", "latest")
			}
			time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
			if p.kill(victims[killed%len(victims)], random) {
				killed++
			}
			seen.audit(p)
		}
		p.await("the run to end", run.ended)
		seen.complete(p, points)
	}
}

// kill ends one of the project's processes of a kind, or a node that it is
// using, and reports whether there was one.
func (p *project) kill(victim string, random *rand.Rand) bool {
	if victim != "node" {
		pids := p.pids(victim)
		if victim == "link" {
			pids = p.links()
		}
		return len(pids) > 0 && syscall.Kill(pids[random.IntN(len(pids))], syscall.SIGKILL) == nil
	}
	nodes := strings.Fields(p.wait(p.start("squeue", "-h", "-t", "running", "-o", "%N"), 0).stdout.String())
	if len(nodes) == 0 {
		return false
	}
	node := "nodename=" + nodes[random.IntN(len(nodes))]
	p.wait(p.start("scontrol", "update", node, "state=down", "reason=test"), 0)
	<-p.start("scontrol", "update", node, "state=resume").done // it fails if the node is back already
	return true
}

func TestAFullDiskLosesNothing(t *testing.T) {
	parallel(t)
	testbed.Program(t, "mount")
	p := newProject(t)
	disk := filepath.Join(p.dir, ".infersweep")
	p.check(os.Mkdir(disk, 0o755))
	if exec.Command("mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk).Run() != nil {
		t.Skip("needs the right to mount a small file system")
	}
	t.Cleanup(func() { p.check(exec.Command("umount", "--lazy", disk).Run()) })

	points, seen := p.addCurves(), goodResults{}
	run := p.start("infersweep", "run")
	p.await("a point", func() bool { return len(p.results()) > 0 })
	ballast := filepath.Join(disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 8<<20), 0o644); err == nil {
		t.Fatal("the disk is not full")
	}
	p.contains(p.wait(run, 1).stderr.String(), fmt.Sprint(syscall.ENOSPC))
	seen.audit(p)
	p.check(os.Remove(ballast))
	seen.complete(p, points)
}
