package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/testbed"
)

// BenchmarkKubernetesStart times the way from a command to the first line of an
// engine whose image is on the node, for a run and for a bare Job.
func BenchmarkKubernetesStart(b *testing.B) {
	cluster := testbed.Kubernetes(b)
	var ours, bare time.Duration
	for b.Loop() {
		cache := b.TempDir()
		p := newKubeProject(b, cluster, "hub-cache: '"+cache+"'")
		untilMark := func(name string, start func()) time.Duration {
			began := time.Now()
			start()
			var mark os.FileInfo
			p.await(name, func() bool {
				mark, _ = os.Stat(filepath.Join(cache, name))
				return mark != nil
			})
			return mark.ModTime().Sub(began)
		}
		bare += untilMark("bare", func() {
			p.create(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: bare}, spec: {ttlSecondsAfterFinished: 0, template: {spec: {
  restartPolicy: Never, volumes: [{name: cache, hostPath: {path: '%s'}}], containers: [{name: a, image: '%s', command: [touch, /cache/bare],
  resources: {limits: {nvidia.com/gpu: 1}}, volumeMounts: [{name: cache, mountPath: /cache}]}]}}}}`, cache, testbed.Image))
		})
		p.awaitNothingLeft()
		p.write("engine", "#!/bin/sh\ntouch $HF_HUB_CACHE/ours\n"+startSim)
		p.add("key", "tp: 1, conc-list: [1]", scriptedSim)
		var run *call
		ours += untilMark("ours", func() { run = p.start("infersweep", "run") })
		p.wait(run, 0)
	}
	b.ReportMetric(ours.Seconds()/float64(b.N), "s/run")
	b.ReportMetric(bare.Seconds()/float64(b.N), "s/bare-job")
}

// BenchmarkKubernetesQueue counts the run's calls of kubectl, and reads its memory, while jobs wait.
func BenchmarkKubernetesQueue(b *testing.B) {
	cluster := testbed.Kubernetes(b)
	for _, jobs := range []int{5, 500} {
		b.Run(fmt.Sprint("jobs=", jobs), func(b *testing.B) {
			for b.Loop() {
				measureQueue(b, cluster, jobs)
			}
		})
	}
}

func measureQueue(b *testing.B, cluster *testbed.Cluster, jobs int) {
	const window = 20 * time.Second
	p := newKubeProject(b, cluster, "gpus-per-node: 128")
	p.patience = 15 * time.Minute
	path := strings.TrimPrefix(cluster.Env[0], "PATH=")
	p.write("bin/kubectl", "#!/bin/sh\necho >>calls\nPATH=${PATH#*:} exec kubectl \"$@\"")
	p.env = append(p.env, "PATH="+filepath.Join(p.dir, "bin")+":"+path)
	for i := range jobs {
		p.add(fmt.Sprint("key", i), "tp: 128, conc-list: [1]", quick()) // which the node does not have
	}
	began := time.Now()
	run := p.start("infersweep", "run")
	p.await("all jobs to wait", func() bool { return strings.Count(run.stderr.String(), "queued as job") == jobs || run.ended() })
	b.ReportMetric(time.Since(began).Seconds(), "s-to-submit")

	calls := func() int { return len(p.read(filepath.Join(p.dir, "calls"))) }
	before := calls()
	time.Sleep(window)
	b.ReportMetric(float64(calls()-before)/window.Seconds(), "calls/s")
	resident := regexp.MustCompile(`RssAnon:\s*(\d+)`).FindStringSubmatch(p.read(fmt.Sprintf("/proc/%d/status", run.Process.Pid)))
	kibibytes, _ := strconv.Atoi(resident[1])
	b.ReportMetric(float64(kibibytes)/1024, "MiB")

	began, before = time.Now(), calls()
	run.interrupt()
	p.wait(run, 1)
	b.ReportMetric(time.Since(began).Seconds(), "s-to-cancel")
	b.ReportMetric(float64(calls()-before), "calls-to-cancel")
	p.awaitNothingLeft()
}
