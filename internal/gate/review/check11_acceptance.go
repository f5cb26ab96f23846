package review

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/run/recipe"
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

// checkAcceptance asks that a speculative agentic lane accept drafts at the
// golden rate, and that every other lane accept them for real.
func checkAcceptance(c *change, f *findings) {
	if f.skip("no agentic lane is speculative, and no other simulates acceptance"); !c.policy.GoldenAcceptance {
		f.skip("the policy does not ask for it")
		return
	}
	var golden *policy.Golden
	for _, l := range c.lanes {
		if !l.Agentic() || !l.speculative() {
			forbidForcing(f, l)
			continue
		}
		f.judged("every speculative agentic lane has its golden acceptance length")
		if l.doubt(f, askAcceptance) {
			continue
		}
		if golden == nil {
			golden = new(policy.LoadGolden(c.base.files, new(diag.List))) // a cell with a fault is absent, and so a question
		}
		for _, p := range l.all() {
			acceptance{f, p, golden}.judge()
		}
	}
}

func forbidForcing(f *findings, l *lane) {
	launches := l.all()
	if l.unread != nil { // the catalog's own settings are known all the same
		launches = []*launch{{lane: l}}
		launches[0].takeAdditional()
		if l.exists() && l.mentionsSpeculation() {
			l.doubt(f, "Does it accept drafts for real?")
		}
	}
	for _, p := range launches {
		for _, s := range p.forced() {
			f.fail(s.at, "simulated-acceptance", q(s.String())+" simulates acceptance outside a speculative agentic lane, so the speed is not the engine's own", "remove it").of(l.Key)
		}
	}
}

// forced returns the settings by which the launch sets an acceptance length, each
// with the guard under which it has effect.
func (p *launch) forced() (all []setting) {
	for _, way := range forcings {
		for _, s := range p.find(shellscan.Guard{}, way.name) {
			if strings.HasPrefix(way.name, "synthetic") {
				on := shellscan.Never
				for _, mode := range p.find(s.when, "rejection-sample-method", "synthetic-acceptance") {
					if mode.env == s.env && (mode.value == "synthetic" || mode.value == "true" || !shellscan.Known(mode.value)) {
						on = on.Or(mode.when)
					}
				}
				s.when = s.when.And(on)
			}
			if s.when.Possible() && !s.off() && !strings.HasPrefix(s.value, "-") && s.engine {
				all = append(all, s)
			}
		}
	}
	return all
}

type acceptance struct {
	*findings
	p      *launch
	golden *policy.Golden
}

func (a acceptance) judge() {
	l, speculates, set := a.p.lane, a.p.speculates(), shellscan.Never
	if a.p.resolved != nil && a.p.resolved.Replay != nil && a.p.resolved.Replay.Acceptance != nil {
		chosen := a.p.resolved.Replay.Acceptance
		curve := cmp.Or(a.golden.Curve(l.ModelPrefix, a.text(shellscan.Guard{})), strings.TrimSuffix(chosen.File, ".yaml"))
		a.compare(l.at(), chosen.Length, chosen.DraftTokens, curve, a.mode(shellscan.Guard{}))
		return
	}
	for _, s := range a.p.forced() {
		if !s.ofPrefill() {
			set = set.Or(s.when)
			a.judgeSetting(s)
		}
	}
	at := cmp.Or(a.p.value("speculative-config", "speculative-algorithm", "speculative-algo", "num-speculative-tokens", "max-draft-len").at, l.at())
	switch {
	case set.Possible() && speculates.Unless(set).Possible():
		a.ask(at, "unread-acceptance", "whether an acceptance length is set depends on what only a run can tell", askAcceptance).of(l.Key)
	case set.Possible():
	case l.later():
		a.pass(l.at(), "acceptance", "the launcher sets the golden acceptance length").of(l.Key)
	case !speculates.Possible() && l.Kind == recipe.SingleNodeScript && l.mentionsSpeculation():
		a.note(l.at(), "no-drafts", "the script turns speculation off at some points").of(l.Key)
	case l.Kind == recipe.MultiNodeScript || a.p.value("synthetic-acceptance").value == "true":
		a.ask(at, "unread-acceptance", "the launch file sets no acceptance length, which a helper may", askAcceptance).of(l.Key)
	default:
		a.fail(at, "real-acceptance", "a speculative agentic lane sets no acceptance length, and its filler text is accepted at an unreal rate",
			"set the length that "+q(policy.GoldenDir+"/")+" has for the model and draft length").of(l.Key)
	}
}

func (a acceptance) judgeSetting(s setting) {
	key, at := a.p.lane.Key, a.origin(s)
	length := forcings[slices.IndexFunc(forcings, func(way forcing) bool { return s.is(way.name) })].length
	value, err := strconv.ParseFloat(s.value, 64)
	if err != nil || length == nil {
		a.ask(at, "unread-acceptance", "the acceptance length cannot be told from "+q(s.String()), askAcceptance).of(key)
		return
	}
	var drafts []setting
	for _, name := range draftLengths {
		if len(drafts) == 0 {
			drafts = slices.DeleteFunc(a.p.find(s.when, name), func(k setting) bool { return k.ofPrefill() || k.env })
		}
	}
	if len(drafts) == 0 {
		a.ask(at, "unread-acceptance", "no draft length goes with "+q(s.String()), askAcceptance).of(key)
	}
	for _, k := range drafts {
		if when, n := s.when.And(k.when), number(k.value); n > 0 {
			a.compare(at, length(value, float64(n)), n, a.golden.Curve(a.p.lane.ModelPrefix, a.text(when)), a.mode(when))
		} else {
			a.ask(k.at, "unread-acceptance", "the draft length cannot be told from "+q(k.String()), askAcceptance).of(key)
		}
	}
}

func (a acceptance) compare(at diag.Place, length float64, drafts int, curve, mode string) {
	l := a.p.lane
	want, ok := a.golden.Length(curve, mode, drafts)
	cell := fmt.Sprintf("%s, %s, in %s", diag.Count(drafts, "draft token"), q(mode), q(cmp.Or(a.golden.File(curve), curve+".yaml")))
	switch got := strconv.FormatFloat(length, 'g', 5, 64); {
	case curve == "":
		a.ask(at, "no-golden-curve", fmt.Sprintf("the acceptance length is %s, and the base has no golden curve for this draft of %s", got, q(l.ModelPrefix)), askAcceptance).of(l.Key)
	case !ok:
		a.ask(at, "no-golden-curve", fmt.Sprintf("the acceptance length is %s, and there is no golden one for %s", got, cell), askAcceptance).of(l.Key)
	case isGolden(length, want):
		a.pass(at, "acceptance", fmt.Sprintf("the acceptance length is %s, the golden one for %s", got, cell)).of(l.Key)
	case a.otherReading(length, drafts, curve, mode) != "":
		a.ask(at, "other-golden-curve", fmt.Sprintf("the acceptance length is %s, which is golden for %s; by the launch it would be %v, for %s",
			got, q(a.otherReading(length, drafts, curve, mode)), want, cell), askAcceptance).of(l.Key)
	default:
		a.fail(at, "wrong-acceptance", fmt.Sprintf("the acceptance length is %s, and the golden one is %v for %s", got, want, cell), fmt.Sprintf("make it %v", want)).of(l.Key)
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
		if ok && isGolden(length, want) && strings.HasPrefix(other, curve) && strings.Contains(other, "sample") && a.p.value("speculative-config").name == "" {
			return other
		}
	}
	return ""
}

// origin returns where a value's number is written, if that is in a variable.
func (a acceptance) origin(s setting) diag.Place {
	for _, v := range a.p.assigned {
		if at := v.Place(); !strings.Contains(s.at.Source, s.value) && v.When.And(s.when).Possible() && at.File != "" &&
			strings.Contains(at.Source, s.value) && strings.Contains(v.Text, s.value) {
			return at
		}
	}
	return s.at
}

// text returns what the choice of a curve rests on: the settings of speculation
// and, where one of those is unknown, the variables that it may come from.
func (a acceptance) text(when shellscan.Guard) string {
	var b strings.Builder
	for _, s := range a.p.settings {
		if (strings.Contains(s.name, "spec") || strings.Contains(s.name, "draft") || s.is("method")) && !s.mapping && !s.env && s.when.And(when).Possible() {
			b.WriteString(s.shown + ": " + s.value + "\n")
		}
	}
	for _, v := range a.p.assigned {
		if strings.Contains(v.Name, "DRAFT") && !shellscan.Known(b.String()) && v.When.And(when).Possible() {
			b.WriteString(v.Text + "\n")
		}
	}
	return b.String()
}

// mode returns the curve's mode: thinking is on unless the launch only turns it off.
func (a acceptance) mode(when shellscan.Guard) string {
	on, off := false, a.p.resolved != nil && a.p.resolved.Replay != nil && policy.GoldenMode(asJSON(a.p.resolved.Replay.ExtraBody)) == policy.ThinkingOff
	for _, s := range a.p.settings {
		if !s.when.And(when).Possible() || s.mapping {
			continue
		}
		if _, value, ok := strings.Cut(s.value, "thinking:"); ok {
			s.value = value
		} else if !strings.HasSuffix(s.name, "thinking") && !strings.HasSuffix(s.name, "thinking-mode") {
			continue
		}
		on, off = on || !s.off(), off || s.off()
	}
	if off && !on {
		return policy.ThinkingOff
	}
	return policy.ThinkingOn
}
