package store

import (
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/testbed"
)

// A backend returns the location of a store that does not exist yet.
type backend func(testing.TB) string

func sqlite(tb testing.TB) string { return filepath.Join(tb.TempDir(), "new", "results.db") }

// suite holds for both databases.
var suite = []func(*testing.T, backend){
	testIngestFollowsTheFolder,
	testFailedPointsAreCountedAndOwnNoCurve,
	testConfigsThatDifferOnlyInRecipeBothStay,
	testEveryOrderOfIngestGivesTheSameStore,
	testABadRecordRefusesItsRunAndLosesNothing,
	testAWriteThatFailsMidwayChangesNothing,
	testAGivenStandingHoldsUntilTheFolderChangesItsOwn,
	testReadersSeeWholeRunsWhileAnotherHandleWrites,
	testSeveralMayMakeOneStoreAtOnce,
	testACurveIsKnownAsOfAnyTime,
	testOneOfficialRunHidesAllOthers,
	testLatestCurvesEqualUpstreams,
	testAMergeIsRepeatableAndSurvivesARebuild,
	testAWithdrawnRunStaysWithdrawn,
	testOnlyAKnownRunThatHasEndedIsPublished,
	testOnlyARunWithAResultIsPublished,
	testAPushArrivesUnofficialAndReplacesNothingElse,
	testPiecesInAnyOrderGiveTheSameStore,
	testRowsAreStoredOrRefusedWithAReason,
	testChangelogEntriesDecideWhatARunReplaces,
	testNamesStayText,
	testARunOfOursReplacesOnlyWhatItValidlyMeasured,
	testAnAdaptiveRunLosesNothingAndItsAddedPointsGo,
	testAnotherLaunchNeedsLeaveToDropPoints,
	testAnUnpublishedRunOfAnotherLaunchIsHeldBack,
	testAnOfficialRunThatGrowsErasesNothing,
	testAMergeReplacesCurvesOnlyIfItIsWhole,
	testAFolderPublishedElsewhereErasesNothingHere,
	testOurAggregateFileErasesNothing,
	testDifferentThingsShareNoCurve,
	testRatesKeepApart,
	testASearchReplacesTheOneBefore,
	testDataIsKnownByItsContent,
	testAGuessedDateCannotBeOfficial,
	testAFutureDateIsRefused,
	testOnlyUpstreamsRowsAreOfficialByThemselves,
	testFormat1IsUpgraded,
	testDaysAreListedOncePerCurve,
	testRealArchivesGiveTheExpectedCounts,
}

func runSuite(t *testing.T, db backend, tests ...func(*testing.T, backend)) {
	for _, test := range tests {
		_, name, _ := strings.Cut(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name(), ".test")
		t.Run(name, func(t *testing.T) { test(t, db) })
	}
}

func TestSQLite(t *testing.T) { runSuite(t, sqlite, suite...) }

func TestPostgreSQL(t *testing.T) {
	testbed.Slow(t)
	db := testbed.Postgres(t)
	runSuite(t, db, suite...)
	runSuite(t, db, testOthersTablesAreLeftAlone, testAWrongPasswordIsNotRepeated)
}
