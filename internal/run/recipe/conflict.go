package recipe

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// DevicesFix says how to choose GPUs without a variable of the launch.
const DevicesFix = "remove it; to choose the GPUs of a run, set the variable in the shell that starts infersweep"

var deviceVariable = regexp.MustCompile(`^([A-Z_]+_VISIBLE_(DEVICES|MODULES|CHIPS|CORES)|GPU_DEVICE_ORDINAL|CUDA_DEVICE_ORDER|ZE_AFFINITY_MASK|ONEAPI_DEVICE_SELECTOR)$`)

// ChoosesDevices reports whether a variable says which GPUs a process sees, on any vendor's hardware.
func ChoosesDevices(variable string) bool { return deviceVariable.MatchString(variable) }

// checkConflicts reports what a launch sets against its run or its load.
// A recipe of srt-slurm is left as upstream wrote it.
func (r *resolver) checkConflicts(s scope, out *Resolved) {
	if file, _, _ := strings.Cut(r.row.SRTRecipe, ":"); file != "" && strings.HasSuffix(r.recipe.place.File, file) {
		return
	}
	for _, p := range out.Launch.Processes {
		for _, name := range slices.Sorted(maps.Keys(p.Env)) {
			if ChoosesDevices(name) {
				r.faults.Add(s.place, "device-variable", fmt.Sprintf("the launch of %s sets %s, but the run gives each job its GPUs", r.row.Key, name), DevicesFix)
			}
		}
		r.checkShortSizes(s, p)
		if p.IsWorker() && p.Role != model.RoleDecode { // which reuse no prefix
			r.checkCache(s, p, out)
		}
	}
}

// checkShortSizes reports --tp and its like for an engine whose flag is -tp.
func (r *resolver) checkShortSizes(s scope, p model.Process) {
	for _, word := range p.Command {
		name := r.base.preset.Flag(word)
		usual := r.base.preset.Aliases[strings.TrimPrefix(name, "-")]
		if strings.HasPrefix(name, "--") && strings.Contains(usual, "-parallel") {
			r.faults.Add(s.place, "unknown-flag", fmt.Sprintf("%s has no flag %s, and the row of %s sets the parallel sizes", r.base.preset.Name, name, r.row.Key),
				"set the size in the config, or vary the row's field, as in --vary tp=4,8")
		}
	}
}

// cacheOff returns the flag or option by which a process turns its prefix cache off, or "".
func (p Preset) cacheOff(process model.Process) string {
	for _, flag := range []string{"--enable-prefix-caching", "--cache-prompt"} {
		if word, _ := p.Given(process.Command, flag); p.TurnsOff(word) {
			return word
		}
	}
	if word, _ := p.Given(process.Command, "--disable-radix-cache"); word != "" {
		return word
	}
	if ordered.At(process.Options, "kv_cache_config", "enable_block_reuse") == false {
		return "enable_block_reuse: false"
	}
	return ""
}

// checkCache reports a shared prefix that the launch cannot reuse. A variant may
// turn the cache off, and then its load expects no hits.
func (r *resolver) checkCache(s scope, p model.Process, out *Resolved) {
	preset := r.base.preset
	off := preset.cacheOff(p)
	switch {
	case r.sharedPrefix == 0 || off == "":
	case slices.ContainsFunc(r.target.Override.Flags(), func(word string) bool { return preset.Names(word, preset.Flag(off)) }):
		out.Bench.CacheOff = true
	default:
		r.faults.Add(s.place, "cache-off", fmt.Sprintf("%s has a shared-prefix, but its launch turns the prefix cache off (%s), so every point would be suspect", r.row.Key, off),
			"remove one of the two; to compare the cache on and off, give its flag to --vary with the values true,false")
	}
}
