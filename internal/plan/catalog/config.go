package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// A reader reads one config.
type reader struct {
	*Config
	runners *Runners
	faults  *diag.List

	// What the config gives to all its items.
	router    *Component
	transfer  string
	recipeDir string

	lackingTransfer int // items that have no kv-p2p-transfer
}

func readConfig(entry yamlnode.Pair, runners *Runners, faults *diag.List) *Config {
	before := len(*faults)
	c := &Config{Key: entry.Key.Text(), Place: entry.Key.Place(), node: entry.Value, Dialect: dialectOf(entry.Value, runners)}
	if strings.Contains(c.Key, "*") {
		entry.Key.Fail("bad-key", fmt.Sprintf("the config key %q holds *, which changelog entries use as a wildcard", c.Key), "rename it")
	}
	r := reader{Config: c, runners: runners, faults: faults}
	r.config(entry.Value.Fields())

	if found := (*faults)[before:]; found.Err() != nil {
		c.Blocks, c.salvaged = nil, c.Blocks
	} else {
		c.Warnings = slices.Clone(found)
	}
	return c
}

func (r *reader) config(f *yamlnode.Fields) {
	r.Image = f.Need("image").Text()
	r.Model = f.Need("model").Text()
	r.ModelPrefix = f.Need("model-prefix").Text()
	r.Precision = f.Need("precision").Text()
	r.Framework = f.Need("framework").Text()
	runner := f.Need("runner")
	r.Runner = runner.Text()
	r.checkNames()

	multinodeField := f.Need
	if anyItem(r.node, r.hasCopies) {
		multinodeField = f.Get
	}
	multinode, disagg, scenarios := multinodeField("multinode"), f.Get("disagg"), f.Need(scenariosField)
	r.MultiNode, r.Disagg = multinode.Bool(), disagg.Bool()
	if multinode.Kind() != yamlnode.Bool { // one fault, and not one more for each item
		r.MultiNode = anyItem(r.node, hasWorkers) && !anyItem(r.node, r.hasCopies)
	}
	if r.Disagg && !r.MultiNode {
		disagg.Fail("disagg-single-node", "disagg: true needs multinode: true", "remove it, or make the config multi-node")
	}
	r.router = r.component(f.Get("router"), (*yamlnode.Fields).Need)
	r.transfer = r.transferField(f).Text()
	if r.Dialect >= WithRecipes {
		r.recipeDir = relativePath(f.Get("srt-recipe-dir"))
	}
	r.done(f)

	r.scenarios(scenarios)
	if r.Disagg && r.MultiNode && r.transfer == "" && (r.lackingTransfer > 0 || len(r.Blocks) > 0 && !anyItem(r.node, nil)) {
		disagg.Fail("missing-transfer", "disagg: true needs kv-p2p-transfer, on the config or on every item", "name the engine that moves the KV cache, such as kv-p2p-transfer: nixl")
	}
	needsCluster := slices.IndexFunc(r.Blocks, func(b Block) bool { return b.Scenario != Fixed })
	if needsCluster >= 0 && r.Runner != "" && !strings.HasPrefix(r.Runner, clusterPrefix) {
		clusters := slices.DeleteFunc(slices.Clone(r.runners.Labels), func(label string) bool { return !strings.HasPrefix(label, clusterPrefix) })
		fix := fmt.Sprintf("add a label %q to %s, and use it here", clusterPrefix+r.Runner, r.runners.File)
		if len(clusters) > 0 {
			fix = diag.Suggest(clusterPrefix+r.Runner, clusters)
		}
		runner.Fail("needs-cluster", fmt.Sprintf("%s needs a runner that starts with %q", r.Blocks[needsCluster].Scenario, clusterPrefix), fix)
	}
}

// done ends a mapping. A later dialect may have fields that are unknown here.
func (r *reader) done(f *yamlnode.Fields) {
	if r.Dialect != Pinned {
		r.Unknown = append(r.Unknown, f.Tolerate()...)
	}
	f.Done()
}

func (r *reader) transferField(f *yamlnode.Fields) *yamlnode.Node {
	if r.MultiNode {
		return f.Get("kv-p2p-transfer")
	}
	f.Refuse("kv-p2p-transfer", "kv-p2p-transfer needs multinode: true", "remove it")
	return nil
}

func (r *reader) scenarios(n *yamlnode.Node) {
	names := []Scenario{Fixed, Agentic}
	if r.Dialect != Pinned && !r.MultiNode {
		names = append(names, Video)
	}
	before := len(*r.faults)
	f := n.Fields()
	for _, name := range names {
		for _, block := range f.Get(string(name)).Items() {
			r.Blocks = append(r.Blocks, r.block(name, block))
		}
	}
	r.done(f)
	if len(r.Blocks) == 0 && len(*r.faults) == before {
		n.Fail("no-scenario", "the config has nothing to measure", "add a block under fixed-seq-len or agentic-coding")
	}
}

func (r *reader) block(scenario Scenario, n *yamlnode.Node) Block {
	b := Block{Scenario: scenario}
	f := n.Fields()
	var utilization *yamlnode.Node
	var requirePower bool
	switch scenario {
	case Fixed:
		b.ISL, b.OSL = f.Need("isl").IntIn(1, MaxTokens), f.Need("osl").IntIn(1, MaxTokens)
		requirePower = r.Dialect != Pinned && f.Get("require-power").Bool()
	case Agentic:
		utilization = f.Get("dram-utilization")
	case Video:
		b.Spec, b.Set = f.Need("spec").Text(), f.Get("set").Value()
	}
	space := f.Need("search-space")
	r.done(f)

	share := r.share(utilization)
	items := space.Items()
	if space.Kind() == yamlnode.List && len(items) == 0 {
		space.Warn("empty-search-space", "this search space is empty, so the block gives no rows", "add an item, or remove the block")
	}
	b.Items = make([]Item, len(items))
	for i, node := range items {
		before := len(*r.faults)
		item := r.item(scenario, node)
		item.RequirePower = item.RequirePower || requirePower
		if (*r.faults)[before:].Err() == nil {
			r.fit(&item, node, share)
		}
		b.Items[i] = item
	}
	if utilization == nil && r.Dialect < WithGPUs && slices.ContainsFunc(b.Items, func(it Item) bool { return it.KVOffloading == dram }) {
		n.Fail("missing-field", "a block with kv-offloading: dram needs dram-utilization", "add the share of the node's memory to use, such as dram-utilization: 0.8")
	}
	return b
}

// share reads dram-utilization. It is zero if that is absent or wrong.
func (r *reader) share(n *yamlnode.Node) float64 {
	before := len(*r.faults)
	u := n.Float()
	if n == nil || len(*r.faults) > before || u > 0 && u <= 1 {
		return u
	}
	fix := "use a share above 0 and at most 1"
	if u > 1 && u <= 100 {
		fix = fmt.Sprintf("it is a share and no percentage: write %.6g", u/100)
	}
	n.Fail("bad-value", "dram-utilization cannot be "+n.Scalar(), fix)
	return 0
}

// component reads a router or a backend; version is Need or Get.
func (r *reader) component(n *yamlnode.Node, version func(*yamlnode.Fields, string) *yamlnode.Node) *Component {
	if n == nil {
		return nil
	}
	f := n.Fields()
	c := &Component{Name: f.Need("name").Text(), Version: version(f, "version").Text()}
	if strings.HasPrefix(c.Version, "image:") {
		n.Lookup("version").Fail("bad-value", "a version cannot be an image", "give the component's own release or commit")
	}
	r.done(f)
	c.written, _ = n.Value().(ordered.Object)
	return c
}
