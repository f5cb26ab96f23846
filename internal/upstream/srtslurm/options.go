package srtslurm

import (
	"path"
	"slices"
)

// Options say how a pool uses srt-slurm.
type Options struct {
	// SetupScript names a file in configs/ of the srt-slurm clone, which runs before each worker.
	SetupScript string `json:"setup_script,omitempty"`
	// NoPreflight skips the check that the model and the image exist on the login node.
	NoPreflight bool `json:"no_preflight,omitempty"`
	// UpstreamClient leaves a recipe its own client in place of our worker.
	UpstreamClient bool `json:"upstream_client,omitempty"`
	// Clone is the folder of srt-slurm, if that is not the usual one. Branch, if
	// set, is the branch, tag or commit that it must be at.
	Clone  string `json:"clone,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Recipes is another checkout of srt-slurm, whose recipes come before the clone's.
	Recipes string `json:"recipes,omitempty"`
	// Trace is what agentic rows replay, since a recipe of srt-slurm names no file.
	Trace string `json:"trace,omitempty"`
	// Exceptions are the options of some configs. A job's pool has none.
	Exceptions []Exception `json:"exceptions,omitempty"`
}

// An Exception has the whole options of the configs whose keys match a pattern.
type Exception struct {
	Pattern string  `json:"pattern"`
	Options Options `json:"options"`
}

// For returns the options of a config: those of the first exception that matches, or else the pool's.
func (o Options) For(key string) Options {
	i := slices.IndexFunc(o.Exceptions, func(e Exception) bool {
		matched, _ := path.Match(e.Pattern, key) // the settings refuse a bad pattern
		return matched
	})
	if i >= 0 {
		return o.Exceptions[i].Options
	}
	o.Exceptions = nil
	return o
}
