package review

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/shellscan"
)

const askArchitecture = "Does the model still compute all that it was trained to?"

// checkArchitecture looks for overrides that make a model compute less.
func checkArchitecture(c *change, f *findings) {
	switch {
	case len(c.policy.OverrideFlags) == 0:
		f.skip("the policy names no overrides")
		return
	case len(c.lanes) == 0 && len(c.shared) == 0:
		f.skip("no launch is affected")
		return
	}
	f.judged("no override removes computation")
	lowered := map[string]*Finding{}
	for _, l := range c.lanes {
		l.doubt(f, askArchitecture)
		for _, p := range l.all() {
			c.judgeOverrides(f, p, l.Key, l.ModelPrefix)
			c.judgeModelConfig(f, p, l.Key)
			c.noteLowerPrecision(f, p, lowered)
		}
	}
	for _, file := range c.shared {
		if p := c.addedTo(f, file, askArchitecture); p != nil {
			c.judgeOverrides(f, p, "", "")
			c.judgeModelConfig(f, p, "")
		}
	}
}

func (c *change) judgeOverrides(f *findings, p *launch, key, prefix string) {
	for _, flag := range c.policy.OverrideFlags {
		seen := false
		for _, s := range p.settings {
			if _, ok := s.under(flag); ok {
				seen = true
				c.judgeOverride(f, s, flag, prefix, key)
			}
		}
		// The flag may stand where it cannot be followed, as in a text for another shell.
		for _, s := range p.texts() {
			if !seen && (strings.Contains(s.raw, flag) || strings.Contains(s.raw, strings.ReplaceAll(flag, "-", "_"))) {
				f.ask(s.at, "unread-override", q(flag)+" is given in a way that cannot be followed", askArchitecture).of(key)
			}
		}
	}
}

func (c *change) judgeOverride(f *findings, s setting, flag, prefix, key string) {
	rest, _ := s.under(flag)
	among := func(keys []string) bool {
		return slices.ContainsFunc(keys, func(k string) bool { _, ok := s.under(canonical(k)); return ok })
	}
	what := fmt.Sprintf("%s sets %s to %s", q(flag), q(strings.ReplaceAll(rest, "-", "_")), q(s.value))
	switch {
	case s.mapping || rest == "" && s.off():
	case rest == "":
		f.ask(s.at, "unread-override", fmt.Sprintf("the value of %s cannot be read: %s", q(flag), q(s.value)), askArchitecture).of(key)
	case among(c.policy.NativeOverrides[prefix]):
		f.note(s.at, "native-override", what+", which the policy has as native to the model").of(key)
	case among(c.policy.RemovesComputation):
		f.fail(s.at, "removes-computation", what+", which skips computation", "remove it; if the model is meant to run so, first add the key to `native-overrides` in the policy").of(key)
	default:
		f.ask(s.at, "override", what, askArchitecture).of(key)
	}
}

var modelConfig = regexp.MustCompile(`["'/]config\.json["']`)

// judgeModelConfig finds an override that is written into the model's own files.
func (c *change) judgeModelConfig(f *findings, p *launch, key string) {
	for _, command := range p.commands {
		writes := slices.ContainsFunc(targets(command), func(w shellscan.Word) bool { return path.Base(w.Text) == "config.json" })
		if text := p.python(command); writes || pythonWrites.MatchString(text) && modelConfig.MatchString(text+shellscan.Join(command.Words)+`"`) {
			f.ask(p.root(command), "model-config", "the launch may write a model's `config.json`", askArchitecture).of(key).basis = p.basis(command)
		}
	}
}

// noteLowerPrecision names each such setting once.
func (c *change) noteLowerPrecision(f *findings, p *launch, noted map[string]*Finding) {
	for _, s := range p.settings {
		lowers := slices.ContainsFunc(c.policy.LowerPrecision, func(end string) bool { return strings.HasSuffix(s.name, end) })
		full := s.off() || slices.Contains([]string{"auto", "float32", "fp32"}, s.value) || strings.Contains(s.name, "kv") && strings.HasSuffix(s.value, "16")
		if !lowers || full || !s.engine {
			continue
		}
		if noted[s.String()] == nil {
			noted[s.String()] = f.note(s.at, "lower-precision", q(s.String())+" lowers precision, and keeps the computation")
		}
		noted[s.String()].of(p.lane.Key)
	}
}
