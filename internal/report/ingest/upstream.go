package ingest

import (
	_ "embed"
	"slices"
	"strings"
)

// upstreamRuns lists where upstream's runs have their pages, under each name that its repository has had.
//
//go:embed upstream.txt
var upstreamRuns string

// IsUpstreamRun reports whether a URL is the page of one of upstream's runs.
func IsUpstreamRun(url string) bool {
	parent := strings.TrimRight(url, "0123456789")
	return slices.ContainsFunc(strings.Fields(upstreamRuns), func(prefix string) bool { return strings.EqualFold(parent, prefix) })
}
