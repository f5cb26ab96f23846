package recipe

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
)

// A rowSetting is a field of a row that labels a point, and that therefore the
// launch must act on.
type rowSetting struct {
	field          string
	value, neutral any
}

func (v variables) settings() []rowSetting {
	return []rowSetting{
		{"tp", v.TP, 1}, {"pp", v.PP, 1}, {"dcp-size", v.DCPSize, 1}, {"pcp-size", v.PCPSize, 1},
		{"ep", v.EP, 1}, {"dp-attn", v.DPAttn, false}, {"spec-decoding", v.SpecDecoding, "none"},
		{"kv-p2p-transfer", v.KVTransfer, ""}, {"kv-offloading", v.KVOffloading, "none"},
	}
}

func settingNames() []string {
	var names []string
	for _, s := range (variables{}).settings() {
		names = append(names, s.field)
	}
	return names
}

// size returns the number after one of these flags, or 1.
func (b *builder) size(flags ...string) int {
	for _, a := range b.args {
		if given := model.FlagValues(a.words); slices.Contains(flags, b.flag(a.words[0])) && len(given) > 0 {
			n, _ := strconv.Atoi(given[0])
			return max(n, 1)
		}
	}
	return 1
}

// checkReplicas reports data-parallel copies of the engine that the row does not
// count. SGLang's data-parallel attention shares the GPUs of one copy.
func (r *resolver) checkReplicas(b *builder) {
	tp, dp := b.size("--tensor-parallel-size", "--tp-size"), b.size("--data-parallel-size", "--dp-size")
	shares := slices.ContainsFunc(b.args, func(a argument) bool { return b.flag(a.words[0]) == "--enable-dp-attention" })
	if dp > 1 && !shares && tp*dp > b.TP {
		r.faults.Add(r.row.Place, "uncounted-gpus",
			fmt.Sprintf("%s has tp: %d, but the launch makes %d copies of TP%d, so its throughput for each GPU would be too high", r.row.Key, b.TP, dp, tp),
			fmt.Sprintf("remove the data-parallel size from %s, or write tp: %d and list tp under handles there", r.recipeFile(), tp*dp))
	}
}

// checkSettings reports what the row says and the finished process ignores.
func (r *resolver) checkSettings(b *builder) {
	r.checkReplicas(b)
	r.checkSizeOptions(b)
	r.checkOptionFlags(b)
	b.use(r.base.handles, r.recipe.handles)
	if b.used["gpus"] && b.GPUs == b.TP {
		b.used["tp"] = true
	}
	if _, transfers := r.base.roles[b.Role]; !transfers {
		b.used["kv_p2p_transfer"] = true // only a preset that moves the cache can move it the wrong way
	}
	// A decode worker keeps no prefixes to offload.
	if b.used["kv_offload_backend"] || b.used["total_cpu_dram_gb"] || b.Role == model.RoleDecode {
		b.used["kv_offloading"] = true
	}
	for _, s := range b.settings() {
		name := strings.ReplaceAll(s.field, "-", "_")
		if b.used[name] || s.value == s.neutral && !b.replaced[name] {
			continue
		}
		r.faults.Add(r.row.Place, "unused-setting",
			fmt.Sprintf("%s has %s: %v, but the launch does not follow it, so the point would be mislabelled", r.row.Key, s.field, s.value),
			fmt.Sprintf("use ${%s} or a condition on %[1]s in %s, or list %s under handles there", name, r.recipeFile(), s.field))
	}
}
