package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The columns of a samples file.
const (
	columnTime = iota
	columnNode
	columnIndex
	columnUUID
	columnRole
	columnWatts
	columnCoreMHz
	columnMemoryMHz
	columnCelsius
	columnUsedMiB
	columnThrottles
	columnPIDs
	columnForeign
)

var header = []string{
	"time_unix", "node", "index", "uuid", "role", "power_w", "core_clock_mhz", "memory_clock_mhz",
	"temperature_c", "memory_used_mib", "throttles", "pids", "foreign_pids",
}

const (
	throttleThermal = "thermal"
	throttlePower   = "power"
	// throttleHardware is the card's emergency brake, which halves its clocks or worse.
	throttleHardware = "hardware"
)

// A reading is one GPU at one time. A figure that the tool lacks is empty.
type reading struct {
	watts, coreMHz, memoryMHz, celsius, usedMiB string
	throttles                                   []string
}

// An occupancy is what is slow to learn of a GPU, and so is asked less often.
type occupancy struct {
	pids, foreign []int
	throttles     []string
}

// A tool asks a vendor's program about GPUs, and answers by UUID. Its calls
// may overlap, except those of survey with each other.
type tool interface {
	read(context.Context) (map[string]reading, error)
	survey(context.Context) (map[string]occupancy, error)
}

// readsPerSurvey is how many readings share one list of processes.
const readsPerSurvey = 3

// Sampling says what a [Sampler] watches.
type Sampling struct {
	// File is appended to. Each node of a job has one of its own.
	File string
	// Node defaults to the host's name.
	Node string
	// GPUs are the job's own on this node, from [Discover].
	GPUs []GPU
	// Roles holds prefill or decode by UUID, where a deployment has roles.
	Roles map[string]string
	// Running says that the engine is up already, so that what is on the GPUs
	// at the start is not foreign.
	Running bool
	// Interval is the time between readings. Zero means a second.
	Interval time.Duration
}

// A Sampler records GPUs over one boot of an engine.
type Sampler struct {
	Sampling
	tool tool
	file *os.File
	// writing guards file and readErr, since readings may overlap.
	writing sync.Mutex
	owners  *owners
	ready   atomic.Bool
	latest  atomic.Pointer[map[string]occupancy]

	cancel context.CancelFunc
	loops  sync.WaitGroup
	// The first failure of each loop.
	readErr, surveyErr error
}

// Start takes the first sample and goes on in the background, until ctx ends or
// Stop is called. Call it before the engine starts: whatever is on the GPUs
// then is foreign. With no GPUs it returns a nil Sampler, whose methods do nothing.
func Start(ctx context.Context, sampling Sampling) (*Sampler, error) {
	if len(sampling.GPUs) == 0 {
		return nil, nil
	}
	host, _ := os.Hostname() // it only labels rows
	sampling.Node, sampling.Interval = cmp.Or(sampling.Node, host), cmp.Or(max(sampling.Interval, 0), time.Second)
	s := &Sampler{Sampling: sampling, tool: toolFor(sampling.GPUs), owners: newOwners(os.DirFS("/proc"), os.Getpid())}
	if err := s.open(); err != nil {
		return nil, err
	}
	s.latest.Store(new(map[string]occupancy))
	first := beforeBoot
	if s.Running {
		first = booting
	}
	s.surveyErr = s.survey(ctx, first)
	if err := s.read(ctx); err != nil {
		return nil, errors.Join(err, s.file.Close())
	}
	ctx, s.cancel = context.WithCancel(ctx)
	s.loops.Go(func() { s.readOften(ctx) })
	s.loops.Go(func() {
		every(ctx, readsPerSurvey*s.Interval, func() {
			now := booting
			if s.ready.Load() {
				now = serving
			}
			keepFirst(ctx, &s.surveyErr, s.survey(ctx, now))
		})
	})
	return s, nil
}

// Ready says that the engine has booted. From then on a new process can be
// found foreign; without this call, only those that were there at Start are.
func (s *Sampler) Ready() {
	if s != nil {
		s.ready.Store(true)
	}
}

// Stop ends the sampling, and may be called again. A sampler outlives a failed
// reading, which leaves a gap; Stop returns the first, to be logged.
func (s *Sampler) Stop() error {
	if s == nil {
		return nil
	}
	s.cancel()
	s.loops.Wait()
	err := s.file.Close()
	if errors.Is(err, os.ErrClosed) {
		return nil
	}
	return errors.Join(s.readErr, s.surveyErr, err)
}

func toolFor(gpus []GPU) tool {
	var uuids nvidia
	byIndex := map[string]string{}
	for _, g := range gpus {
		uuids, byIndex[strconv.Itoa(g.Index)] = append(uuids, g.UUID), g.UUID
	}
	if gpus[0].Vendor == AMD {
		return &amd{uuids: byIndex, throttleFlags: []string{"--violation", "--throttle"}}
	}
	return uuids
}

// readOften takes a reading at each interval. A tool may need longer to start
// than power.MaxGap allows between samples, so when a reading is overdue the next
// begins beside it.
func (s *Sampler) readOften(ctx context.Context) {
	const overdue, mostAtOnce = 1500 * time.Millisecond, 4
	var running atomic.Int32
	var began time.Time
	every(ctx, s.Interval, func() {
		if n := running.Load(); n >= mostAtOnce || n > 0 && time.Since(began) < overdue {
			return
		}
		began = time.Now()
		running.Add(1)
		s.loops.Go(func() {
			defer running.Add(-1)
			err := s.read(ctx)
			s.writing.Lock()
			defer s.writing.Unlock()
			keepFirst(ctx, &s.readErr, err)
		})
	})
}

// keepFirst passes over an error that comes from the end of ctx.
func keepFirst(ctx context.Context, first *error, err error) {
	if *first == nil && ctx.Err() == nil {
		*first = err
	}
}

func every(ctx context.Context, interval time.Duration, step func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			step()
		}
	}
}

// open continues a file of an earlier boot, less a row that a kill cut short.
func (s *Sampler) open() (err error) {
	if s.file, err = os.OpenFile(s.File, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err != nil {
		return err
	}
	earlier, err := os.ReadFile(s.File)
	if err == nil {
		whole := bytes.LastIndexByte(earlier, '\n') + 1
		if err = s.file.Truncate(int64(whole)); err == nil && whole == 0 {
			err = s.append([][]string{header})
		}
	}
	if err != nil {
		return errors.Join(err, s.file.Close())
	}
	return nil
}

// append writes all rows, or on a full disk none.
func (s *Sampler) append(rows [][]string) error {
	var data bytes.Buffer
	if err := csv.NewWriter(&data).WriteAll(rows); err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	if _, err := s.file.Write(data.Bytes()); err != nil {
		return errors.Join(err, s.file.Truncate(info.Size()))
	}
	return nil
}

func (s *Sampler) read(ctx context.Context) error {
	asked := time.Now()
	readings, err := s.tool.read(ctx)
	if err != nil {
		return err
	}
	at := strconv.FormatFloat(seconds(asked.Add(time.Since(asked)/2)), 'f', 3, 64)
	var rows [][]string
	for _, g := range s.GPUs {
		if r, ok := readings[g.UUID]; ok {
			o := (*s.latest.Load())[g.UUID]
			rows = append(rows, []string{
				at, s.Node, strconv.Itoa(g.Index), g.UUID, s.Roles[g.UUID], r.watts, r.coreMHz, r.memoryMHz, r.celsius, r.usedMiB,
				strings.Join(slices.Concat(r.throttles, o.throttles), " "), spaced(o.pids), spaced(o.foreign),
			})
		}
	}
	return s.append(rows)
}

func (s *Sampler) survey(ctx context.Context, now stage) error {
	found, err := s.tool.survey(ctx)
	ours := map[string]occupancy{}
	var pids []int
	for _, g := range s.GPUs {
		ours[g.UUID], pids = found[g.UUID], append(pids, found[g.UUID].pids...)
	}
	if err == nil {
		foreign := s.owners.foreign(pids, now)
		for uuid, o := range ours {
			o.foreign = slices.DeleteFunc(slices.Clone(o.pids), func(pid int) bool { return !foreign[pid] })
			ours[uuid] = o
		}
	}
	s.latest.Store(&ours)
	return err
}

func spaced(pids []int) string { return strings.Trim(fmt.Sprint(pids), "[]") }

func seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }
