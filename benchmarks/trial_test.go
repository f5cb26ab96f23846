//go:build upstream && linux

package benchmarks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/sim"
)

const promptTokens = 32

// A load is a closed loop against the fixed schedule.
type load struct {
	streams, requests, tokens int
	ttft, tpot                time.Duration
	// protocol is what the server offers over TLS. It is empty for plain HTTP.
	protocol string
	// crowded keeps each core busy with four other processes.
	crowded bool
}

func (l load) over(protocol string) load {
	l.protocol = protocol
	return l
}

func (l load) inACrowd() load {
	l.crowded = true
	return l
}

func (l load) chunks() float64 { return float64(l.requests * l.tokens) }

// A trial is one client's run of one load.
type trial struct {
	reported, truth figures
	// cpu is from the first request to the exit, so without the start-up.
	cpu, wholeCPU time.Duration
	peakBytes     int64
	failed        int
	chunks        int           // that the server sent
	held          int           // the most requests that the server had open at once
	span          time.Duration // from the first request to the last chunk
}

// runTrial starts a server, runs c against it, and reads both accounts.
func runTrial(ctx context.Context, c client, l load) (trial, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "trial")
	if err != nil {
		return trial{}, err
	}
	defer os.RemoveAll(dir)
	if err := writeTokenizer(dir); err != nil {
		return trial{}, err
	}
	url, stop, err := startServer(ctx, dir, l)
	if err != nil {
		return trial{}, err
	}
	cmd := exec.CommandContext(ctx, c.program[0], append(c.program[1:], strings.Fields(c.args(url, dir, l))...)...)
	// A peer that looked for a model would ask only our server.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HF_ENDPOINT="+url, "SSL_CERT_FILE="+filepath.Join(dir, certificateFile))
	var output strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, 5*time.Second
	disperse := func() {}
	if l.crowded {
		disperse = crowd()
	}
	used, err := watch(cmd)
	disperse()
	stop()
	if err != nil {
		return trial{}, fmt.Errorf("%s: %w\n%s", c.name, err, output.String()[max(0, output.Len()-2000):])
	}
	t := trial{wholeCPU: used.cpu, peakBytes: used.peakBytes}
	began, err := t.readLog(filepath.Join(dir, logFile))
	if err != nil {
		return trial{}, err
	}
	t.cpu, t.reported = used.cpuSince(began), t.truth
	if c.read != nil {
		if t.reported, err = c.read(dir); err != nil {
			return trial{}, fmt.Errorf("%s: %w", c.name, err)
		}
	}
	t.failed = l.requests - min(t.truth.completed, t.reported.completed)
	return t, nil
}

// readLog fills in the true figures, and returns when the first request came.
func (t *trial) readLog(path string) (began time.Time, err error) {
	file, err := os.Open(path)
	if err != nil {
		return began, err
	}
	defer file.Close()
	var ttfts, tpots, itls []float64
	var starts, ends []int64
	for lines := json.NewDecoder(file); lines.More(); {
		var s sim.Served
		if err := lines.Decode(&s); err != nil {
			return began, fmt.Errorf("read the server's log: %w", err)
		}
		w := s.WritesNano
		t.chunks += len(w)
		last := len(w) - 1
		ttfts, tpots = append(ttfts, float64(w[0])/1e6), append(tpots, float64(w[last]-w[0])/1e6/float64(last))
		for i := range last {
			itls = append(itls, float64(w[i+1]-w[i])/1e6)
		}
		starts, ends = append(starts, s.ReceivedUnixNano), append(ends, s.ReceivedUnixNano+w[last])
	}
	if len(starts) == 0 {
		return began, errors.New("the server finished no request")
	}
	t.truth = figures{len(starts), percentile(ttfts, 50), percentile(ttfts, 99), percentile(tpots, 50), percentile(itls, 99)}
	slices.Sort(starts)
	slices.Sort(ends)
	t.span = time.Duration(ends[len(ends)-1] - starts[0])
	for i, start := range starts {
		ended, _ := slices.BinarySearch(ends, start)
		t.held = max(t.held, i+1-ended)
	}
	return time.Unix(0, starts[0]), nil
}

func percentile(values []float64, p float64) float64 {
	slices.Sort(values)
	return stats.Percentile(values, p)
}
