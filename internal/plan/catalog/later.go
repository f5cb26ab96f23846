package catalog

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

func dialectOf(config *yamlnode.Node, runners *Runners) Dialect {
	dialect := runners.dialect
	if config.Lookup("srt-recipe-dir") != nil {
		dialect = WithRecipes
	}
	countsGPUs := func(item *yamlnode.Node) bool {
		return slices.ContainsFunc([]*yamlnode.Node{item, item.Lookup("worker"), item.Lookup("prefill"), item.Lookup("decode")},
			func(n *yamlnode.Node) bool { return n.Lookup("gpus-per-worker") != nil })
	}
	if dialect != Pinned && anyItem(config, countsGPUs) {
		return WithGPUs
	}
	return dialect
}

// anyItem reports whether a config, which may be malformed, has an item that
// passes test. A nil test passes all.
func anyItem(config *yamlnode.Node, test func(item *yamlnode.Node) bool) bool {
	items := func(n *yamlnode.Node) []*yamlnode.Node {
		if n.Kind() != yamlnode.List {
			return nil
		}
		return n.Items()
	}
	for _, scenario := range []Scenario{Fixed, Agentic} {
		for _, block := range items(config.Lookup(scenariosField).Lookup(string(scenario))) {
			for _, item := range items(block.Lookup("search-space")) {
				if test == nil || test(item) {
					return true
				}
			}
		}
	}
	return false
}

// laterFields reads what later dialects add to an item.
func (r *reader) laterFields(it *Item, f *yamlnode.Fields) {
	recipe := f.Get
	if r.recipeDir != "" {
		recipe = f.Need
	}
	it.SRTRecipe = r.recipePath(recipe("srt-recipe"))
	it.CPUPower, it.RequirePower = f.Get("cpu-power").Bool(), f.Get("require-power").Bool()
	if r.MultiNode {
		it.EvalSRTRecipe = r.recipePath(f.Get("eval-srt-recipe"))
		it.Power = f.Get("power").Bool()
		it.NodeCount = size(f.Get("num-nodes"))
	}
}

// aggregatedWorker reads "worker", which stands for a prefill pool that also
// decodes and an empty decode pool of the same shape.
func (r *reader) aggregatedWorker(it *Item, f *yamlnode.Fields) {
	n := f.Need("worker")
	if r.Disagg {
		n.Fail("wrong-shape", "worker does both prefill and decode, but its config has disagg: true", "give prefill and decode in its place")
	}
	f.Refuse("prefill", "prefill cannot stand beside worker", "remove one of them")
	f.Refuse("decode", "decode cannot stand beside worker", "remove one of them")
	it.Prefill = r.worker(n, 1, (*yamlnode.Fields).Get)
	it.Decode = &Worker{Sizes: it.Prefill.Sizes, Hardware: it.Prefill.Hardware, written: it.Prefill.written.Without("additional-settings")}
	it.Decode.written.Set("num-worker", 0)
}

// relativePath reads a path that stays inside its folder, with any ":selector".
func relativePath(n *yamlnode.Node) string {
	text := n.Text()
	if file, _, _ := strings.Cut(text, ":"); text != "" && !fs.ValidPath(file) {
		n.Fail("bad-value", n.Name()+" must be a plain relative path", "remove any leading or doubled /, and each . and ..")
	}
	return text
}

func (r *reader) recipePath(n *yamlnode.Node) string {
	recipe := relativePath(n)
	if recipe == "" || r.recipeDir == "" {
		return recipe
	}
	nodes := "single_node"
	if r.MultiNode {
		nodes = "multi_node"
	}
	return path.Join("benchmarks", nodes, "srt-slurm-recipes", r.recipeDir) + "/" + recipe
}

// nodeCount returns the nodes that an item's workers fill, or zero if that is
// not known. Nodes that a recipe adds for services are not counted.
func (r *reader) nodeCount(it *Item, perNode int) int {
	total := 0
	for setting, w := range map[string]*Worker{"PREFILL_NODES": it.Prefill, "DECODE_NODES": it.Decode} {
		gpus := w.WorkerGPUs()
		stated, isStated := w.AdditionalSettings.Count(setting)
		switch {
		case w.NumWorker == 0:
		case isStated && stated <= MaxSize && r.Dialect < WithGPUs:
			total += stated
		case perNode == 0:
			return 0
		case r.Dialect < WithGPUs:
			total += ceilDiv(w.GPUs(), perNode)
		case gpus > perNode:
			total += w.NumWorker * ceilDiv(gpus, perNode)
		default:
			total += ceilDiv(w.NumWorker, perNode/gpus)
		}
	}
	return total
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
