package review

import (
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/changelog"
)

// checkConsistency holds the entries, the recipes and the results against the catalog.
func checkConsistency(c *change, f *findings) {
	if len(c.affected) == 0 {
		f.skip("no config is affected")
		return
	}
	f.judged("the catalog, the recipes and the entries were compared")
	for _, e := range c.plan.Entries {
		for _, tag := range c.strangeTags(strings.Join(e.Description, "\n")) {
			c.advise(f, 18, c.entryPlace(e), "stale-entry", "the entry names "+tag, "name the image that is measured")
		}
	}
	for _, l := range c.lanes {
		for _, p := range l.all() {
			c.judgeRecipeFacts(f, p)
		}
	}
	if c.evidence != nil {
		c.judgeLosses(f)
	}
}

func (c *change) entryPlace(e changelog.Entry) (at diag.Place) {
	for _, line := range c.added(c.head.changelogFile()) {
		if at = line.Place; len(e.ConfigKeys) > 0 && strings.Contains(line.Source, e.ConfigKeys[0]) {
			return at
		}
	}
	at.File = c.head.changelogFile()
	return at
}

func (c *change) judgeRecipeFacts(f *findings, p *launch) {
	l := p.lane
	if most := c.policy.MaxStreamInterval; most > 0 && l.Agentic() {
		for _, s := range p.find(shellscan.Guard{}, "stream-interval") {
			if number(s.value) > most {
				c.advise(f, 18, s.at, "stream-interval", fmt.Sprintf("%s sends tokens in bursts that hide the time between them", q(s.String())), fmt.Sprintf("use at most %d", most)).of(l.Key)
			}
		}
	}
	if s := p.value("model.precision"); s.name == "model.precision" && !strings.Contains(s.value, l.Precision) {
		c.advise(f, 18, s.at, "other-precision", fmt.Sprintf("the recipe has the precision %s, and the config %s", q(s.value), q(l.Precision)), "make them agree").of(l.Key)
	}
	if s := p.value("identity.container.image"); s.name != "" && !sameImage(s.value, l.Image) {
		c.advise(f, 18, s.at, "other-image", fmt.Sprintf("the recipe says that it runs on %s, and the config has %s", q(s.value), q(l.Image)), "make them agree").of(l.Key)
	}
}
