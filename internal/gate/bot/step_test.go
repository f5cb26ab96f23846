package bot

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/review"
)

// A modelPull is a pull request of three points, with the rules of the checks and
// the sweeps in a few lines. The histories in advice_test.go have the real ones.
type modelPull struct {
	state
	fork, faultyFile, question, badFlag bool
	// noisy counts the points that the machine makes suspect in every sweep.
	noisy int
	// swept is set once a sweep of the plan has ended, and suspect counts its suspect points.
	swept                     bool
	suspect                   int
	reuseAsked, signedWrongly bool
	settlements               map[int]bool
}

const (
	checkRecipe   = 3
	checkTemplate = 5
)

func (p *modelPull) now() state {
	s := p.state
	s.points, s.reuseSelects, s.report = 3, p.reuseAsked && p.held > 0, &review.Report{}
	add := func(id int, at string, fails, asks, passes bool) {
		c := review.Check{ID: id, Status: review.NotApplicable}
		switch {
		case (fails || asks) && p.settlements[id]:
			c.Status, c.Settled = review.Pass, &review.Settlement{}
		case fails:
			c.Status = review.Fail
		case asks:
			c.Status = review.Human
		case passes:
			c.Status = review.Pass
		}
		c.Evidence = []review.Finding{{Status: c.Status, At: at}}
		s.report.Checks = append(s.report.Checks, c)
	}
	add(checkSweep, "run", (p.swept || p.signed) && p.held+p.suspect < 3, p.suspect > 0, p.swept)
	add(checkRecipe, "file", false, p.question, true)
	add(checkReuse, "pull request", (p.reuseAsked || p.signed) && !s.reuseSelects, false, s.reuseSelects)
	add(checkTemplate, review.AtSignOff, p.signed && p.signedWrongly, false, p.signed)
	add(checkChangelog, "file", p.faultyFile, false, true)
	s.report.Decide()
	return s
}

func (p *modelPull) startSweep() {
	p.running = p.sweepLabels == 1 && !p.draft && !p.skipped && !p.unapproved && p.held < 3 && p.refused == 0
}

func (p *modelPull) endSweep() {
	if !p.running {
		return
	}
	p.running, p.launchFailed = false, p.badFlag
	p.tries++
	if !p.fullLabel {
		return
	}
	p.swept, p.suspect = true, 0
	if !p.badFlag {
		p.held = max(p.held, 3-p.noisy)
		p.suspect = 3 - p.held
	}
}

// push changes the plan.
func (p *modelPull) push() {
	p.held, p.suspect, p.tries, p.launchFailed = 0, 0, 0, false
	p.signed, p.skipped, p.unapproved, p.settlements = false, false, p.fork, map[int]bool{}
	p.startSweep()
}

func (p *modelPull) label(count int, full bool) {
	if full != p.fullLabel {
		p.tries, p.launchFailed = 0, false
	}
	p.sweepLabels, p.fullLabel, p.unapproved = count, full && count == 1, false
	p.startSweep()
}

// moves are what each kind of step advises. The blocker "stuck" has none.
func (p *modelPull) moves() map[string]func(step) {
	settle := func(id int) { p.settlements[id] = true }
	return map[string]func(step){
		"fix":        func(step) { p.faultyFile = false },
		"conflicts":  func(step) { p.conflicts = false },
		"draft":      func(step) { p.draft = false; p.startSweep() },
		"labels":     func(step) { p.label(1, true) },
		"wait":       func(step) { p.endSweep() },
		"refused":    func(step) { p.refused = 0; p.push() },
		"contain":    func(step) { p.refused, p.noContainer = 0, false; p.startSweep() },
		"label":      func(step) { p.label(1, true) },
		"skipped":    func(step) { p.skipped = false; p.startSweep() },
		"approve":    func(step) { p.label(1, true) },
		"failed":     func(step) { p.badFlag = false; p.push() },
		"retry":      func(step) { p.startSweep() },
		"reuse":      func(step) { p.reuseAsked = true },
		"unswept":    func(step) { settle(checkReuse) },
		"sign":       func(step) { p.signed, p.signedWrongly = true, false },
		"sign-again": func(step) { p.signedWrongly = false },
		"accept":     func(s step) { settle(s.Checks[0]) },
	}
}

// happen does something that nobody advised.
func (p *modelPull) happen(random *rand.Rand) {
	events := []func(){
		func() { p.faultyFile = true; p.push() },
		func() { p.badFlag = true; p.push() },
		func() { p.question = true; p.push() },
		func() { p.refused = 1; p.push() },
		func() { p.refused, p.noContainer = 1, true; p.push() },
		func() { p.push(); p.skipped, p.running = true, false },
		func() { p.conflicts = true },
		func() { p.draft, p.running = true, false },
		func() { p.label(random.IntN(3), random.IntN(3) > 0) },
		func() { p.noisy = random.IntN(4) },
		func() { p.reuseAsked = true },
		func() { p.signed, p.signedWrongly = true, random.IntN(2) == 0 },
		func() { p.settlements[checkSweep] = true },
		p.endSweep,
	}
	events[random.IntN(len(events))]()
}

// untruth returns what is false in a step, or "".
func (p *modelPull) untruth(s state, next step) string {
	ready := next.Kind == stepMerge.Kind
	switch {
	case ready != (next.Status == forge.Success):
		return "the status is not the step's"
	case ready && (p.conflicts || p.draft || !p.signed || s.report.Verdict != review.Pass):
		return "it is not ready"
	case ready && p.held < 3 && !p.settlements[checkSweep]:
		return "it is not measured"
	case next.Kind == stepStuck.Kind && (p.noisy == 0 && p.suspect == 0 || p.tries < mostTries):
		return "nothing is stuck"
	case next.Kind == stepRetry.Kind && p.launchFailed, next.Kind == stepFailed.Kind && !p.badFlag, next.Kind == stepRefused.Kind && p.noContainer:
		return "it is another's move"
	}
	return ""
}

func TestAdviceLeadsToReadyOrToANamedBlocker(t *testing.T) {
	seen := map[string]step{}
	for seed := range uint64(5000) {
		random := rand.New(rand.NewPCG(seed, 13))
		p := &modelPull{fork: random.IntN(4) == 0}
		p.push()
		var path []string
		for events, advised := random.IntN(25), 0; ; {
			s := p.now()
			next := s.next()
			path, seen[next.Kind] = append(path, next.Kind), next
			move := p.moves()[next.Kind]
			if why := p.untruth(s, next); why != "" || advised > 25 {
				t.Fatalf("seed %d: %q after %v, in %+v", seed, why, path, p)
			}
			if events > 0 && (move == nil || random.IntN(2) == 0) {
				p.happen(random)
				events, advised = events-1, 0
				continue
			}
			if move == nil {
				break
			}
			move(next)
			advised++
		}
		if last := path[len(path)-1]; last != stepMerge.Kind && last != stepStuck.Kind {
			t.Fatalf("seed %d ends in %v", seed, path)
		}
	}
	if want := len(new(modelPull).moves()) + 2; len(seen) != want {
		t.Errorf("the histories met %d of %d kinds of step", len(seen), want)
	}
	templates := must(LoadTemplates("", []string{"en"}))
	for _, s := range seen {
		p := page{Open: true, Step: s, Head: "0123456789", Label: full}
		text, next := must(templates.status(p)), must(templates.next(p))
		if strings.Contains(text, "Verdict: PASS") != (s.Kind == stepMerge.Kind) || next == "" || len(strings.ReplaceAll(next, "`", "")) > 140 {
			t.Errorf("%s has the wrong headline, or advice that no commit status holds:\n%s", s.Kind, text)
		}
	}
}

func TestAFaultOfTheSignOffIsTheSigners(t *testing.T) {
	for _, c := range []struct {
		finding review.Finding
		want    step
	}{
		{review.Finding{Status: review.Fail, At: review.AtSignOff, Rule: "no-recipe-link"}, stepSignAgain},
		{review.Finding{Status: review.Fail, At: review.AtSignOff, Rule: review.RuleUnmergedRecipe}, stepFix},
		{review.Finding{Status: review.Fail, At: "recipes/a.yaml:1"}, stepFix},
	} {
		p := modelPull{state: state{held: 3, signed: true}, swept: true, reuseAsked: true}
		s := p.now()
		*s.report.Check(checkRecipe) = review.Check{ID: checkRecipe, Status: review.Fail, Evidence: []review.Finding{c.finding}}
		if got := s.next(); got.Kind != c.want.Kind || !slices.Equal(got.Checks, []int{checkRecipe}) {
			t.Errorf("%+v gave %+v, want %s", c.finding, got, c.want.Kind)
		}
	}
}
