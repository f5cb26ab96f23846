package checks

import (
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/changelog"
)

// checkConsistency holds the entries, the recipes and the results against the catalog.
func checkConsistency(c *checker, f *findings) {
	if len(c.Configs) == 0 {
		f.skip("no config is affected")
		return
	}
	f.passByDefault("the catalog, the recipes and the entries were compared")
	for _, e := range c.Plan.Entries {
		for _, tag := range c.unknownTags(strings.Join(e.Description, "\n")) {
			c.advise(f, 18, c.entryPlace(e), "stale-entry", "the entry names "+tag, "name the image that is measured")
		}
	}
	for _, item := range c.Items {
		for _, l := range item.Launches() {
			c.judgeRecipeFacts(f, l)
		}
	}
	if c.evidence != nil {
		c.judgeLosses(f)
	}
}

func (c *checker) entryPlace(e changelog.Entry) (at diag.Place) {
	for _, line := range c.AddedLines(changelog.Path(c.Head.Files)) {
		at = line.Place
		if len(e.ConfigKeys) > 0 && strings.Contains(line.Source, e.ConfigKeys[0]) {
			return at
		}
	}
	at.File = changelog.Path(c.Head.Files)
	return at
}

func (c *checker) judgeRecipeFacts(f *findings, l *change.Launch) {
	item := l.Item
	if most := c.Policy.MaxStreamInterval; most > 0 && item.Agentic() {
		for _, s := range l.Find(shellscan.Guard{}, "stream-interval") {
			if number(s.Value) > most {
				c.advise(f, 18, s.At, "stream-interval", fmt.Sprintf("%s sends tokens in bursts that hide the time between them", review.Quote(s.String())), fmt.Sprintf("use at most %d", most)).forConfig(item.Key)
			}
		}
	}
	if s := l.First("model.precision"); s.Name == "model.precision" && !strings.Contains(s.Value, item.Precision) {
		c.advise(f, 18, s.At, "other-precision", fmt.Sprintf("the recipe has the precision %s, and the config %s", review.Quote(s.Value), review.Quote(item.Precision)), "make them agree").forConfig(item.Key)
	}
	if s := l.First("identity.container.image"); s.Name != "" && !change.SameImage(s.Value, item.Image) {
		c.advise(f, 18, s.At, "other-image", fmt.Sprintf("the recipe says that it runs on %s, and the config has %s", review.Quote(s.Value), review.Quote(item.Image)), "make them agree").forConfig(item.Key)
	}
}
