package review

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// checkLaunchable asks that each lane have a launch file, and that a recipe run
// what the catalog will call it.
func checkLaunchable(c *change, f *findings) {
	if f.skip("no config is affected"); len(c.affected) > 0 {
		f.judged("each lane has a launch that agrees with its config")
	}
	for _, l := range c.lanes {
		if l.Config != nil {
			c.judgeLaunchable(f, l)
		}
	}
	for _, fault := range c.head.bookFaults {
		if c.touched[fault.File] && fault.Severity == diag.Error && !slices.ContainsFunc(c.lanes, func(l *lane) bool { return l.File == fault.File }) {
			f.fail(fault.Place, fault.Rule, fault.Message, fault.Fix)
		}
	}
}

func (c *change) judgeLaunchable(f *findings, l *lane) {
	launches := l.all()
	switch {
	case l.unread == nil:
	case l.Kind == recipe.External || l.Kind == recipe.Missing && l.MultiNode() && l.SRTRecipe == "":
		f.note(l.unread.Place, "unread-launch", l.unread.Message).of(l.Key)
	case l.Kind == recipe.Missing && c.editsLauncherOf(l.Config):
		l.doubt(f, "Does the changed launcher find a script under another name?")
	case l.Kind == recipe.Missing && len(l.rows) > 0:
		f.fail(l.unread.Place, "no-launch-file", l.unread.Message, "add it, or write "+q(recipe.Dir+"/"+l.Key+".yaml")).of(l.Key)
	case l.Kind == recipe.SingleNodeScript || l.Kind == recipe.MultiNodeScript: // Bash takes more than can be read here
		l.doubt(f, "Does Bash run it?")
	default:
		fix := l.unread.Fix
		if fix == "" {
			fix = "correct it; `infersweep validate` lists every fault"
		}
		f.fail(l.unread.Place, "bad-launch-file", l.unread.Message, fix).of(l.Key)
	}
	if l.Kind != recipe.SRTRecipe {
		return
	}
	for _, p := range launches {
		judgeContainer(f, p)
		if l.MultiNode() && len(launches) == 1 && !l.later() {
			judgeShape(f, p)
		}
	}
}

func (c *change) editsLauncherOf(config *catalog.Config) bool {
	return slices.ContainsFunc(c.shared, func(file string) bool {
		return strings.HasPrefix(file, c.head.root+"runners/") && slices.Contains(c.reach(file), config)
	})
}

// sameImage compares two images. A digest on one side only is no difference.
func sameImage(a, b string) bool {
	a, b = imageName(a), imageName(b)
	return a == b || strings.HasPrefix(a, b+"@") || strings.HasPrefix(b, a+"@")
}

func judgeContainer(f *findings, p *launch) {
	switch l, s := p.lane, p.value("model.container"); {
	case s.name == "" || s.mapping || sameImage(s.value, l.Image):
	case !strings.ContainsAny(s.value, ":@") || isImageFile(s.value):
		f.note(l.Config.Place, "container-alias", "a recipe names the container "+q(s.value)+", which the cluster's launcher resolves").of(l.Key)
	default:
		disagree(f, l, s, l.Config.FieldPlace("image"), "the image", s.value, l.Image)
	}
}

func disagree(f *findings, l *lane, s setting, at diag.Place, what, recipeHas, configHas string) {
	at.Column = 0
	f.fail(s.at, "recipe-disagrees", fmt.Sprintf("the recipe has %s %s, and its points would be labelled with the config's %s", what, q(recipeHas), q(configHas)),
		"make them agree").of(l.Key).Detail = []string{at.String()}
}

// judgeShape compares the workers, lengths and concurrencies that the recipe runs with the lane's.
func judgeShape(f *findings, p *launch) {
	l := p.lane
	compare := func(what string, want int, names ...string) {
		if s := p.value(names...); s.name != "" && number(s.value) != want {
			disagree(f, l, s, l.Place, what, s.value, strconv.Itoa(want))
		}
	}
	if p.value("resources.agg-workers", "resources.agg-nodes").name != "" {
		judgeWorker(f, p, l.Prefill, "agg", "aggregated")
	} else {
		compare("the prefill workers", l.Prefill.NumWorker, "resources.prefill-workers")
		compare("the decode workers", l.Decode.NumWorker, "resources.decode-workers")
		judgeWorker(f, p, l.Prefill, "prefill", "prefill")
		judgeWorker(f, p, l.Decode, "decode", "decode")
	}
	if l.Agentic() { // the launcher gives such a recipe the row's concurrency
		return
	}
	compare("the input length", l.ISL, "benchmark.isl")
	compare("the output length", l.OSL, "benchmark.osl")
	s := p.value("benchmark.concurrencies")
	var run, listed []int
	for _, text := range strings.FieldsFunc(s.value, func(r rune) bool { return r < '0' || r > '9' }) {
		run = append(run, number(text))
	}
	for _, other := range l.side.lanesOf(l.Config) {
		if other.Source == l.Source {
			listed = append(listed, other.Conc...)
		}
	}
	run, listed = slices.Compact(slices.Sorted(slices.Values(run))), slices.Compact(slices.Sorted(slices.Values(listed)))
	if s.name != "" && !slices.Equal(run, listed) {
		disagree(f, l, s, l.Place, "the concurrencies", fmt.Sprint(run), fmt.Sprint(listed))
	}
}

// judgeWorker compares a worker's tp. A catalog may give the engine's own size
// or, under data-parallel attention, all GPUs of the worker; and SGLang's size
// includes that of context parallelism.
func judgeWorker(f *findings, p *launch, w *catalog.Worker, role, section string) {
	tp := p.value(section+".tensor-parallel-size", section+".tp-size", section+".tp")
	size, dp := number(tp.value), max(1, number(p.value(section+".data-parallel-size", section+".dp-size").value))
	if size > 0 && w.NumWorker > 0 && !slices.Contains([]int{size, size * dp, size / dp, number(p.value("resources.gpus-per-" + role).value)}, w.TP) && size != w.TP*w.PCPSize {
		disagree(f, p.lane, tp, p.lane.Place, "the "+section+" tp", tp.value, strconv.Itoa(w.TP))
	}
}
