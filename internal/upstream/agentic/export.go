// Package agentic turns the files of a trace replay into its record, as
// upstream's process_agentic_result.py does.
//
// The export is what a client leaves: a line for each request, a summary, and
// the server's metrics. AIPerf and our own replay write it alike, so each can be
// aggregated by upstream's code or by this. A line is kept if it has no error
// and is no part of the warm-up.
//
// Upstream's keys keep their values, and are null where upstream's are. Ours
// stand beside them, and are absent when unknown.
package agentic

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// The folder of an export, and its files.
const (
	ExportDir   = "aiperf_artifacts"
	LinesFile   = "profile_export.jsonl"
	SummaryFile = "profile_export_aiperf.json"
	ServerFile  = "server_metrics_export.json"
)

// The phases of a line.
const (
	Warmup    = "warmup"
	Profiling = "profiling"
)

// An Export is the files of one replay.
type Export struct {
	Lines   []Line
	Summary ordered.Object
	Server  Scraped
}

// A Line is one request.
type Line struct {
	Metadata Metadata `json:"metadata"`
	Metrics  Figures  `json:"metrics"`
	// Error is nil, a string or an object.
	Error any `json:"error"`
}

// Metadata says which request a line is. Times are nanoseconds since 1970.
type Metadata struct {
	Stream  string  `json:"conversation_id"`
	Turn    int     `json:"turn_index"`
	Phase   *string `json:"benchmark_phase"`
	StartNS int64   `json:"request_start_ns"`
	EndNS   int64   `json:"request_end_ns"`
	Session string  `json:"x_correlation_id,omitempty"`

	// The keys from here on are ours.

	Trace  string `json:"trace_id,omitempty"`
	Parent string `json:"parent_conversation_id,omitempty"`
	Lane   *int   `json:"lane,omitempty"`
	Play   *int   `json:"play,omitempty"`
	// Priming marks a warm-up request that fills the cache for a start in mid-trace.
	Priming bool `json:"priming,omitempty"`
}

// Figures are what was measured of one request.
type Figures struct {
	Input     Figure `json:"input_sequence_length,omitzero"`
	Output    Figure `json:"output_sequence_length,omitzero"`
	TTFTMS    Figure `json:"time_to_first_token,omitzero"`
	LatencyMS Figure `json:"request_latency,omitzero"`
	ITLMS     Figure `json:"inter_token_latency,omitzero"`
	FullITLMS Figure `json:"full_response_inter_token_latency,omitzero"`
	Cached    Figure `json:"usage_prompt_cache_read_tokens,omitzero"`

	// The keys from here on are ours.

	PlannedInput Figure `json:"planned_input_tokens,omitzero"`
	AskedOutput  Figure `json:"asked_output_tokens,omitzero"`
	Blocks       Figure `json:"blocks,omitzero"`
	HitBlocks    Figure `json:"theoretical_hit_blocks,omitzero"`
	SendLagMS    Figure `json:"send_lag_ms,omitzero"`
}

// Outcome returns the kind of the line's error, which is empty if it has none,
// and whether the line is part of the warm-up.
func (l *Line) Outcome() (failure string, warmup bool) {
	if l.failed() {
		failure = l.category()
	}
	return failure, l.warmup()
}

func (l *Line) warmup() bool { return l.Metadata.Phase != nil && *l.Metadata.Phase != Profiling }

// failed follows Python, to which an empty error is none.
func (l *Line) failed() bool {
	switch e := l.Error.(type) {
	case map[string]any:
		return len(e) > 0
	case []any:
		return len(e) > 0
	}
	return l.Error != nil && l.Error != "" && l.Error != false && l.Error != 0.0
}

func (l *Line) category() string {
	message := l.Error
	if e, ok := l.Error.(map[string]any); ok {
		for _, key := range []string{"type", "error_type", "code", "class", "status"} {
			if e[key] != nil && e[key] != "" {
				return fmt.Sprint(e[key])
			}
		}
		if message = e["message"]; message == nil || message == "" {
			message = e["error"]
		}
	}
	text := strings.TrimSpace(fmt.Sprint(message))
	if end := strings.IndexAny(text, ":\r\n"); end >= 0 {
		text = text[:end]
	}
	if message == nil || text == "" {
		return "unknown"
	}
	return fmt.Sprintf("%.120s", text)
}

// holding returns dir, or its first child that has the file if it has not.
func holding(dir, name string) string {
	entries, _ := os.ReadDir(dir) // reading the file says what is wrong
	candidates := []string{dir}
	for _, e := range entries {
		candidates = append(candidates, filepath.Join(dir, e.Name()))
	}
	for _, c := range candidates {
		if info, err := os.Stat(filepath.Join(c, name)); err == nil && info.Mode().IsRegular() {
			return c
		}
	}
	return dir
}

// ReadExport reads the export in a result folder. Only its lines must be there.
func ReadExport(resultDir string) (*Export, error) {
	dir := holding(filepath.Join(resultDir, ExportDir), LinesFile)
	lines, err := readLines(filepath.Join(dir, LinesFile))
	if err != nil {
		return nil, err
	}
	e := &Export{Lines: lines}
	if err := runfolder.ReadJSON(filepath.Join(dir, SummaryFile), &e.Summary); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := runfolder.ReadJSON(filepath.Join(dir, ServerFile), &e.Server); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return e, nil
}

func readLines(path string) ([]Line, error) {
	const longestLine = 64 << 20
	f, err := os.Open(path)
	if err != nil {
		return nil, diag.WithFix(err, "name the folder that holds %s", ExportDir)
	}
	defer f.Close()
	var lines []Line
	in := bufio.NewScanner(f)
	in.Buffer(nil, longestLine)
	for n := 1; in.Scan(); n++ {
		text := bytes.Trim(in.Bytes(), " \t\r\uFEFF")
		if len(text) == 0 {
			continue
		}
		var l Line
		if err := json.Unmarshal(text, &l); err != nil {
			var faults diag.List
			faults.Add(diag.Place{File: path, Line: n}, "bad-json", err.Error(), "restore the file, or measure again")
			return nil, faults
		}
		lines = append(lines, l)
	}
	if err := in.Err(); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return lines, nil
}

// Write saves the export in a result folder.
func (e *Export) Write(resultDir string) error {
	dir := filepath.Join(resultDir, ExportDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lines := func(w io.Writer) error {
		enc := json.NewEncoder(w)
		for i := range e.Lines {
			if err := enc.Encode(&e.Lines[i]); err != nil {
				return err
			}
		}
		return nil
	}
	return errors.Join(runfolder.WriteFile(filepath.Join(dir, LinesFile), lines),
		runfolder.WriteJSON(filepath.Join(dir, SummaryFile), e.Summary), runfolder.WriteJSON(filepath.Join(dir, ServerFile), e.Server))
}
