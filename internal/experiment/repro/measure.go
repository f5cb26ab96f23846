package repro

import (
	"cmp"
	"fmt"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

type words []string

// add leaves out a flag whose value is empty or false.
func (w *words) add(flag string, value any) {
	switch v := value.(type) {
	case ordered.Object:
		if len(v) > 0 {
			*w = append(*w, flag, engineargs.JSON(v))
		}
	case bool:
		if v {
			*w = append(*w, flag)
		}
	default:
		if text := fmt.Sprint(v); text != "" {
			*w = append(*w, flag, text)
		}
	}
}

// addAny leaves out a 0 too.
func (w *words) addAny(flag string, value float64) {
	if value != 0 {
		w.add(flag, value)
	}
}

// measureWords has a flag for all that a recipe's bench and replay can set.
func measureWords(point worker.PointSpec, base string) []string {
	if r := point.Replay; r != nil {
		w := words{"infersweep", "replay", "--base-url", base, "--trace", r.Trace, "--model", r.Model}
		w.add("--tokenizer", r.Tokenizer)
		w.add("--conc", r.Lanes)
		w.add("--duration", r.Duration)
		w.add("--warmup-requests", r.Warmups)
		w.add("--warmup-timeout", r.WarmupLimit)
		if r.Grace > 0 {
			w.add("--grace-period", r.Grace)
		}
		w.add("--time-scale", r.TimeScale)
		w.addAny("--block-size", float64(r.BlockSize))
		w.addAny("--max-context-length", float64(r.MaxContext))
		w.add("--failed-request-threshold", r.MostErrors)
		w.add("--extra-body", r.ExtraBody)
		for _, header := range r.SessionHeaders {
			w.add("--session-header", header)
		}
		return w
	}
	s, p := point.Load, point.Load.Prompts
	w := words{"infersweep", "bench", "--base-url", base, "--model", s.Model}
	w.add("--served-model-name", s.ServedModel)
	w.add("--backend", s.Backend)
	w.add("--tokenizer", p.Tokenizer)
	w.add("--dataset-name", map[bool]string{true: "custom"}[p.Dataset != ""])
	w.add("--dataset-path", p.Dataset)
	w.add("--random-input-len", p.InputLen)
	w.add("--random-output-len", p.OutputLen)
	w.add("--random-range-ratio", p.RangeRatio)
	w.addAny("--shared-prefix", p.SharedPrefix)
	w.add("--use-chat-template", p.ChatTemplate)
	w.add("--dsv4", p.DSV4)
	w.add("--salt", cmp.Or(p.Salt, point.Name))
	w.add("--max-concurrency", s.Concurrency)
	w.add("--num-prompts", s.Count)
	w.add("--num-warmups", s.Warmups)
	w.add("--ignore-eos", s.IgnoreEOS)
	w.add("--extra-body", s.ExtraBody)
	return w
}
