package policy

import (
	_ "embed"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// GoldenDir is the folder of a project that holds its own golden curves.
const GoldenDir = "golden_al_distribution"

// The modes of a golden curve.
const (
	ThinkingOn  = "thinking_on"
	ThinkingOff = "thinking_off"
)

// Golden holds the acceptance lengths to which agentic runs force a speculative
// engine, since drafts are accepted at an unreal rate after filler text. An
// acceptance length is the mean number of tokens that a step yields.
type Golden struct {
	curves  map[string]goldenCurve // by the file's name, less the extension
	choices []goldenChoice
}

type goldenCurve struct {
	file    string // "" for a built-in one
	lengths map[goldenCell]float64
}

type goldenCell struct {
	mode   string
	drafts int
}

type goldenChoice struct {
	prefix, curve string
	launch        *regexp.Regexp
}

//go:embed golden.yaml
var goldenData []byte

var builtInGolden = sync.OnceValue(func() Golden {
	var faults diag.List
	root, g := yamlnode.Parse("golden.yaml", goldenData, &faults), Golden{curves: map[string]goldenCurve{}}
	for _, curve := range root.Lookup("curves").Pairs() {
		lengths := map[goldenCell]float64{}
		for _, mode := range curve.Value.Pairs() {
			for i, length := range mode.Value.Items() {
				lengths[goldenCell{mode.Key.Scalar(), i + 1}] = length.Float()
			}
		}
		g.curves[curve.Key.Scalar()] = goldenCurve{lengths: lengths}
	}
	for _, c := range root.Lookup("choices").Items() {
		g.choices = append(g.choices, goldenChoice{c.Lookup("prefix").Text(), c.Lookup("curve").Text(), regexp.MustCompile(c.Lookup("launch").Text())})
	}
	if len(faults) > 0 {
		panic(faults) // embedded data, which the tests read
	}
	return g
})

// LoadGolden reads a project's curves. One with none gets upstream's.
func LoadGolden(project fs.FS, faults *diag.List) Golden {
	g, own := builtInGolden(), map[string]goldenCurve{}
	for _, dir := range []string{GoldenDir, "infx/" + GoldenDir, "inferencex-e2e/infx/" + GoldenDir} {
		entries, _ := fs.ReadDir(project, dir) // a project need have none
		for _, entry := range entries {
			file := path.Join(dir, entry.Name())
			name, isYAML := textfile.CutYAML(entry.Name())
			stem, nearYAML := textfile.CutNearYAML(entry.Name())
			switch {
			case !nearYAML || name == "identities": // later versions of upstream list the curves there
			case !isYAML:
				faults.Add(diag.Place{File: file}, catalog.RuleUnreadFile, "this golden curve is not read, since its name must end in .yaml or .yml", "rename it to "+stem+".yaml")
			case path.Dir(own[name].file) == dir:
				faults.Add(diag.Place{File: file}, catalog.RuleUnreadFile, own[name].file+" has the same name, and only one can be read", "remove one of them")
			default:
				root, err := yamlnode.ReadFile(project, file, faults)
				if err != nil {
					faults.Add(diag.Place{File: file}, "unreadable", err.Error(), "make it a file that can be read")
				}
				own[name] = goldenCurve{file, readGoldenCurve(root)}
			}
		}
	}
	if len(own) > 0 {
		g.curves = own
	}
	return g
}

// readGoldenCurve reads {model: {mode: {draft tokens: length}}}.
func readGoldenCurve(root *yamlnode.Node) map[goldenCell]float64 {
	lengths := map[goldenCell]float64{}
	// Later versions of upstream say beside the model where its curve came from.
	isOrigin := func(p yamlnode.Pair) bool { return p.Key.Scalar() == "source_run" || p.Key.Scalar() == "collection" }
	for i, model := range slices.DeleteFunc(slices.Clone(root.Pairs()), isOrigin) {
		if i > 0 {
			model.Key.Fail("bad-value", "a golden file holds one model", "move this one to a file of its own")
			break
		}
		for _, mode := range model.Value.Pairs() {
			name := mode.Key.OneOf(ThinkingOn, ThinkingOff)
			for _, cell := range mode.Value.Pairs() {
				drafts, length := cell.Key.IntFrom(1), cell.Value.Float()
				if length >= 1 && length <= float64(drafts+1) {
					lengths[goldenCell{name, drafts}] = length
				} else if drafts > 0 {
					cell.Value.Fail("bad-value", fmt.Sprintf("a step with %s cannot yield %v tokens", diag.Count(drafts, "draft token"), length), fmt.Sprintf("give a length from 1 to %d", drafts+1))
				}
			}
		}
	}
	return lengths
}

// Curve names the curve for a config with this model prefix and this text of
// its launch. Failing a rule, it is the only one whose name is the prefix, an
// underscore and more. It is "" if there is none or several.
func (g Golden) Curve(prefix, launch string) string {
	for _, c := range g.choices {
		if _, has := g.curves[c.curve]; c.prefix == prefix && c.launch.MatchString(launch) {
			if has {
				return c.curve
			}
			return "" // the prefix's other curves are of another method
		}
	}
	names := slices.DeleteFunc(g.Curves(), func(name string) bool { return name != prefix && !strings.HasPrefix(name, prefix+"_") })
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// Curves returns the names of all curves.
func (g Golden) Curves() []string { return slices.Sorted(maps.Keys(g.curves)) }

// File returns where a curve was read, or "" for a built-in one.
func (g Golden) File(curve string) string { return g.curves[curve].file }

// Length looks up one cell. Nothing is interpolated.
func (g Golden) Length(curve, mode string, drafts int) (float64, bool) {
	length, ok := g.curves[curve].lengths[goldenCell{mode, drafts}]
	return length, ok
}

var thinkingOff = regexp.MustCompile(`(?i)thinking\W+false`)

// GoldenMode returns the mode for the text of a launch and its requests' fields.
func GoldenMode(launch string) string {
	if thinkingOff.MatchString(launch) {
		return ThinkingOff
	}
	return ThinkingOn
}
