package matrix

import (
	"errors"
	"io/fs"
	"math/big"
	"path"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// PolicyFile is the path of the priority policy from the project root.
const PolicyFile = "configs/ci-priority.yaml"

// A Policy says which rows run first. Its sums are exact, as upstream's
// decimals are.
type Policy struct {
	// Warnings names the fields of the file that are ignored.
	Warnings diag.List

	base, multiNode, agentic, evalOnly, checklist, patchwork *big.Rat

	event, precision, specDecoding, frameworkPrefix, modelPrefix adjustments

	skipQueueLabel                                 string
	checklistLabels, patchworkLabels, waiverLabels []string
}

type adjustment struct {
	name  string
	score *big.Rat
}

type adjustments []adjustment

// FindPolicy returns the name of a project's policy file, which need not exist.
func FindPolicy(project fs.FS) (string, error) {
	return textfile.FindYAML(project, path.Join(catalog.Root(project), PolicyFile))
}

// LoadPolicy reads a project's policy. It is nil if the project has none.
func LoadPolicy(project fs.FS) (*Policy, error) {
	name, err := FindPolicy(project)
	if err != nil {
		return nil, err
	}
	policy, err := ReadPolicy(project, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return policy, err
}

// ReadPolicy reads a policy file. What is wrong inside it is a [diag.List].
func ReadPolicy(fsys fs.FS, name string) (*Policy, error) {
	p := &Policy{}
	root, err := yamlnode.ReadFile(fsys, name, &p.Warnings)
	if err != nil {
		return nil, diag.WithFix(err, "name the priority policy with --policy")
	}
	f := root.Fields()
	if version := f.Need("version"); version.IntFrom(1) > 1 {
		version.Fail("bad-value", "this policy's version is newer than 1", "use a newer infersweep")
	}
	p.base = decimal(f.Need("base-score"))

	adjust := f.Need("adjustments").Fields()
	p.multiNode, p.agentic, p.evalOnly = decimal(adjust.Get("multi-node")), decimal(adjust.Get("agentic")), decimal(adjust.Get("eval-only"))
	p.event = readAdjustments(adjust.Get("event"))
	p.precision = readAdjustments(adjust.Get("precision"))
	p.specDecoding = readAdjustments(adjust.Get("spec-decoding"))
	p.frameworkPrefix = readAdjustments(adjust.Get("framework-prefix"))
	p.modelPrefix = readAdjustments(adjust.Get("model-prefix"))

	labels := f.Get("labels").Fields()
	skip, checklist, patchwork := labels.Get("skip-queue").Fields(), labels.Get("checklist-complete").Fields(), labels.Get("patchwork").Fields()
	p.skipQueueLabel = skip.Need("name").Text()
	p.checklistLabels, p.checklist = checklist.Get("names").Strings(), decimal(checklist.Get("adjustment"))
	p.patchworkLabels, p.patchwork = patchwork.Need("names").Strings(), decimal(patchwork.Need("score"))
	p.waiverLabels = patchwork.Get("waived-by").Strings()

	for _, fields := range []*yamlnode.Fields{f, adjust, labels, skip, checklist, patchwork} {
		fields.Tolerate()
		fields.Done()
	}
	if err := p.Warnings.Err(); err != nil {
		return nil, err
	}
	return p, nil
}

func readAdjustments(n *yamlnode.Node) adjustments {
	var list adjustments
	for _, p := range n.Pairs() {
		list = append(list, adjustment{p.Key.Str(), decimal(p.Value)})
	}
	return list
}

// decimal reads a number as its shortest decimal text says, so that 0.1 is a tenth.
func decimal(n *yamlnode.Node) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(n.Float(), 'f', -1, 64))
	return r
}
