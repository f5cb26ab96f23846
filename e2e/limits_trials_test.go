//go:build upstream

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed"
)

// A plant is a config with one cause in it.
type plant struct {
	cause, item, recipe string
	isl, osl            int
}

func roles(prefill, decode int) string {
	return fmt.Sprintf("prefill: {num-worker: %d, tp: 1, ep: 1, dp-attn: false}, decode: {num-worker: %d, tp: 1, ep: 1, dp-attn: false}", prefill, decode)
}

// follow runs the call that a point prints with one boot each, and returns by what factor its advice raises the figure.
func (p *project) follow(point model.Point) float64 {
	call := strings.Replace(point.Diagnosis.Limit.Command, "--repeat 3", "--repeat 1", 1)
	p.wait(p.start("sh", "-c", call), 0)
	figure := model.TotalThroughput
	if strings.Contains(call, "interactivity") {
		figure = model.MedianInteractivity
	}
	_, varied, _ := strings.Cut(call, "--vary")
	before, _, _ := strings.Cut(strings.Fields(varied)[0], ",")
	both := p.report(0, "runs", "show").Points
	if both[0].Label != strings.Trim(before, "'") {
		both[0], both[1] = both[1], both[0]
	}
	return both[1].Metrics[figure] / both[0].Metrics[figure]
}

func TestEachCauseThroughTheCommandLine(t *testing.T) {
	for _, c := range []plant{
		{"kv-cache-full", "tp: 1", "args: [--kv-tokens=2048]", 256, 48},
		{"batch-limit", "tp: 1", "args: [--max-batch=6]", 256, 48},
		{"prefill-stalls-decode", "tp: 1", "args: [--prefill-time=30us]", 2048, 32},
		{"prefill-idle", roles(2, 1), "", 256, 48},
		{"decode-idle", roles(1, 2), "args: [--prefill-time=20us]", 4096, 8},
		{"uneven-load", "workers: 2, tp: 1", "{args: [--decode-time=1ms], roles: {router: {args: [--policy=skewed]}}}", 256, 32},
		{"drafts-rejected", "tp: 1, spec-decoding: mtp", "args: [--acceptance-length=1.2]", 256, 48},
		{"gpu-throttled", "tp: 1", "args: [--clock=60%]", 256, 32},
	} {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.add("key", c.item+", conc-list: [16]", c.recipe)
			config := strings.Replace(p.configs, "isl: 32, osl: 8", fmt.Sprintf("isl: %d, osl: %d", c.isl, c.osl), 1)
			if strings.HasPrefix(c.item, "workers") {
				config = strings.Replace(config, " multinode: false,", "", 1)
			}
			p.write("configs/test-master.yaml", config)
			point := p.report(0, "run").Points[0]
			if causeOf(point) != c.cause {
				t.Fatalf("got %+v from %v, %v", point.Diagnosis.Limit, point.Diagnosis.Figures, point.Reasons)
			}
			gain := p.follow(point)
			t.Logf("%s\n%s\ngives %.2f times the figure", point.Diagnosis.Limit.Message, point.Diagnosis.Limit.Command, gain)
			if gain <= 1 {
				t.Error("the advice did not help")
			}
		})
	}
}

// One launch has both causes. Its cache is six blocks of 32 tokens, and its batch is
// four requests. A short request takes one block, and a long one grows from one to three.
// A second launch follows both pieces of advice, at the same time and so on an equally busy machine.
func TestTwoCausesInRealVLLM(t *testing.T) {
	const short, long = 8, 30
	realEngines[0].run(t, func(tight *project, engine realEngine) {
		start := func(p *project, flags string) *call {
			own := engine
			own.recipe = strings.Replace(engine.recipe, "args: [", "args: [--block-size=32, --max-model-len=96, "+flags+", ", 1)
			const row = "{isl: %d, osl: %d, search-space: [{tp: 1, conc-list: [%s]}]}"
			p.realConfig(own, fmt.Sprintf("multinode: false, scenarios: {fixed-seq-len: ["+row+", "+row+"]}", short, 8, "2, 4, 12", long, 38, "4"),
				"bench: {num-prompts: '${3 * conc}', num-warmups: 1, random-range-ratio: 1}")
			return p.start("infersweep", "run")
		}
		advised := newProject(tight.TB, testbed.Engine(t, engine.name)...)
		advised.patience = tight.patience
		first := start(tight, "--max-num-seqs=4, --num-gpu-blocks-override=7")
		second := start(advised, "--max-num-seqs=12, --num-gpu-blocks-override=14")
		tight.wait(first, 0)
		advised.wait(second, 0)

		wants := map[[2]int]string{{short, 12}: "try --max-num-seqs 12", {long, 4}: "try --num-gpu-blocks-override 14"}
		better := advised.report(0, "runs", "show").Points
		for i, point := range tight.report(0, "runs", "show").Points {
			gain := better[i].Metrics[model.TotalThroughput] / point.Metrics[model.TotalThroughput]
			tight.Logf("%d in at conc %d: %+v from %v; advised: %.2f times the throughput, and %q", point.ISL, point.Conc, point.Diagnosis.Limit, point.Diagnosis.Figures, gain, causeOf(better[i]))
			want := wants[[2]int{int(point.ISL), point.Conc}]
			if !strings.Contains(fmt.Sprint(point.Diagnosis.Limit), want) || want == "" && causeOf(point) != "" || want != "" && gain <= 1 || causeOf(better[i]) != "" {
				tight.Errorf("want %q, and no cause once that is followed", want)
			}
		}
	})
}

func TestRealEnginesGiveAProfile(t *testing.T) {
	onRealEngines(t, func(p *project, engine realEngine) {
		p.realConfig(engine, "multinode: false, scenarios: {fixed-seq-len: [{isl: 24, osl: 16, search-space: [{tp: 1, conc-list: [2]}]}]}", "bench: {num-prompts: 6, num-warmups: 1}")
		point := p.report(0, "run", "--profile").Points[0]
		p.Logf("the figures are %v", point.Diagnosis.Figures)
		p.profiled(1)
		for path, packed := range p.files("*/*.profile/*") {
			p.Logf("%s has %d events in %d bytes", path, p.eventsIn(packed), len(packed))
		}
	})
}
