package load

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/dataset"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
)

// HasLog reports whether a request log gives the times and lengths.
func (s Spec) HasLog() bool { return s.Prompts.Format() == prompts.Log }

// Pinned reads the spec's file, if it has one, and returns the spec that is held
// to its content. A log with no rate gets its own, at its speed. The facts are
// what a user should know of the way in which the file is sent.
func (s Spec) Pinned() (pinned Spec, facts []string, err error) {
	p := &s.Prompts
	if p.Dataset == "" {
		return s, nil, nil
	}
	p.Pin = prompts.Pin{Name: prompts.NameOfFile(p.Dataset), OwnLengths: true}
	if s.HasLog() {
		return s.pinnedLog()
	}
	file, err := p.OpenFile(1)
	if err != nil {
		return s, nil, err
	}
	p.Pin.SHA256, p.Pin.OwnLengths = file.SHA256, file.Unlimited == 0
	p.Pin.Records, p.Pin.MostTurns = file.Records, file.MostTurns
	if file.Fields != nil {
		facts = append(facts, fmt.Sprintf("that the lines' own %s are for the server (--drop-fields)", quotedNames(file.Fields)))
	}
	if file.Unlimited > 0 {
		facts = append(facts, fmt.Sprintf("replies of at most %d tokens for the %s with no length (--random-output-len)", p.OutputLen, diag.Count(file.Unlimited, "prompt")))
	}
	if file.Unstreamed > 0 {
		facts = append(facts, fmt.Sprintf("a stream for the %s that asked for none, since only a stream shows TTFT", diag.Count(file.Unstreamed, "line")))
	}
	return s, facts, file.Close()
}

func (s Spec) pinnedLog() (Spec, []string, error) {
	if s.Rate == 0 {
		s.Prompts.LogSpeed = cmp.Or(s.Prompts.LogSpeed, 1)
	}
	window := s.withLogWindow()
	log, err := window.Prompts.ReadLog(window.Count)
	if err != nil {
		return s, nil, err
	}
	s.Prompts.Pin.SHA256, s.Prompts.Pin.Records = log.SHA256, log.Total
	for _, row := range log.Rows {
		s.Prompts.Pin.LongestRow = max(s.Prompts.Pin.LongestRow, int(row.Input+row.Output))
	}
	s.Rate = cmp.Or(s.Rate, s.rateOf(log))
	if err := CheckRates([]float64{s.Rate}); err != nil {
		return s, nil, diag.WithFix(fmt.Errorf("%s comes to %g requests a second, which cannot be sent", s.Prompts.Dataset, s.Rate), "check the unit of its times, and --log-speed")
	}
	span := time.Duration(min(log.Seconds(), math.MaxInt32) * float64(time.Second)).Round(time.Millisecond)
	facts := []string{fmt.Sprintf("%d of the log's %d requests, which came in %v, at %.4g a second (--log-speed, --duration, --log-columns)",
		len(log.Rows), log.Total, span, log.Rate())}
	if log.Empty > 0 {
		facts = append(facts, fmt.Sprintf("that %s with no input or no output had failed; they are left out", diag.Count(log.Empty, "row")))
	}
	return s, facts, nil
}

// rateOf is a log's mean rate at the spec's speed, to as many digits as a point's name can take.
func (s Spec) rateOf(log *dataset.Log) float64 {
	rate, _ := strconv.ParseFloat(strconv.FormatFloat(s.Prompts.LogSpeed*log.Rate(), 'g', 4, 64), 64)
	return rate
}

// withLogWindow turns the duration of a log's spec into the rows that fill it.
func (s Spec) withLogWindow() Spec {
	switch {
	case !s.HasLog() || s.Duration == 0:
		return s
	case s.Prompts.LogSpeed > 0:
		s.Prompts.LogSeconds = s.Duration.Seconds() * s.Prompts.LogSpeed
	default:
		s.Count = int(min(float64(cmp.Or(s.Count, MaxCount)), math.Ceil(s.Rate*s.Duration.Seconds())))
	}
	s.Duration = 0
	return s
}

// logGaps returns the gaps of a log, at the speed that gives the spec's rate.
func (s Spec) logGaps(log *dataset.Log) func() float64 {
	speed, rows := s.Rate/log.Rate(), log.Rows
	if s.Rate == s.rateOf(log) {
		speed = s.Prompts.LogSpeed // and not its rounding
	}
	return func() float64 {
		if len(rows) < 2 {
			return 0
		}
		gap := rows[1].Seconds - rows[0].Seconds
		rows = rows[1:]
		return gap / speed
	}
}

func (s Spec) validateData() error {
	switch p := s.Prompts; {
	case p.Turns > 1 && !s.routed(true).chat():
		return diag.WithFix(fmt.Errorf("conversations are chats, which %s does not take", s.Route()), "use --backend %s", ChatBackend)
	case s.API() == stream.Rerank && p.InputDist+p.Mix != "":
		return errors.New("a rerank takes its lengths from --random-input-len alone")
	case !s.HasLog():
		return nil
	case s.Burstiness != 0 && s.Burstiness != 1:
		return errors.New("a log has its own bursts, and takes no --burstiness")
	case s.Rate > 0 && s.Prompts.LogSpeed > 0 && s.Prompts.Pin.SHA256 == "":
		return errors.New("--log-speed and --request-rate both set the speed of the log; give one")
	}
	return nil
}

// NamedCurve is the curve of a pinned spec whose prompts are [prompts.Spec.Named].
func (s Spec) NamedCurve() model.Workload {
	return model.NamedWorkload(s.Prompts.Name(), s.Prompts.Digest(s.ignoresEOS()))
}

// MostRequests bounds the requests of a pinned spec that has no duration.
func (s Spec) MostRequests() int {
	p := s.Prompts
	return cmp.Or(s.Count, p.Pin.Records) * max(1, p.Turns, p.Pin.MostTurns)
}

// lineFields returns the names of the fields that the file's lines add to a body.
func (p *Plan) lineFields() (fields ordered.Object) {
	if file := p.set.File(); file != nil {
		for _, name := range file.Fields {
			fields.Set(name, true)
		}
	}
	return fields
}

// checkFields refuses a line's field that only chat completions have, and that
// another route would drop in silence.
func (p *Plan) checkFields() error {
	if _, found := p.lineFields().Get("response_format"); found && p.spec.API() > stream.Chat {
		return diag.WithFix(fmt.Errorf("%s has a line with response_format, which the route of %s does not read", p.spec.Prompts.Dataset, p.spec.API()),
			"use --backend %s, or --drop-fields response_format", ChatBackend)
	}
	return nil
}

// judgeData doubts a point whose lines asked for another model than the one it is
// filed under. An engine that we started has no other, but for its adapters.
func (p *Plan) judgeData(m *Measurement) {
	s, file := p.spec, p.set.File()
	if file == nil {
		return
	}
	if 20*p.repeats > len(p.measured) {
		m.Notes = append(m.Notes, model.Reason{
			Code: "repeated-prompts", Fix: "remove them from the file, unless your traffic repeats itself so",
			Message: fmt.Sprintf("%d of %d requests repeat an earlier line, so a cache may have served their whole prompt", p.repeats, len(p.measured)),
		})
	}
	own := append([]string{s.ServedModel}, s.LoRAModules...)
	others := slices.DeleteFunc(slices.Clone(file.Models), func(name string) bool { return slices.Contains(own, name) })
	if len(others) == 0 {
		return
	}
	reason := model.Reason{
		Code:    "other-model",
		Message: fmt.Sprintf("lines of the file ask for %s, and the result is filed under %q", quotedNames(others), s.Model),
		Fix:     "send every line to that model with --drop-fields model, or name the file's with --model or, for adapters, --lora-modules",
	}
	if s.Launched && m.Verdict != model.Failed {
		m.Notes = append(m.Notes, reason)
		return
	}
	m.Mark(model.Suspect, reason)
}

func quotedNames(names []string) string {
	const most = 8
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > most {
		quoted = append(quoted, "more")
	}
	return strings.Join(quoted, ", ")
}

// countRepeats counts the requests of a file that equal an earlier one.
func countRepeats(requests []stocked) int {
	var hashes []uint64
	for _, q := range requests {
		if q.hash != 0 {
			hashes = append(hashes, q.hash)
		}
	}
	slices.Sort(hashes)
	return len(hashes) - len(slices.Compact(hashes))
}
