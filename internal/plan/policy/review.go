package policy

import (
	_ "embed"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// Review is what a project asks of a change. A check whose part is empty has
// nothing to judge.
type Review struct {
	// Images holds, by engine, what its images must begin with. On other GPUs
	// than the EstablishedGPUs, if any are named, another image is only a question.
	Images          map[string][]string
	EstablishedGPUs []string
	// FirstEngines are those of which a model and GPU needs one before any other.
	FirstEngines []string

	Published map[string]Publisher // by framework
	// MajorSettings maps each spelling to its setting, and SameValues likewise.
	MajorSettings, SameValues map[string]string

	Support Support

	OverrideFlags, RemovesComputation, LowerPrecision []string
	// NativeOverrides holds, by model prefix, the keys that the model is meant to run with.
	NativeOverrides map[string][]string

	ChatTemplate, GoldenAcceptance bool

	// EnginePaths are folder names, and the others names of packages.
	EnginePaths, EnginePackages, HarnessPackages []string

	// Checklist is the template of a sign-off, and ChecklistFile where it stands.
	Checklist, ChecklistFile string
	ChecklistItems           []ChecklistItem
	AuthorMaySign            bool

	// AcceptAdaptive lets a run that chose its own points stand for the plan.
	AcceptAdaptive bool

	// Blocking names the advisory checks whose findings fail a change.
	Blocking          []int
	MinFrontierPoints int
	// MaxLoss is the share by which a figure may be worse than the official one.
	MaxLoss           float64
	MaxStreamInterval int
}

// A Publisher is where an engine's makers publish its recipes.
type Publisher struct {
	Repository string   // OWNER/NAME
	Pages      []string // addresses, less their scheme
}

// A ChecklistItem ties the items that have some words to a check.
type ChecklistItem struct {
	Words string
	Check int
}

//go:embed review.yaml
var upstreamReview []byte

// LoadReview reads a project's policy: upstream's in a checkout of upstream,
// under the review section of infersweep.yaml, whose fields replace those of the
// same name. With faults, the policy is what could be read.
func LoadReview(project fs.FS) (Review, diag.List) {
	var faults diag.List
	r := Review{AuthorMaySign: true, MinFrontierPoints: 5, MaxLoss: 0.1}
	own := ReadSettings(project, &faults).Lookup("review")
	_, _, upstream := first(project, benchscript.Library)
	upstream = upstream || catalog.Root(project) != "."
	if own.Lookup("upstream") != nil {
		upstream = own.Lookup("upstream").Bool()
	}
	if upstream {
		r.read(yamlnode.Parse("review.yaml", upstreamReview, &faults))
	}
	if file, text, ok := first(project, "docs/MODELS.md", "MODELS.md"); ok {
		if r.Support = ParseSupport(file, text); !upstream && len(r.Support.Models) == 0 {
			r.Support = Support{} // a page of the same name, on something else
		}
	}
	if file, text, ok := first(project, "docs/PR_REVIEW_CHECKLIST.md"); ok {
		r.Checklist, r.ChecklistFile = checklistOf(text), file
	}
	if own.Kind() != yamlnode.Null {
		r.read(own)
	}
	return r, faults
}

// ReadSettings returns a project's infersweep.yaml, or nil if it has none.
func ReadSettings(project fs.FS, faults *diag.List) *yamlnode.Node {
	const usual = "infersweep.yaml"
	name, err := textfile.FindYAML(project, usual)
	if err != nil {
		faults.Add(diag.Place{File: usual}, catalog.RuleUnreadFile, err.Error(), diag.Fix(err))
		return nil
	}
	root, err := yamlnode.ReadFile(project, name, faults)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		faults.Add(diag.Place{File: name}, "unreadable", err.Error(), "make it a file that can be read")
	}
	return root
}

// CheckReview records the faults of a review section, which may be absent.
func CheckReview(section *yamlnode.Node) { new(Review).read(section) }

// first reads the first of some files that the project has, in upstream's later
// layout or else at the top.
func first(project fs.FS, names ...string) (file, text string, ok bool) {
	for _, root := range []string{catalog.Root(project), "."} {
		for _, name := range names {
			if data, err := fs.ReadFile(project, path.Join(root, name)); err == nil {
				return path.Join(root, name), textfile.Text(data), true
			}
		}
	}
	return "", "", false
}

// checklistOf returns the first fenced block of a page that has a check box.
func checklistOf(page string) string {
	var block strings.Builder
	fence := ""
	for line := range strings.Lines(page) {
		mark := strings.TrimSpace(line)
		switch {
		case fence == "" && strings.HasPrefix(mark, "```"):
			fence = mark[:len(mark)-len(strings.TrimLeft(mark, "`"))]
			block.Reset()
		case fence != "" && mark == fence && strings.Contains(block.String(), "[ ]"):
			return block.String()
		case mark == fence:
			fence = ""
		case fence != "":
			block.WriteString(line)
		}
	}
	return ""
}

// replace reads a field into target if it is there.
func replace[T any](target *T, n *yamlnode.Node, read func(*yamlnode.Node) T) {
	if n != nil {
		*target = read(n)
	}
}

func mapOf[T any](read func(*yamlnode.Node) T) func(*yamlnode.Node) map[string]T {
	return func(n *yamlnode.Node) map[string]T {
		all := map[string]T{}
		for _, p := range n.Pairs() {
			all[p.Key.Scalar()] = read(p.Value)
		}
		return all
	}
}

func (r *Review) read(section *yamlnode.Node) {
	f := section.Fields()
	names, flag := (*yamlnode.Node).Strings, (*yamlnode.Node).Bool
	count := func(n *yamlnode.Node) int { return n.IntFrom(0) }
	f.Get("upstream").Bool()
	replace(&r.Images, f.Get("images"), mapOf(names))
	replace(&r.EstablishedGPUs, f.Get("established-gpus"), names)
	replace(&r.FirstEngines, f.Get("first-engines"), names)
	replace(&r.Published, f.Get("published-recipes"), mapOf(readPublisher))
	replace(&r.MajorSettings, f.Get("major-settings"), readSpellings)
	replace(&r.SameValues, f.Get("same-values"), mapOf((*yamlnode.Node).Text))
	r.Support.read(f.Get("models"), f.Get("deprecated-workloads"))
	replace(&r.OverrideFlags, f.Get("override-flags"), names)
	replace(&r.RemovesComputation, f.Get("removes-computation"), names)
	replace(&r.NativeOverrides, f.Get("native-overrides"), mapOf(names))
	replace(&r.LowerPrecision, f.Get("lower-precision"), names)
	replace(&r.ChatTemplate, f.Get("chat-template"), flag)
	replace(&r.GoldenAcceptance, f.Get("golden-acceptance"), flag)
	replace(&r.EnginePaths, f.Get("engine-paths"), names)
	replace(&r.EnginePackages, f.Get("engine-packages"), names)
	replace(&r.HarnessPackages, f.Get("harness-packages"), names)
	replace(&r.ChecklistItems, f.Get("checklist-items"), readChecklistItems)
	replace(&r.AuthorMaySign, f.Get("author-may-sign"), flag)
	replace(&r.AcceptAdaptive, f.Get("accept-adaptive"), flag)
	replace(&r.Blocking, f.Get("blocking"), readBlocking)
	replace(&r.MinFrontierPoints, f.Get("min-frontier-points"), count)
	replace(&r.MaxStreamInterval, f.Get("max-stream-interval"), count)
	replace(&r.MaxLoss, f.Get("max-loss"), readShare)
	f.Done()
}

func readPublisher(n *yamlnode.Node) Publisher {
	f := n.Fields()
	defer f.Done()
	return Publisher{f.Get("repository").Text(), f.Get("pages").Strings()}
}

func readSpellings(n *yamlnode.Node) map[string]string {
	settings := map[string]string{}
	for _, p := range n.Pairs() {
		for _, spelling := range append(p.Value.Strings(), p.Key.Scalar()) {
			settings[spelling] = p.Key.Scalar()
		}
	}
	return settings
}

func readChecklistItems(n *yamlnode.Node) (items []ChecklistItem) {
	for _, p := range n.Pairs() {
		items = append(items, ChecklistItem{p.Key.Scalar(), p.Value.IntFrom(0)})
	}
	return items
}

func readBlocking(n *yamlnode.Node) (checks []int) {
	for _, item := range n.Items() {
		id := item.Int()
		if item.Kind() == yamlnode.Int && !slices.Contains([]int{14, 15, 18, 23}, id) {
			item.Fail("bad-value", "check "+item.Scalar()+" is not advisory", "name 14, 15, 18 or 23; the other checks always block")
		}
		checks = append(checks, id)
	}
	return checks
}

func readShare(n *yamlnode.Node) float64 {
	share := n.Float()
	if share < 0 || share > 1 {
		n.Fail("bad-value", n.Name()+" cannot be "+n.Scalar(), "use a share from 0 to 1, such as 0.1")
	}
	return share
}
