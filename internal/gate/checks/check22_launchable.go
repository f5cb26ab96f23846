package checks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// checkLaunchable asks that each item have a launch file, and that a recipe run
// what the catalog will call it.
func checkLaunchable(c *checker, f *findings) {
	f.skip("no config is affected")
	if len(c.Configs) > 0 {
		f.passByDefault("each item has a launch that agrees with its config")
	}
	for _, item := range c.Items {
		if item.Config != nil {
			c.judgeLaunchable(f, item)
		}
	}
	for _, fault := range c.Head.RecipeFaults {
		if c.Touched[fault.File] && fault.Severity == diag.Error && !slices.ContainsFunc(c.Items, func(item *change.Item) bool { return item.File == fault.File }) {
			f.fail(fault.Place, fault.Rule, fault.Message, fault.Fix)
		}
	}
}

func (c *checker) judgeLaunchable(f *findings, item *change.Item) {
	launches := item.Launches()
	switch {
	case item.Unread() == nil:
	case item.Kind == recipe.External || item.Kind == recipe.Missing && item.MultiNode() && item.SRTRecipe == "":
		f.note(item.Unread().Place, "unread-launch", item.Unread().Message).forConfig(item.Key)
	case item.Kind == recipe.Missing && c.editsLauncherOf(item.Config):
		f.askIfUnread(item, "Does the changed launcher find a script under another name?")
	case item.Kind == recipe.Missing && len(item.Rows) > 0:
		f.fail(item.Unread().Place, "no-launch-file", item.Unread().Message, "add it, or write "+review.Quote(recipe.Dir+"/"+item.Key+".yaml")).forConfig(item.Key)
	case item.IsScript(): // Bash takes more than can be read here
		f.askIfUnread(item, "Does Bash run it?")
	default:
		fix := item.Unread().Fix
		if fix == "" {
			fix = "correct it; `infersweep validate` lists every fault"
		}
		f.fail(item.Unread().Place, "bad-launch-file", item.Unread().Message, fix).forConfig(item.Key)
	}
	if item.Kind != recipe.SRTRecipe {
		return
	}
	for _, l := range launches {
		judgeContainer(f, l)
		if item.MultiNode() && len(launches) == 1 && !item.CompletedByLauncher() {
			judgeShape(f, l)
		}
	}
}

func (c *checker) editsLauncherOf(config *catalog.Config) bool {
	return slices.ContainsFunc(c.Shared, func(file string) bool {
		return strings.HasPrefix(file, c.Head.Root+"runners/") && slices.Contains(c.ConfigsUsing(file), config)
	})
}

func judgeContainer(f *findings, l *change.Launch) {
	switch item, s := l.Item, l.First("model.container"); {
	case s.Name == "" || s.IsMapping || change.SameImage(s.Value, item.Image):
	case !strings.ContainsAny(s.Value, ":@") || isImageFile(s.Value):
		f.note(item.Config.Place, "container-alias", "a recipe names the container "+review.Quote(s.Value)+", which the cluster's launcher resolves").forConfig(item.Key)
	default:
		disagree(f, item, s, item.Config.FieldPlace("image"), "the image", s.Value, item.Image)
	}
}

func disagree(f *findings, item *change.Item, s change.Setting, at diag.Place, what, recipeHas, configHas string) {
	at.Column = 0
	f.fail(s.At, "recipe-disagrees", fmt.Sprintf("the recipe has %s %s, and its points would be labelled with the config's %s", what, review.Quote(recipeHas), review.Quote(configHas)),
		"make them agree").forConfig(item.Key).Detail = []string{at.String()}
}

// judgeShape compares the workers, lengths and concurrencies that the recipe runs with the item's.
func judgeShape(f *findings, l *change.Launch) {
	item := l.Item
	compare := func(what string, want int, names ...string) {
		if s := l.First(names...); s.Name != "" && number(s.Value) != want {
			disagree(f, item, s, item.Place, what, s.Value, strconv.Itoa(want))
		}
	}
	if l.First("resources.agg-workers", "resources.agg-nodes").Name != "" {
		judgeWorker(f, l, item.Prefill, "agg", "aggregated")
	} else {
		compare("the prefill workers", item.Prefill.NumWorker, "resources.prefill-workers")
		compare("the decode workers", item.Decode.NumWorker, "resources.decode-workers")
		judgeWorker(f, l, item.Prefill, "prefill", "prefill")
		judgeWorker(f, l, item.Decode, "decode", "decode")
	}
	if item.Agentic() { // the launcher gives such a recipe the row's concurrency
		return
	}
	compare("the input length", item.ISL, "benchmark.isl")
	compare("the output length", item.OSL, "benchmark.osl")
	s := l.First("benchmark.concurrencies")
	var run, listed []int
	for _, text := range strings.FieldsFunc(s.Value, func(r rune) bool { return r < '0' || r > '9' }) {
		run = append(run, number(text))
	}
	for _, other := range item.Side.Items(item.Config) {
		if other.Source == item.Source {
			listed = append(listed, other.Conc...)
		}
	}
	run, listed = slices.Compact(slices.Sorted(slices.Values(run))), slices.Compact(slices.Sorted(slices.Values(listed)))
	if s.Name != "" && !slices.Equal(run, listed) {
		disagree(f, item, s, item.Place, "the concurrencies", fmt.Sprint(run), fmt.Sprint(listed))
	}
}

// judgeWorker compares a worker's tp. A catalog may give the engine's own size
// or, under data-parallel attention, all GPUs of the worker; and SGLang's size
// includes that of context parallelism.
func judgeWorker(f *findings, l *change.Launch, w *catalog.Worker, role, section string) {
	tp := l.First(section+".tensor-parallel-size", section+".tp-size", section+".tp")
	size, dp := number(tp.Value), max(1, number(l.First(section+".data-parallel-size", section+".dp-size").Value))
	if size > 0 && w.NumWorker > 0 && !slices.Contains([]int{size, size * dp, size / dp, number(l.First("resources.gpus-per-" + role).Value)}, w.TP) && size != w.TP*w.PCPSize {
		disagree(f, l.Item, tp, l.Item.Place, "the "+section+" tp", tp.Value, strconv.Itoa(w.TP))
	}
}
