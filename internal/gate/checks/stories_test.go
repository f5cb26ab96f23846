//go:build upstream

package checks_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/checks"
	"github.com/infersweep/infersweep/internal/gate/review"
)

// TestStories follows five real pull requests past the heads that are labelled.
func TestStories(t *testing.T) {
	at := func(base, head string, o review.Options) *review.Report {
		o.Dir, o.BaseRef, o.HeadRef = upstream(t), base, head
		r, err := checks.Review(t.Context(), o)
		if err != nil {
			t.Fatal(err)
		}
		return r
	}

	// #2201 was swept, and then merged main twice. The jobs are made from its plan.
	run := review.Run{ID: 29333759620, Commit: "87a228c08", Jobs: slices.Concat(
		slices.Repeat([]review.Job{{Name: "single-node 8k1k / a", Conclusion: "success"}}, 38),
		slices.Repeat([]review.Job{{Name: "eval / a", Conclusion: "success"}}, 4))}
	r := at("3e513b361", "20060f503", review.Options{Runs: []review.Run{run}})
	expect(t, r, 1, pass, "base-moved", "benchmark_lib.sh")
	expect(t, r, 20, fail, "history-bytes", "perf-changelog.yaml:4836")

	old, err := checks.Template(t.Context(), upstream(t), "a9e8ce1d7")
	if err != nil {
		t.Fatal(err)
	}
	signed := review.Options{SignOff: &review.SignOff{Text: strings.ReplaceAll(old, "[ ]", "[x]")}}
	expect(t, at("a9e8ce1d7", "87a228c08", signed), 5, pass)
	r = at(pinned, "87a228c08", signed)
	expect(t, r, 5, fail, "missing-item", "deprecat")
	expect(t, r, 5, fail, "missing-item", "append-only")

	// #2238 changes a launcher that other configs use.
	r = at("4830e334f", "c40bf6aac", review.Options{})
	expect(t, r, 20, pass)
	expect(t, r, 21, pass, "NVFP4-V2", "not like for like")
	expect(t, r, 21, pass, "runners/launch_gb300-nv.sh:86", "qwen3.5-fp4-gb300-dynamo-trt-mtp", "qwen3.5-fp4-gb300-dynamo-sglang-agentic-disagg")

	expect(t, at("e275f568f", "6fc814e37", review.Options{}), 11, pass, "3.39", "3 draft tokens", "thinking_on", "qwen3.5_mtp.yaml")
	expect(t, at("e944302e8", "678bb8bc8", review.Options{}), 11, pass, "2.49", "dsv4_fp4_mi355x_sglang_mtp.sh:194")

	r = at("cbfb4a9d6", "2ea28826c", review.Options{Description: "Use lmsysorg/sglang-rocm:v0.5.17-rocm720-mi35x-20260817"})
	expect(t, r, 3, human, "--kv-cache-dtype fp8_e4m3")
	expect(t, r, 8, pass, "qwen3.5_fp4_mi355x.sh:46")
	expect(t, r, 15, pass, "20260817", "20260818")
}

func TestAuditOfUpstream(t *testing.T) {
	r, err := checks.Audit(t.Context(), review.Options{Dir: upstream(t), HeadRef: pinned})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, r, 8, fail, "index_topk_freq")
	expect(t, r, 10, fail, "qwen3.5_fp8_h200_mtp.sh")
	expect(t, r, 11, fail, "simulated-acceptance")
	expect(t, r, 22, fail, "qwen3.5_fp8_h100", "no-launch-file")
	expect(t, r, 22, fail, "recipe-disagrees", "the image")
}
