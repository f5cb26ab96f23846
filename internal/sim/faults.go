package sim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// Faults are the ways in which the engine misbehaves on demand. Requests for
// generation are counted from 1, and a zero turns a fault off.
type Faults struct {
	ExitAtBoot bool // die when the boot time is over
	NeverReady bool // stay unhealthy

	CrashAfter int // die on the request after this many
	HangAfter  int // accept the requests after this many, and never answer

	RejectEvery int // refuse with status 429
	ErrorEvery  int // send an error event halfway
	CutEvery    int // drop the connection halfway
	ShortEvery  int // stop properly, but halfway

	// Faults in what a reply says, which evals are to find.
	Drift           int  // move each logit, with a standard deviation of so many hundredths
	NoLogProbs      bool // leave them out
	IgnoreSchema    bool // answer in plain text where JSON is asked for
	ToolsUnparsed   bool // leave a call's markup in the content
	ToolsFinishStop bool // give "stop" as the reason after a call
	ToolsAllStrings bool // quote numbers and booleans in the arguments
	ToolsLosePiece  bool // drop the end of streamed arguments
	ToolsSameIndex  bool // stream every call under the index 0
	ToolsFirstOnly  bool // stream only the first call
}

// Set turns on the fault written as NAME or NAME=N.
func (f *Faults) Set(spec string) error {
	switches := map[string]*bool{
		"exit-at-boot": &f.ExitAtBoot, "never-ready": &f.NeverReady, "no-logprobs": &f.NoLogProbs, "ignore-schema": &f.IgnoreSchema,
		"tools-unparsed": &f.ToolsUnparsed, "tools-finish-stop": &f.ToolsFinishStop, "tools-all-strings": &f.ToolsAllStrings,
		"tools-lose-piece": &f.ToolsLosePiece, "tools-same-index": &f.ToolsSameIndex, "tools-first-only": &f.ToolsFirstOnly,
	}
	counts := map[string]*int{
		"crash-after": &f.CrashAfter, "hang-after": &f.HangAfter,
		"reject-every": &f.RejectEvery, "error-every": &f.ErrorEvery,
		"cut-every": &f.CutEvery, "short-every": &f.ShortEvery, "drift": &f.Drift,
	}
	name, value, hasValue := strings.Cut(spec, "=")
	if on, ok := switches[name]; ok {
		if hasValue {
			return fmt.Errorf("fault %s takes no value", name)
		}
		*on = true
		return nil
	}
	count, ok := counts[name]
	if !ok {
		known := append(slices.Sorted(maps.Keys(switches)), slices.Sorted(maps.Keys(counts))...)
		return fmt.Errorf("unknown fault %q: %s", name, diag.Suggest(name, known))
	}
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return fmt.Errorf("fault %s needs a count of at least 1, as in %s=10", name, name)
	}
	*count = n
	return nil
}

func every(n int, request int64) bool { return n > 0 && request%int64(n) == 0 }
func after(n int, request int64) bool { return n > 0 && request > int64(n) }
