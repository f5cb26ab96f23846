package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// Support says which models and workloads a project still measures. A workload
// is named as a row names it: "8k1k" or "agentic".
type Support struct {
	// File is where it was read, or "" if the project says nothing of it.
	File   string
	Models map[string]Model // by prefix; nil if any model will do
	// Deprecated holds the workloads that no model may have, and where that is said.
	Deprecated map[string]diag.Place
}

// A Model is one row of the support matrix.
type Model struct {
	Place              diag.Place
	Retired            bool
	Active, Deprecated []Terms
}

// Terms are one item of a model's active or deprecated list. An empty field
// stands for all.
type Terms struct {
	Workload, Precision string
	// NonSpeculative limits a deprecation to the configs that do not speculate.
	NonSpeculative bool
	// Until is the last day of an active workload, as YYYY-MM-DD.
	Until string
	// Qualified is set if Text, which is the item as written, says more than the fields.
	Qualified bool
	Text      string
}

var (
	markdownLink = regexp.MustCompile(`\[([^\]]*)\]\([^)]*\)`)
	footnote     = regexp.MustCompile(`\[\^[^\]]*\]`)
	bracketed    = regexp.MustCompile(`\([^()]*\)`)
	codeSpan     = regexp.MustCompile("`([^`]+)`")
	workloadName = regexp.MustCompile(`(?i)single-turn (\d+k\d+k)|agentic coding|video generation`)
	lastDay      = regexp.MustCompile(`(?i)\buntil (\d{4}-\d\d-\d\d)`)
	allRecipes   = regexp.MustCompile(`(?i)^all (\S+) recipes$`)
	plainArm     = regexp.MustCompile(`(?i)^,? ?non-\S+ arm$`)
)

// ParseSupport reads the tables "Scenarios" and "Model support matrix" of
// upstream's MODELS.md. What it cannot read is absent.
func ParseSupport(file, page string) Support {
	s := Support{File: file, Models: map[string]Model{}, Deprecated: map[string]diag.Place{}}
	var heading string
	var columns []string
	for i, line := range strings.Split(page, "\n") {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") {
			heading = strings.ToLower(strings.Trim(line, "# "))
		}
		if !strings.HasPrefix(line, "|") {
			columns = nil
			continue
		}
		cells := strings.Split(strings.NewReplacer("*", "", `\|`, "/").Replace(markdownLink.ReplaceAllString(footnote.ReplaceAllString(line, ""), "$1")), "|")
		if columns == nil {
			columns = cells
			continue
		}
		cell := func(title string) string {
			k := slices.IndexFunc(columns, func(c string) bool { return strings.HasPrefix(strings.ToLower(strings.TrimSpace(c)), title) })
			if k < 0 || k >= len(cells) {
				return ""
			}
			return strings.TrimSpace(cells[k])
		}
		at := diag.Place{File: file, Line: i + 1}
		if workloads := workloadsIn(cell("scenario")); heading == "scenarios" && len(workloads) == 1 && strings.HasPrefix(cell("status"), "Deprecated") {
			s.Deprecated[workloads[0]] = at
		}
		for _, prefix := range codeSpan.FindAllStringSubmatch(cell("prefix"), -1) {
			if heading == "model support matrix" {
				s.Models[prefix[1]] = parseModel(at, cell("active"), cell("deprecated"))
			}
		}
	}
	return s
}

func workloadsIn(text string) (workloads []string) {
	for _, m := range workloadName.FindAllStringSubmatch(strings.ToLower(text), -1) {
		if word, _, _ := strings.Cut(m[0], " "); m[1] == "" {
			m[1] = word
		} else {
			m[1], _ = catalog.ParseSeqLen(m[1])
		}
		workloads = append(workloads, m[1])
	}
	return workloads
}

func parseModel(at diag.Place, active, deprecated string) Model {
	m := Model{Place: at, Retired: strings.HasPrefix(active, "None") || strings.HasPrefix(active, "—")}
	for _, item := range items(active) {
		terms := Terms{Text: item, Qualified: strings.Trim(strings.ReplaceAll(workloadName.ReplaceAllString(lastDay.ReplaceAllString(item, ""), ""), "and", ""), " ()") != ""}
		if day := lastDay.FindStringSubmatch(item); day != nil {
			terms.Until = day[1]
		}
		for _, terms.Workload = range workloadsIn(bracketed.ReplaceAllString(item, "")) {
			m.Active = append(m.Active, terms)
		}
	}
	for _, item := range items(deprecated) {
		bare := strings.TrimSpace(bracketed.ReplaceAllString(item, ""))
		if precision := allRecipes.FindStringSubmatch(bare); precision != nil {
			m.Deprecated = append(m.Deprecated, Terms{Precision: strings.ToLower(precision[1]), Text: item})
		}
		rest := strings.TrimSpace(workloadName.ReplaceAllString(bare, ""))
		for _, workload := range workloadsIn(bare) {
			arm := plainArm.MatchString(rest)
			m.Deprecated = append(m.Deprecated, Terms{Workload: workload, NonSpeculative: arm, Qualified: rest != "" && !arm, Text: item})
		}
	}
	return m
}

// items splits a cell at the commas and semicolons that are outside brackets.
func items(cell string) (all []string) {
	depth, start := 0, 0
	for i, r := range cell + "," {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case (r == ',' || r == ';') && (depth <= 0 || i == len(cell)):
			all, start = append(all, strings.TrimSpace(cell[start:i])), i+1
		}
	}
	return all
}

// read takes the same facts from a project's settings.
func (s *Support) read(models, workloads *yamlnode.Node) {
	if models != nil {
		s.File, s.Models = models.Place().File, mapOf(readModel)(models)
	}
	if workloads != nil {
		s.File, s.Deprecated = workloads.Place().File, map[string]diag.Place{}
		for _, item := range workloads.Items() {
			s.Deprecated[readWorkload(item)] = item.Place()
		}
	}
}

// readWorkload returns the name that rows give a workload. A name that no row
// could have is a fault, since a deprecation under it would never apply.
func readWorkload(n *yamlnode.Node) string {
	typed := n.Scalar() // YAML reads 128_32 as a number
	if name, ok := catalog.ParseSeqLen(typed); ok {
		return name
	}
	switch scenario, _ := catalog.ParseScenario(typed); scenario {
	case catalog.Agentic:
		return "agentic"
	case catalog.Video:
		return "video"
	}
	if n.Text() != "" {
		n.Fail("bad-value", fmt.Sprintf("%q is no workload", typed), "write agentic, or lengths such as 8k1k or 128/32")
	}
	return typed
}

func readModel(n *yamlnode.Node) Model {
	f := n.Fields()
	defer f.Done()
	m := Model{Place: n.KeyPlace()}
	for _, item := range f.Need("active").Items() {
		m.Active = append(m.Active, readTerms(item, true))
	}
	for _, item := range f.Get("deprecated").Items() {
		m.Deprecated = append(m.Deprecated, readTerms(item, false))
	}
	m.Retired = len(m.Active) == 0
	return m
}

func readTerms(n *yamlnode.Node, active bool) (t Terms) {
	if n.Kind() != yamlnode.Mapping {
		return Terms{Workload: readWorkload(n), Text: n.Text()}
	}
	f := n.Fields()
	defer f.Done()
	if !active {
		t = Terms{Workload: readWorkload(f.Get("workload")), Precision: strings.ToLower(f.Get("precision").Text()), NonSpeculative: f.Get("non-speculative").Bool()}
		t.Text = strings.TrimSpace(t.Workload + " " + t.Precision)
		if t.NonSpeculative {
			t.Text += " without speculation"
		}
		return t
	}
	until := f.Get("until")
	t = Terms{Workload: readWorkload(f.Need("workload")), Until: until.Scalar()}
	if _, err := time.Parse(time.DateOnly, t.Until); err != nil {
		until.Fail("bad-value", "until must be a day", "write it as YYYY-MM-DD")
	}
	t.Text = t.Workload
	return t
}
