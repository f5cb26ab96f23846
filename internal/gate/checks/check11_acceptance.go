package checks

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

const askAcceptance = "Is the acceptance length the golden one for this model and draft length?"

// A forcing is one way to set an engine's acceptance length.
type forcing struct {
	name string
	// length gives the acceptance length from the value and the draft length.
	length func(value, drafts float64) float64
}

var forcings = []forcing{
	{"sglang-simulate-acc-len", func(v, _ float64) float64 { return v }},
	{"synthetic-acceptance-length", func(v, _ float64) float64 { return v }},
	{"spec-decode-acceptance-length", func(v, _ float64) float64 { return v }},
	{"tllm-spec-decode-force-num-accepted-tokens", func(v, _ float64) float64 { return v + 1 }}, // it leaves out the bonus token
	{"spec-decode-acceptance-rate", func(v, drafts float64) float64 { return 1 + drafts*v }},
	{"synthetic-acceptance-rate", nil},
	{"synthetic-acceptance-rates", nil},
}

// draftLengths are the engines' names for it. Of those that a launch has, the first counts.
var draftLengths = []string{"speculative-num-steps", "num-speculative-tokens", "max-draft-len", "num-nextn-predict-layers"}

// checkAcceptance asks that a speculative agentic item accept drafts at the
// golden rate, and that every other item accept them for real.
func checkAcceptance(c *checker, f *findings) {
	f.skip("no agentic item is speculative, and no other simulates acceptance")
	if !c.Policy.GoldenAcceptance {
		f.skip("the policy does not ask for it")
		return
	}
	var golden *policy.Golden
	for _, item := range c.Items {
		if !item.Agentic() || !item.Speculative() {
			forbidForcing(f, item)
			continue
		}
		f.passByDefault("every speculative agentic item has its golden acceptance length")
		if f.askIfUnread(item, askAcceptance) {
			continue
		}
		if golden == nil {
			golden = new(policy.LoadGolden(c.Base.Files, new(diag.List))) // a cell with a fault is absent, and so a question
		}
		for _, l := range item.Launches() {
			acceptance{f, l, golden}.judge()
		}
	}
}

func forbidForcing(f *findings, item *change.Item) {
	launches := item.Launches()
	if item.Unread() != nil { // the catalog's own settings are known all the same
		launches = []*change.Launch{item.CatalogLaunch()}
		if item.HasFile() && item.MentionsSpeculation() {
			f.askIfUnread(item, "Does it accept drafts for real?")
		}
	}
	for _, l := range launches {
		for _, s := range forcedAcceptance(l) {
			f.fail(s.At, "simulated-acceptance", review.Quote(s.String())+" simulates acceptance outside a speculative agentic item, so the speed is not the engine's own", "remove it").forConfig(item.Key)
		}
	}
}

// forcedAcceptance returns the settings by which the launch sets an acceptance length, each
// with the guard under which it has effect.
func forcedAcceptance(l *change.Launch) (all []change.Setting) {
	for _, way := range forcings {
		for _, s := range l.Find(shellscan.Guard{}, way.name) {
			if strings.HasPrefix(way.name, "synthetic") {
				on := shellscan.Never
				for _, mode := range l.Find(s.When, "rejection-sample-method", "synthetic-acceptance") {
					if mode.IsEnv == s.IsEnv && (mode.Value == "synthetic" || mode.Value == "true" || !shellscan.Known(mode.Value)) {
						on = on.Or(mode.When)
					}
				}
				s.When = s.When.And(on)
			}
			if s.When.Possible() && !s.Off() && !strings.HasPrefix(s.Value, "-") && s.ForEngine {
				all = append(all, s)
			}
		}
	}
	return all
}

// An acceptance judges the acceptance length of one launch.
type acceptance struct {
	*findings
	l      *change.Launch
	golden *policy.Golden
}

func (a acceptance) judge() {
	item, speculates, set := a.l.Item, a.l.Speculates(), shellscan.Never
	if a.l.Resolved != nil && a.l.Resolved.Replay != nil && a.l.Resolved.Replay.Acceptance != nil {
		chosen := a.l.Resolved.Replay.Acceptance
		curve := cmp.Or(a.golden.Curve(item.ModelPrefix, a.draftText(shellscan.Guard{})), strings.TrimSuffix(chosen.File, ".yaml"))
		a.compare(item.LaunchPlace(), chosen.Length, chosen.DraftTokens, curve, a.mode(shellscan.Guard{}))
		return
	}
	for _, s := range forcedAcceptance(a.l) {
		if !s.ForPrefill() {
			set = set.Or(s.When)
			a.judgeSetting(s)
		}
	}
	at := cmp.Or(a.l.First("speculative-config", "speculative-algorithm", "speculative-algo", "num-speculative-tokens", "max-draft-len").At, item.LaunchPlace())
	switch {
	case set.Possible() && speculates.Unless(set).Possible():
		a.ask(at, "unread-acceptance", "whether an acceptance length is set depends on what only a run can tell", askAcceptance).forConfig(item.Key)
	case set.Possible():
	case item.CompletedByLauncher():
		a.pass(item.LaunchPlace(), "acceptance", "the launcher sets the golden acceptance length").forConfig(item.Key)
	case !speculates.Possible() && item.Kind == recipe.SingleNodeScript && item.MentionsSpeculation():
		a.note(item.LaunchPlace(), "no-drafts", "the script turns speculation off at some points").forConfig(item.Key)
	case item.Kind == recipe.MultiNodeScript || a.l.First("synthetic-acceptance").Value == "true":
		a.ask(at, "unread-acceptance", "the launch file sets no acceptance length, which a helper may", askAcceptance).forConfig(item.Key)
	default:
		a.fail(at, "real-acceptance", "a speculative agentic item sets no acceptance length, and its filler text is accepted at an unreal rate",
			"set the length that "+review.Quote(policy.GoldenDir+"/")+" has for the model and draft length").forConfig(item.Key)
	}
}

func (a acceptance) judgeSetting(s change.Setting) {
	key, at := a.l.Item.Key, a.origin(s)
	length := forcings[slices.IndexFunc(forcings, func(way forcing) bool { return s.Is(way.name) })].length
	value, err := strconv.ParseFloat(s.Value, 64)
	if err != nil || length == nil {
		a.ask(at, "unread-acceptance", "the acceptance length cannot be told from "+review.Quote(s.String()), askAcceptance).forConfig(key)
		return
	}
	var drafts []change.Setting
	for _, name := range draftLengths {
		if len(drafts) == 0 {
			drafts = slices.DeleteFunc(a.l.Find(s.When, name), func(k change.Setting) bool { return k.ForPrefill() || k.IsEnv })
		}
	}
	if len(drafts) == 0 {
		a.ask(at, "unread-acceptance", "no draft length goes with "+review.Quote(s.String()), askAcceptance).forConfig(key)
	}
	for _, k := range drafts {
		if when, n := s.When.And(k.When), number(k.Value); n > 0 {
			a.compare(at, length(value, float64(n)), n, a.golden.Curve(a.l.Item.ModelPrefix, a.draftText(when)), a.mode(when))
		} else {
			a.ask(k.At, "unread-acceptance", "the draft length cannot be told from "+review.Quote(k.String()), askAcceptance).forConfig(key)
		}
	}
}

func (a acceptance) compare(at diag.Place, length float64, drafts int, curve, mode string) {
	item := a.l.Item
	want, ok := a.golden.Length(curve, mode, drafts)
	cell := fmt.Sprintf("%s, %s, in %s", diag.Count(drafts, "draft token"), review.Quote(mode), review.Quote(cmp.Or(a.golden.File(curve), curve+".yaml")))
	switch got := strconv.FormatFloat(length, 'g', 5, 64); {
	case curve == "":
		a.ask(at, "no-golden-curve", fmt.Sprintf("the acceptance length is %s, and the base has no golden curve for this draft of %s", got, review.Quote(item.ModelPrefix)), askAcceptance).forConfig(item.Key)
	case !ok:
		a.ask(at, "no-golden-curve", fmt.Sprintf("the acceptance length is %s, and there is no golden one for %s", got, cell), askAcceptance).forConfig(item.Key)
	case isGolden(length, want):
		a.pass(at, "acceptance", fmt.Sprintf("the acceptance length is %s, the golden one for %s", got, cell)).forConfig(item.Key)
	case a.otherReading(length, drafts, curve, mode) != "":
		a.ask(at, "other-golden-curve", fmt.Sprintf("the acceptance length is %s, which is golden for %s; by the launch it would be %v, for %s",
			got, review.Quote(a.otherReading(length, drafts, curve, mode)), want, cell), askAcceptance).forConfig(item.Key)
	default:
		a.fail(at, "wrong-acceptance", fmt.Sprintf("the acceptance length is %s, and the golden one is %v for %s", got, want, cell), fmt.Sprintf("make it %v", want)).forConfig(item.Key)
	}
}

func isGolden(length, want float64) bool { return math.Abs(length-want) <= 0.005+1e-9 }

// otherReading names a mode or curve that has this length, where the launch
// cannot settle the choice: a request may turn thinking on again, and only vLLM
// states how drafts are sampled.
func (a acceptance) otherReading(length float64, drafts int, curve, mode string) string {
	if want, ok := a.golden.Length(curve, policy.ThinkingOn, drafts); ok && isGolden(length, want) {
		return policy.ThinkingOn
	}
	for _, other := range a.golden.Curves() {
		want, ok := a.golden.Length(other, mode, drafts)
		if ok && isGolden(length, want) && strings.HasPrefix(other, curve) && strings.Contains(other, "sample") && a.l.First("speculative-config").Name == "" {
			return other
		}
	}
	return ""
}

// origin returns where a value's number is written, if that is in a variable.
func (a acceptance) origin(s change.Setting) diag.Place {
	for _, v := range a.l.Assigned {
		if at := v.Place(); !strings.Contains(s.At.Source, s.Value) && v.When.And(s.When).Possible() && at.File != "" &&
			strings.Contains(at.Source, s.Value) && strings.Contains(v.Text, s.Value) {
			return at
		}
	}
	return s.At
}

// draftText returns what the choice of a curve rests on: the settings of speculation
// and, where one of those is unknown, the variables that it may come from.
func (a acceptance) draftText(when shellscan.Guard) string {
	var b strings.Builder
	for _, s := range a.l.Settings {
		if (strings.Contains(s.Name, "spec") || strings.Contains(s.Name, "draft") || s.Is("method")) && !s.IsMapping && !s.IsEnv && s.When.And(when).Possible() {
			b.WriteString(s.Written + ": " + s.Value + "\n")
		}
	}
	for _, v := range a.l.Assigned {
		if strings.Contains(v.Name, "DRAFT") && !shellscan.Known(b.String()) && v.When.And(when).Possible() {
			b.WriteString(v.Text + "\n")
		}
	}
	return b.String()
}

// mode returns the curve's mode: thinking is on unless the launch only turns it off.
func (a acceptance) mode(when shellscan.Guard) string {
	on, off := false, a.l.Resolved != nil && a.l.Resolved.Replay != nil && policy.GoldenMode(engineargs.JSON(a.l.Resolved.Replay.ExtraBody)) == policy.ThinkingOff
	for _, s := range a.l.Settings {
		if !s.When.And(when).Possible() || s.IsMapping {
			continue
		}
		if _, value, ok := strings.Cut(s.Value, "thinking:"); ok {
			s.Value = value
		} else if !strings.HasSuffix(s.Name, "thinking") && !strings.HasSuffix(s.Name, "thinking-mode") {
			continue
		}
		on, off = on || !s.Off(), off || s.Off()
	}
	if off && !on {
		return policy.ThinkingOff
	}
	return policy.ThinkingOn
}
