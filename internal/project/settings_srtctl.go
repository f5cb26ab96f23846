package project

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

func readSrtctl(f *yamlnode.Fields) srtslurm.Options {
	pool := readSrtctlOver(srtslurm.Options{}, f)
	var exceptions []srtslurm.Exception
	for _, pair := range f.Get("configs").Pairs() {
		pattern := pair.Key.Scalar()
		if _, err := path.Match(pattern, ""); err != nil {
			pair.Key.Fail("bad-value", "this is no pattern of config keys", "write a key, with * for any text")
		}
		own := pair.Value.Fields()
		exceptions = append(exceptions, srtslurm.Exception{Pattern: pattern, Options: readSrtctlOver(pool, own)})
		own.Done()
	}
	f.Done()
	pool.Exceptions = exceptions
	return pool
}

// readSrtctlOver returns o with the settings that f has.
func readSrtctlOver(o srtslurm.Options, f *yamlnode.Fields) srtslurm.Options {
	o.SetupScript = cmp.Or(f.Get("setup-script").Text(), o.SetupScript)
	o.Trace = cmp.Or(f.Get("trace").Text(), o.Trace)
	if preflight := f.Get("preflight"); preflight != nil {
		o.NoPreflight = !preflight.Bool()
	}
	if client := f.Get("client"); client != nil {
		o.UpstreamClient = client.OneOf("infersweep", "upstream") == "upstream"
	}
	if clone := f.Get("clone"); clone != nil {
		o.Clone, o.Branch = readCheckout(clone), ""
	}
	if recipes := f.Get("recipes"); recipes != nil {
		o.Recipes = readCheckout(recipes)
	}
	o.Branch = cmp.Or(f.Get("branch").Scalar(), o.Branch)
	return o
}

func readCheckout(node *yamlnode.Node) string {
	dir := path.Clean(node.Text())
	if !filepath.IsLocal(dir) && !filepath.IsAbs(dir) || strings.HasPrefix(dir, "~") || strings.Contains(dir, ":") {
		node.Fail("bad-value", "this is neither a folder of the project nor an absolute path", "clone srt-slurm, and give the folder's whole path")
	}
	return dir
}
