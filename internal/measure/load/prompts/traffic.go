package prompts

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load/dataset"
)

// The names of the formats that [Spec.Dataset] may have.
const (
	Random   = "random"
	Custom   = "custom"
	ShareGPT = "sharegpt"
	Log      = "log"
)

// MaxTurns is the most turns that a conversation may be asked to have.
const MaxTurns = 1000

// Traffic is what makes a workload the user's own.
type Traffic struct {
	// DatasetName is the file's format. With a file, "" and Random mean Custom.
	DatasetName string `json:"dataset_name,omitempty"`
	// ShareGPTOutputLen, unless 0, replaces the length of each recorded reply.
	ShareGPTOutputLen int `json:"sharegpt_output_len,omitempty"`
	// DropFields are the fields of a file's lines that are not sent.
	DropFields []string `json:"drop_fields,omitempty"`
	// InputDist and OutputDist, or else Mix, replace the spec's lengths.
	InputDist  string `json:"input_dist,omitempty"`
	OutputDist string `json:"output_dist,omitempty"`
	Mix        string `json:"mix,omitempty"`
	// Turns is the turns of a made-up conversation, and the most of a file's.
	// ThinkTime is the wait before each but the first, unless the file has its own.
	Turns     int    `json:"turns,omitempty"`
	ThinkTime string `json:"think_time,omitempty"`
	// LogSpeed, unless 0, says how many seconds of a log pass in one.
	LogColumns string  `json:"log_columns,omitempty"`
	LogSpeed   float64 `json:"log_speed,omitempty"`
	// LogSeconds, unless 0, is how much of the log is sent, on its own clock.
	LogSeconds float64 `json:"-"`
	// WorkloadName names the curves.
	WorkloadName string `json:"workload_name,omitempty"`
	Pin          Pin    `json:"pin,omitzero"`
}

// A Pin is what the file held when the workload was planned.
type Pin struct {
	SHA256 string `json:"sha256"`
	// Name is made from the file's, which a copy on another machine need not keep.
	Name string `json:"name"`
	// OwnLengths says that the file gives the length of every reply.
	OwnLengths bool `json:"own_lengths,omitempty"`
	// Records counts the file's requests or conversations, of at most MostTurns.
	Records   int `json:"records"`
	MostTurns int `json:"most_turns,omitempty"`
	// LongestRow is the most tokens of a request and its reply, in the part of a log that was read.
	LongestRow int `json:"-"`
}

// ErrChanged is wrapped by the error of a file that no longer matches its pin.
var ErrChanged = errors.New("has changed since the run was planned")

func (s Spec) checkPin(sha256 string) error {
	if s.Pin.SHA256 != "" && s.Pin.SHA256 != sha256 {
		return fmt.Errorf("%s %w", s.Dataset, ErrChanged)
	}
	return nil
}

// Format returns one of the four names.
func (s Spec) Format() string {
	name := cmp.Or(s.DatasetName, Random)
	if name == Random && s.Dataset != "" {
		return Custom
	}
	return name
}

// OwnText reports whether the prompts' text is the user's.
func (s Spec) OwnText() bool { return s.Dataset != "" && s.Format() != Log }

// Named reports whether two lengths cannot describe the workload.
func (s Spec) Named() bool {
	return s.Dataset != "" || s.InputDist+s.OutputDist+s.Mix+s.WorkloadName != "" || s.Turns > 1
}

// laws are the parsed texts of a [Traffic]. Each is nil if it is not given.
type laws struct {
	Input, Output, Think *distribution
	Mix                  mix
}

func (t Traffic) laws() (l laws, err error) {
	var errs [4]error
	l.Input, errs[0] = tokens.parse("--input-len-dist", t.InputDist)
	l.Output, errs[1] = tokens.parse("--output-len-dist", t.OutputDist)
	l.Think, errs[2] = seconds.parse("--think-time", t.ThinkTime)
	l.Mix, errs[3] = parseMix(t.Mix)
	return l, cmp.Or(errs[:]...)
}

func (l laws) setLengths() bool { return l.Input != nil || l.Output != nil || l.Mix != nil }

var (
	workloadName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	notInName    = regexp.MustCompile(`[^A-Za-z0-9._-]+`)
	fileEndings  = regexp.MustCompile(`(?i)(\.(jsonl?|ndjson|csv|tsv|txt|gz))+$`)
)

func (s Spec) validateTraffic() error {
	l, err := s.laws()
	_, columnsErr := dataset.ParseColumns(s.LogColumns)
	if err := cmp.Or(s.validateFormat(), err, columnsErr); err != nil {
		return err
	}
	switch {
	case l.setLengths() && s.Dataset != "":
		return errors.New("--dataset-path has its own lengths, and takes no --input-len-dist, --output-len-dist or --length-mix")
	case l.Mix != nil && (l.Input != nil || l.Output != nil):
		return errors.New("--length-mix sets both lengths, and takes no --input-len-dist or --output-len-dist")
	case s.Turns < 0 || s.Turns > MaxTurns:
		return fmt.Errorf("--turns must be from 1 to %d", MaxTurns)
	case s.Turns > 1 && s.ChatTemplate:
		return errTemplateTakesNo("conversations")
	case l.Think != nil && s.Turns < 2 && s.Format() != Custom:
		return errors.New("--think-time is the wait between two turns, and needs --turns")
	case s.WorkloadName != "" && !workloadName.MatchString(s.WorkloadName):
		return errors.New("--workload-name takes up to 64 letters, digits, points, dashes and underscores, and starts with a letter or digit")
	}
	return nil
}

func errTemplateTakesNo(what string) error {
	return diag.WithFix(fmt.Errorf("--use-chat-template cannot format %s", what), "let the server do it, with --backend openai-chat in place of --use-chat-template")
}

func (s Spec) validateFormat() error {
	switch format := s.Format(); {
	case !slices.Contains([]string{Random, Custom, ShareGPT, Log}, format):
		return diag.WithFix(fmt.Errorf("dataset %q is not supported", format),
			"use random; or with --dataset-path, custom for your own prompts, sharegpt, or log for Azure's traces, BurstGPT and other request logs")
	case format != Random && s.Dataset == "":
		return fmt.Errorf("--dataset-name %s needs --dataset-path", format)
	case s.ShareGPTOutputLen < 0 || s.ShareGPTOutputLen > MaxLength:
		return fmt.Errorf("--sharegpt-output-len must be from 1 to %d", MaxLength)
	case s.ShareGPTOutputLen > 0 && format != ShareGPT:
		return errors.New("--sharegpt-output-len needs --dataset-name sharegpt")
	case s.DropFields != nil && format != Custom:
		return errors.New("--drop-fields needs --dataset-name custom")
	case (s.LogColumns != "" || s.LogSpeed != 0) && format != Log:
		return errors.New("--log-columns and --log-speed need --dataset-name log")
	case !(s.LogSpeed >= 0) || math.IsInf(s.LogSpeed, 0):
		return errors.New("--log-speed must be a positive number")
	case s.Turns > 1 && format == Log:
		return errors.New("a log's rows are single requests, and take no --turns")
	}
	return nil
}

// Longest returns the most tokens of a made-up request and its reply, or 0 where
// a file decides.
func (s Spec) Longest() int {
	if s.Dataset != "" {
		return 0
	}
	l, _ := s.laws() // Validate reports that
	input, output := s.InputLen, s.OutputLen
	if l.Input != nil {
		input = l.Input.length(1)
	}
	if l.Output != nil {
		output = l.Output.length(1)
	}
	turn := input + output
	if l.Mix != nil {
		longest := slices.MaxFunc(l.Mix, func(a, b part) int { return a.Input + a.Output - b.Input - b.Output })
		turn = longest.Input + longest.Output
	}
	return s.PrefixLen + max(s.Turns, 1)*turn
}

// Context returns the context that is sure to hold the requests of a named workload,
// or 0 if only its file can tell.
func (s Spec) Context() int {
	const template, eachTurn = 240, 16 // tokens that a server may add
	turns, longest := max(s.Turns, 1), s.Longest()
	if s.Format() == ShareGPT {
		longest = turns * dataset.LongestPair
	}
	if longest == 0 || !s.Named() {
		return 0
	}
	return longest + template + turns*eachTurn
}

// NameOfFile makes a workload's name from the path of its file.
func NameOfFile(path string) string {
	name := notInName.ReplaceAllString(fileEndings.ReplaceAllString(filepath.Base(path), ""), "-")
	name = strings.Trim(name, "._-")
	return cmp.Or(name[:min(len(name), 48)], "data")
}

// Name names the curves of a workload that is [Spec.Named].
func (s Spec) Name() string {
	name := "lengths"
	switch {
	case s.WorkloadName != "":
		return s.WorkloadName
	case s.Format() == ShareGPT:
		name = ShareGPT
	case s.Dataset != "":
		name = cmp.Or(s.Pin.Name, NameOfFile(s.Dataset))
	case s.Mix != "":
		name = "mix"
	case s.InputDist+s.OutputDist == "":
		name = fmt.Sprintf("%dx%d", s.InputLen, s.OutputLen)
	}
	if s.Turns > 1 {
		name += fmt.Sprintf("-%dturns", s.Turns)
	}
	return name
}

// Digest hashes all that decides what the requests of a pinned workload are like,
// and more. It leaves out the path, the seed, and each setting that has no effect.
// Stores hold it, so what goes into it must not change.
func (s Spec) Digest(more ...any) string {
	l, _ := s.laws() // Validate reports that
	parts := map[string]any{
		"format": s.Format(), "file": s.Pin.SHA256, "laws": l, "prefix": []any{s.PrefixLen, s.SharedPrefix}, "more": more,
	}
	if s.Turns > 1 || s.Turns == 1 && s.Format() == Custom {
		parts["turns"] = s.Turns
	}
	if s.Dataset == "" && l.Input == nil && l.Mix == nil {
		parts["input"] = []int{s.shortest(s.InputLen), s.InputLen}
	}
	if !s.Pin.OwnLengths && l.Output == nil && l.Mix == nil {
		parts["output"] = []int{s.shortest(s.OutputLen), s.OutputLen}
	}
	if s.Format() == ShareGPT {
		parts["sharegpt"] = []any{s.ShareGPTOutputLen, s.Tokenizer == NoTokenizer}
	}
	if s.DropFields != nil {
		parts["dropped"] = slices.Compact(slices.Sorted(slices.Values(s.DropFields)))
	}
	data, _ := json.Marshal(parts) // plain data
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// OpenFile reads a file of prompts, of which count must be within reach; 0 is all.
func (s Spec) OpenFile(count int) (*dataset.File, error) {
	o := dataset.Options{ShareGPT: s.Format() == ShareGPT, Turns: s.Turns, Drop: s.DropFields, Keep: count}
	file, err := dataset.Open(s.Dataset, o)
	if err == nil && count == 0 && file.Len() < file.Records {
		_ = file.Close()
		if file.Records > dataset.MaxRequests {
			return nil, diag.WithFix(fmt.Errorf("%s has %d prompts, and a point may send %d", s.Dataset, file.Records, dataset.MaxRequests),
				"send its start, with --num-prompts or --duration")
		}
		return s.OpenFile(file.Records)
	}
	return file, err
}

// ReadLog reads the first rows of a log, within LogSeconds; 0 is all.
func (s Spec) ReadLog(rows int) (*dataset.Log, error) {
	columns, err := dataset.ParseColumns(s.LogColumns)
	if err != nil {
		return nil, err
	}
	return dataset.ReadLog(s.Dataset, columns, dataset.Window{Rows: rows, Seconds: s.LogSeconds})
}
