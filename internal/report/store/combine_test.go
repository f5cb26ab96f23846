package store

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

const wednesday = "2026-08-05T10:00:00Z"

// launched gives a record a command line with a port and a batch size of its own.
func launched(flags ...string) reporttest.Edit {
	return func(r *model.Point) {
		r.Launch = &model.Launch{Processes: []model.Process{{Command: append([]string{"serve", "--port", strconv.Itoa(8000 + r.Conc), "--batch", strconv.Itoa(r.Conc)}, flags...)}}}
		r.Fingerprint = model.Fingerprint(strings.Join(r.Launch.Processes[0].Command[3:], " ") + r.Image + strconv.Itoa(r.TP))
	}
}

func sweepOf(t *testing.T, id int64, started string, concs []int, edits ...reporttest.Edit) *runfolder.Folder {
	var records []model.Point
	for _, conc := range concs {
		records = append(records, record(conc, 400/float64(conc), 100*float64(conc), edits...))
	}
	return reporttest.Run(t, id, started, records...)
}

func testARunOfOursReplacesOnlyWhatItValidlyMeasured(t *testing.T, db backend) {
	tp4 := func(r *model.Point) { r.ConfigKey, r.TP, r.GPUs, r.Image = "small", 4, 4, "engine:2" }
	for _, standing := range []runfolder.Standing{"", runfolder.Official} {
		s := db.store(t)
		mustIngest(t, s, sweepOf(t, 1, monday, []int{1, 2, 4}, launched()), standing)
		mustIngest(t, s, sweepOf(t, 2, tuesday, []int{1}, launched()), standing)
		wantPoints(t, s, Query{}, "b200 run2 1", "b200 run1 2", "b200 run1 4")
		wantPoints(t, s, Query{RunID: 2, OnlyRun: true}, "b200 run2 1")

		mustIngest(t, s, sweepOf(t, 3, tuesdayPM, []int{1, 2, 4}, launched(), reporttest.Suspect), standing)
		wantPoints(t, s, Query{}, "b200 run2 1", "b200 run1 2", "b200 run1 4")

		mustIngest(t, s, sweepOf(t, 4, wednesday, []int{8}, launched()), standing)
		mustIngest(t, s, sweepOf(t, 5, wednesday, []int{2}, tp4, launched("--other")), standing)
		wantPoints(t, s, Query{}, "b200 run2 1", "b200 run1 2", "b200 run1 4", "b200 run4 8", "b200 run5 2")
	}
}

func testAnotherLaunchNeedsLeaveToDropPoints(t *testing.T, db backend) {
	testbed.Slow(t)
	for name, edits := range map[string][]reporttest.Edit{
		"a flag":     {launched("--fast")},
		"an image":   {func(r *model.Point) { r.Image = "engine:2" }, launched()},
		"our method": {launched(), func(r *model.Point) { r.MethodVersion = 2 }},
	} {
		for _, conc := range []int{1, 8} {
			s, first := db.store(t), sweepOf(t, 1, monday, []int{1, 2, 4}, launched())
			mustIngest(t, s, first, runfolder.Official)
			f := sweepOf(t, 2, tuesday, []int{conc}, edits...)
			_, byIngest := s.Ingest(t.Context(), f.Dir, runfolder.Official)
			_, byFolder := s.Decide(t.Context(), Decision{Dir: f.Dir, Standing: runfolder.Official})
			if got := mustIngest(t, s, f, "").Standing; got != runfolder.Unofficial {
				t.Errorf("%s: the refused run is %s", name, got)
			}
			_, byID := s.Decide(t.Context(), Decision{RunID: 2, Standing: runfolder.Official})
			for _, err := range []error{byIngest, byFolder, byID} {
				if !errors.As(err, new(*LossError)) || !strings.HasSuffix(err.Error(), "2, 4") {
					t.Errorf("%s at conc %d: the error is %v", name, conc, err)
				}
			}
			wantPoints(t, s, Query{}, "b200 run1 1", "b200 run1 2", "b200 run1 4")

			decide(t, s, Decision{Dir: f.Dir, Standing: runfolder.Official, Replace: true})
			rebuilt := db.store(t)
			mustIngest(t, rebuilt, first, runfolder.Official)
			mustIngest(t, rebuilt, f, "")
			wantPoints(t, s, Query{}, "b200 run2 "+strconv.Itoa(conc))
			wantPoints(t, rebuilt, Query{}, "b200 run2 "+strconv.Itoa(conc))
		}
	}
}

func testAnUnpublishedRunOfAnotherLaunchIsHeldBack(t *testing.T, db backend) {
	s := db.store(t)
	mustIngest(t, s, sweepOf(t, 1, monday, []int{1, 2, 4}, launched()), "")
	mustIngest(t, s, sweepOf(t, 2, tuesday, []int{1}, launched("--fast")), "")
	wantPoints(t, s, Query{}, "b200 run1 1", "b200 run1 2", "b200 run1 4")
	wantPoints(t, s, Query{Date: "2026-08-04", OnlyDate: true})
	curves := read(t, s, func(r *Reader) ([]Curve, error) { return r.Latest(t.Context(), Query{Models: []string{"dsr1"}}) })
	if held := curves[0].HeldBack; len(held) != 1 || held[0].ID != 2 {
		t.Errorf("held back: %+v", held)
	}

	// The config now has two points, and both were measured.
	whole := sweepOf(t, 3, wednesday, []int{1, 2}, launched("--fast"))
	whole.Run.WholeConfigs = true
	check(t, runfolder.Rewrite(filepath.Join(whole.Dir, runfolder.RunFile), reporttest.Bytes(t, whole.Run)))
	mustIngest(t, s, whole, "")
	wantPoints(t, s, Query{}, "b200 run3 1", "b200 run3 2")
}

func testAnOfficialRunThatGrowsErasesNothing(t *testing.T, db backend) {
	s, growing := db.store(t), reporttest.Run(t, 2, tuesday)
	mustIngest(t, s, sweepOf(t, 1, monday, []int{1, 2}, launched()), runfolder.Official)
	mustIngest(t, s, growing, runfolder.Official)
	reporttest.Add(t, growing, record(1, 90, 100, launched("--fast")))
	if _, err := s.Ingest(t.Context(), growing.Dir, ""); !errors.As(err, new(*LossError)) {
		t.Errorf("the error is %v", err)
	}
	wantPoints(t, s, Query{}, "b200 run1 1", "b200 run1 2")
}

func testAMergeReplacesCurvesOnlyIfItIsWhole(t *testing.T, db backend) {
	s := db.store(t)
	mustIngest(t, s, sweepOf(t, 1, monday, []int{1, 2, 4}, launched()), runfolder.Official)
	partial := reporttest.Run(t, 2, tuesday, record(1, 90, 100, launched("--fast")), record(2, 1, 1, launched("--fast"), reporttest.Failed))
	if _, err := s.Decide(t.Context(), Decision{Dir: partial.Dir, Standing: runfolder.Official, ReplaceIfWhole: true}); !errors.As(err, new(*LossError)) {
		t.Errorf("the error is %v", err)
	}
	decide(t, s, Decision{Dir: sweepOf(t, 3, wednesday, []int{1, 2}, launched("--fast")).Dir, Standing: runfolder.Official, ReplaceIfWhole: true})
	wantPoints(t, s, Query{}, "b200 run3 1", "b200 run3 2")
}

func testAFolderPublishedElsewhereErasesNothingHere(t *testing.T, db backend) {
	location := db(t)
	s := openAt(t, location)
	mustIngest(t, s, sweepOf(t, 1, monday, []int{1, 2}, launched()), runfolder.Official)
	paths := []string{reporttest.Stand(t, sweepOf(t, 2, tuesday, []int{1}, launched("--fast")), runfolder.Official).Dir}
	r, err := IngestPaths(t.Context(), location, paths, ingest.Given{}, "")
	check(t, err)
	if len(r.Refused) != 1 || r.Refused[0].Code != ingest.BadRun {
		t.Errorf("refused: %+v", r.Refused)
	}
	wantPoints(t, s, Query{}, "b200 run1 1", "b200 run1 2")
	_, err = IngestToReplace(t.Context(), location, paths, ingest.Given{}, "")
	check(t, err)
	wantPoints(t, s, Query{}, "b200 run2 1")
}

func testOurAggregateFileErasesNothing(t *testing.T, db backend) {
	location := db(t)
	upload{1, 1, monday, files{"agg.json": resultjson.Records{record(1, 90, 100, launched()), record(2, 80, 200, launched())}}}.into(t, location)
	upload{2, 1, tuesday, files{"agg.json": resultjson.Records{record(1, 90, 110, launched())}}}.into(t, location)
	wantPoints(t, openAt(t, location), Query{}, "b200 run2 1", "b200 run1 2")
}

func testDifferentThingsShareNoCurve(t *testing.T, db backend) {
	s := db.store(t)
	for i, label := range []string{"h100-sxm", "h100-pcie", "b200-nv", "cluster:b200-dgxc"} {
		mustIngest(t, s, sweepOf(t, int64(i+1), monday, []int{1}, func(r *model.Point) { r.Runner = label }), "")
	}
	wantPoints(t, s, Query{}, "b200 run4 1", "h100-pcie run2 1", "h100-sxm run1 1")
}
