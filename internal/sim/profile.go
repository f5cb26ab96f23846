package sim

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// mostProfiledSteps bounds a profile that nobody stops.
const mostProfiledSteps = 1000

// A profile is some steps, in Chrome's trace format.
type profile struct {
	Events []traceEvent `json:"traceEvents"`
}

type traceEvent struct {
	Name     string         `json:"name"`
	Phase    string         `json:"ph"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid"`
	StartUS  int64          `json:"ts"`
	LengthUS int64          `json:"dur,omitempty"`
	Args     map[string]any `json:"args"`
}

// add does nothing to a nil profile.
func (p *profile) add(start time.Time, took time.Duration, work stepWork) {
	if p == nil || len(p.Events) > mostProfiledSteps {
		return
	}
	p.Events = append(p.Events, traceEvent{
		Name: "simulated step", Phase: "X", Process: 1, Thread: 1, StartUS: start.UnixMicro(), LengthUS: took.Microseconds(),
		Args: map[string]any{"prompt_tokens": work.promptTokens, "decoding": work.decoding},
	})
}

// swapProfile returns the profile that was being taken.
func (e *engine) swapProfile(next *profile) *profile {
	e.mu.Lock()
	defer e.mu.Unlock()
	old := e.profile
	e.profile = next
	return old
}

func (s *Server) startProfile(w http.ResponseWriter, _ *http.Request) {
	if s.config.ProfileDir == "" {
		refuse(w, http.StatusNotFound, "the engine was started without --profile-dir")
		return
	}
	title := traceEvent{Name: "process_name", Phase: "M", Process: 1, Thread: 1, Args: map[string]any{"name": "simulated engine"}}
	s.engine.swapProfile(&profile{Events: []traceEvent{title}})
}

func (s *Server) stopProfile(w http.ResponseWriter, _ *http.Request) {
	p := s.engine.swapProfile(nil)
	if p == nil {
		refuse(w, http.StatusBadRequest, "no profile is being taken")
		return
	}
	var data bytes.Buffer
	packed := gzip.NewWriter(&data)
	path := filepath.Join(s.config.ProfileDir, fmt.Sprintf("simulated.%d.trace.json.gz", time.Now().UnixNano()))
	if err := errors.Join(json.NewEncoder(packed).Encode(p), packed.Close(), os.WriteFile(path, data.Bytes(), 0o644)); err != nil {
		refuse(w, http.StatusInternalServerError, err.Error())
	}
}
