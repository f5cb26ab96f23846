package ingest

import (
	"slices"
	"testing"
)

func TestWhatARunSetAsideIsNotRead(t *testing.T) {
	b := scanFiles(t, files{
		"1-key/job.json": "{}", "1-key/conc4/result.json": point(4, 200), "1-key/attempts/1-conc4/result.json": point(4, 100),
		"attempts/2/agg_bmk.json": point(8, 300), // the user's own folder
	})
	var concs []int
	for _, run := range b.Runs {
		for _, p := range run.Points {
			concs = append(concs, p.Conc)
		}
	}
	slices.Sort(concs)
	if !slices.Equal(concs, []int{4, 8}) {
		t.Errorf("read the concurrencies %v", concs)
	}
}
