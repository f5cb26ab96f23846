package dump

import (
	"cmp"
	_ "embed"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// upstreamRuns lists where upstream's runs have their pages, under each name that its repository has had.
//
//go:embed run_pages.txt
var upstreamRuns string

// IsUpstreamRun reports whether a URL is the page of one of upstream's runs.
func IsUpstreamRun(url string) bool {
	parent := strings.TrimRight(url, "0123456789")
	return slices.ContainsFunc(strings.Fields(upstreamRuns), func(prefix string) bool { return strings.EqualFold(parent, prefix) })
}

// An Origin is what a row of the API says of its run.
type Origin struct {
	// RunID is empty if the row has only a date.
	RunID string
	// URL is the run's page with no attempt, and Attempt is 0 if the row names none.
	URL     string
	Attempt int
	Date    string
	// DateAssumed is set if Date is a guess.
	DateAssumed bool
	// Official is set for an official run of upstream's own.
	Official bool
}

var runURL = regexp.MustCompile(`^(https?://[^\s?#@]+/runs/([0-9]+))(?:/attempts/([0-9]{1,6}))?/?$`)

// Origin returns the run that a result names. A row of an artifact names none.
func (f Row) Origin() (o Origin, named bool) {
	o = Origin{RunID: f.text("run_id"), Date: f.text("date"), DateAssumed: f.flag("date_assumed")}
	if match := runURL.FindStringSubmatch(f.text("run_url")); match != nil {
		o.URL, o.RunID = match[1], match[2]
		o.Attempt, _ = strconv.Atoi(match[3])
	}
	// Upstream's API serves only official rows, and ours says what each is.
	o.Official = cmp.Or(f.text("standing"), "official") == "official" && IsUpstreamRun(o.URL)
	return o, f.fromAPI() && (o.RunID != "" || f.has("date"))
}

// The keys of a run's id and start in a list of runs.
var (
	runIDKeys = []string{"databaseId", "run_id"}
	startKeys = []string{"createdAt", "startedAt", "started_at", "started_at_inferred"}
)

// ListedRun reads a row of [KindListedRun].
func (f Row) ListedRun() (id, start string) { return f.text(runIDKeys...), f.text(startKeys...) }
