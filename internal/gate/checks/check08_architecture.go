package checks

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
)

const askArchitecture = "Does the model still compute all that it was trained to?"

// checkArchitecture looks for overrides that make a model compute less.
func checkArchitecture(c *checker, f *findings) {
	switch {
	case len(c.Policy.OverrideFlags) == 0:
		f.skip("the policy names no overrides")
		return
	case len(c.Items) == 0 && len(c.Shared) == 0:
		f.skip("no launch is affected")
		return
	}
	f.passByDefault("no override removes computation")
	lowered := map[string]*finding{}
	for _, item := range c.Items {
		f.askIfUnread(item, askArchitecture)
		for _, l := range item.Launches() {
			c.judgeOverrides(f, l, item.Key, item.ModelPrefix)
			c.judgeModelConfig(f, l, item.Key)
			c.noteLowerPrecision(f, l, lowered)
		}
	}
	for _, file := range c.Shared {
		if l := c.addedTo(f, file, askArchitecture); l != nil {
			c.judgeOverrides(f, l, "", "")
			c.judgeModelConfig(f, l, "")
		}
	}
}

func (c *checker) judgeOverrides(f *findings, l *change.Launch, key, prefix string) {
	for _, flag := range c.Policy.OverrideFlags {
		seen := false
		for _, s := range l.Settings {
			if _, ok := s.Under(flag); ok {
				seen = true
				c.judgeOverride(f, s, flag, prefix, key)
			}
		}
		// The flag may stand where it cannot be followed, as in a text for another shell.
		for _, s := range allTexts(l) {
			if !seen && (strings.Contains(s.Raw, flag) || strings.Contains(s.Raw, strings.ReplaceAll(flag, "-", "_"))) {
				f.ask(s.At, "unread-override", review.Quote(flag)+" is given in a way that cannot be followed", askArchitecture).forConfig(key)
			}
		}
	}
}

func (c *checker) judgeOverride(f *findings, s change.Setting, flag, prefix, key string) {
	rest, _ := s.Under(flag)
	among := func(keys []string) bool {
		return slices.ContainsFunc(keys, func(k string) bool { _, ok := s.Under(change.Canonical(k)); return ok })
	}
	what := fmt.Sprintf("%s sets %s to %s", review.Quote(flag), review.Quote(strings.ReplaceAll(rest, "-", "_")), review.Quote(s.Value))
	switch {
	case s.IsMapping || rest == "" && s.Off():
	case rest == "":
		f.ask(s.At, "unread-override", fmt.Sprintf("the value of %s cannot be read: %s", review.Quote(flag), review.Quote(s.Value)), askArchitecture).forConfig(key)
	case among(c.Policy.NativeOverrides[prefix]):
		f.note(s.At, "native-override", what+", which the policy has as native to the model").forConfig(key)
	case among(c.Policy.RemovesComputation):
		f.fail(s.At, "removes-computation", what+", which skips computation", "remove it; if the model is meant to run so, first add the key to `native-overrides` in the policy").forConfig(key)
	default:
		f.ask(s.At, "override", what, askArchitecture).forConfig(key)
	}
}

var modelConfig = regexp.MustCompile(`["'/]config\.json["']`)

// judgeModelConfig finds an override that is written into the model's own files.
func (c *checker) judgeModelConfig(f *findings, l *change.Launch, key string) {
	for _, command := range l.Commands {
		writes := slices.ContainsFunc(writtenFiles(command), func(w shellscan.Word) bool { return path.Base(w.Text) == "config.json" })
		if text := pythonOf(l, command); writes || pythonWrites.MatchString(text) && modelConfig.MatchString(text+shellscan.Join(command.Words)+`"`) {
			f.ask(l.CallPlace(command), "model-config", "the launch may write a model's `config.json`", askArchitecture).forConfig(key).basis = commandBasis(l, command)
		}
	}
}

// noteLowerPrecision names each such setting once.
func (c *checker) noteLowerPrecision(f *findings, l *change.Launch, noted map[string]*finding) {
	for _, s := range l.Settings {
		lowers := slices.ContainsFunc(c.Policy.LowerPrecision, func(end string) bool { return strings.HasSuffix(s.Name, end) })
		full := s.Off() || slices.Contains([]string{"auto", "float32", "fp32"}, s.Value) || strings.Contains(s.Name, "kv") && strings.HasSuffix(s.Value, "16")
		if !lowers || full || !s.ForEngine {
			continue
		}
		if noted[s.String()] == nil {
			noted[s.String()] = f.note(s.At, "lower-precision", review.Quote(s.String())+" lowers precision, and keeps the computation")
		}
		noted[s.String()].forConfig(l.Item.Key)
	}
}
