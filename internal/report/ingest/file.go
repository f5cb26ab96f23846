package ingest

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// How much of each file is kept.
const (
	MaxLogSize      = 256 << 10
	maxRequests     = 20_000
	maxRequestSize  = 2 << 10
	maxPowerSamples = 1_000 // of each GPU
	maxSamplesSize  = 64 << 20
	maxFindingsSize = 16 << 20
)

// A File is a part of a run that is read only if the store lacks it.
type File struct {
	// Name is its path in the run folder.
	Name string
	// Stamp changes when its content does.
	Stamp string
	// Read returns what is kept of it: the text of a log, or the JSON of
	// [Requests], [Power], or a list of [Sample] or [WorkerSamples]. A profile is kept as it is.
	Read func() ([]byte, error)
}

// readingVersion rises when files are read in a new way, so that stored ones are read again.
const readingVersion = 3

func fileStamp(info fs.FileInfo) string {
	return fmt.Sprint(readingVersion, info.Size(), info.ModTime().UnixNano())
}

func fileReader(name string) func(path string) ([]byte, error) {
	switch {
	case runfolder.IsLog(name):
		return readLogTail
	case name == runfolder.RequestsFile:
		return readRequests
	case name == runfolder.GPUSamplesFile:
		return readPower
	case name == runfolder.EngineSamplesFile:
		return readEngineSamples
	case name == runfolder.ExperimentFile, name == runfolder.ExplanationFile:
		return readFindings
	}
	return nil
}

// readFindings keeps what an experiment wrote as it is, since its types lie above this package.
func readFindings(path string) ([]byte, error) {
	data, err := readText(path)
	data = bytes.TrimSpace(data)
	if err == nil && (len(data) > maxFindingsSize || !bytes.HasPrefix(data, []byte("{")) || !json.Valid(data)) {
		err = fmt.Errorf("it is not a JSON object of at most %d MiB", maxFindingsSize>>20)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return data, nil
}

func readLogTail(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.NewSectionReader(file, max(0, size-MaxLogSize), MaxLogSize))
	if size > MaxLogSize {
		data = append([]byte("[earlier lines are only in the run folder]\n"), data[bytes.IndexByte(data, '\n')+1:]...)
	}
	return bytes.ToValidUTF8(data, []byte("\uFFFD")), err
}

// A thinner keeps every item, or every second, fourth and so on, to stay within most.
type thinner[T any] struct {
	most, seen, shift int
	kept              []T
}

func (t *thinner[T]) add(item T) {
	if t.seen%(1<<t.shift) == 0 {
		t.kept = append(t.kept, item)
	}
	t.seen++
	if len(t.kept) > t.most {
		half := (len(t.kept) + 1) / 2
		for i := range half {
			t.kept[i] = t.kept[2*i]
		}
		t.kept, t.shift = t.kept[:half], t.shift+1
	}
}

// Requests are the lines of a point's requests.jsonl, or an even share of them.
type Requests struct {
	Total    int               `json:"total"`
	Requests []json.RawMessage `json:"requests"`
}

func readRequests(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := thinner[json.RawMessage]{most: maxRequests, kept: []json.RawMessage{}}
	err = textfile.EachLine(path, file, func(line []byte) error {
		if len(line) > maxRequestSize { // an error's text has no bound
			line = shortenError(line)
		}
		if line[0] != '{' || len(line) > maxRequestSize || !json.Valid(line) {
			return fmt.Errorf("not a JSON object of at most %d bytes", maxRequestSize)
		}
		lines.add(slices.Clone(line))
		return nil
	})
	return encode(Requests{lines.seen, lines.kept}), err
}

func shortenError(line []byte) []byte {
	var request map[string]any
	if json.Unmarshal(line, &request) != nil || request["error"] == nil {
		return line
	}
	text, _ := request["error"].(string)
	request["error"] = fmt.Sprintf("%.200s…", strings.TrimSpace(text))
	return encode(request)
}

// Power is what a point's GPUs drew while it was measured.
type Power struct {
	GPUs []GPUPower `json:"gpus"`
}

// GPUPower is the samples of one GPU, or an even share of them.
type GPUPower struct {
	Node  string `json:"node"`
	Index string `json:"index"`
	Role  string `json:"role,omitempty"`
	Total int    `json:"total"`
	// Samples are pairs of seconds since the epoch and watts.
	Samples [][2]float64 `json:"samples"`
	// Clocks are such pairs with MHz, and Throttled with 1 under a throttle and else 0.
	Clocks    [][2]float64 `json:"clocks,omitempty"`
	Throttled [][2]float64 `json:"throttled,omitempty"`
}

// gpuSeries gathers the samples of one GPU.
type gpuSeries struct{ watts, clocks, throttled thinner[[2]float64] }

func newGPUSeries() *gpuSeries {
	empty := thinner[[2]float64]{most: maxPowerSamples}
	return &gpuSeries{empty, empty, empty}
}

// add takes a row by the names of its columns. A GPU that reports no clock is not
// known to report throttles either.
func (s *gpuSeries) add(at float64, cell func(column string) string) {
	if watts, known := finite(cell("power_w")); known {
		s.watts.add([2]float64{at, watts})
	}
	mhz, clocked := finite(cell("core_clock_mhz"))
	if clocked {
		s.clocks.add([2]float64{at, mhz})
	}
	if cell("throttles") != "" {
		s.throttled.add([2]float64{at, 1})
	} else if clocked {
		s.throttled.add([2]float64{at, 0})
	}
}

func readPower(path string) ([]byte, error) {
	data, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	table := csv.NewReader(textfile.WithLF(bytes.NewReader(data)))
	header, err := table.Read()
	if err != nil || !slices.Contains(header, "time_unix") || !slices.Contains(header, "power_w") {
		return nil, fmt.Errorf("%s lacks the columns time_unix and power_w", path)
	}
	type gpu struct{ node, index, role string }
	series := map[gpu]*gpuSeries{}
	for {
		row, err := table.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		cell := func(name string) string {
			if i := slices.Index(header, name); i >= 0 {
				return row[i]
			}
			return ""
		}
		if at, timed := finite(cell("time_unix")); timed {
			id := gpu{cell("node"), cell("index"), cell("role")}
			series[id] = cmp.Or(series[id], newGPUSeries())
			series[id].add(at, cell)
		}
	}
	power := Power{GPUs: []GPUPower{}}
	for id, s := range series {
		if s.watts.seen+s.clocks.seen > 0 {
			power.GPUs = append(power.GPUs, GPUPower{id.node, id.index, id.role, s.watts.seen, s.watts.kept, s.clocks.kept, s.throttled.kept})
		}
	}
	slices.SortFunc(power.GPUs, func(a, b GPUPower) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(len(a.Index), len(b.Index)), cmp.Compare(a.Index, b.Index), cmp.Compare(a.Role, b.Role))
	})
	return encode(power), nil
}

func finite(text string) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return n, err == nil && !math.IsNaN(n) && !math.IsInf(n, 0)
}
