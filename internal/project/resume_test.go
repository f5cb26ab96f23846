package project

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// transcript keeps the lines that a run says.
type transcript struct {
	run.Silent
	strings.Builder
}

func (t *transcript) Say(line string) { t.WriteString(line + "\n") }

func edit(t *testing.T, name, text string) {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestAFinishedRunSaysThatItsFiguresAreOfTheEarlierRecipe(t *testing.T) {
	scriptedProject(t)
	if _, err := Start(t.Context(), Request{}, silently); err != nil {
		t.Fatal(err)
	}
	edit(t, "recipes/key.yaml", "env: {SLOW: 1}")
	var view transcript
	if _, err := Resume(t.Context(), LatestRun, run.Options{View: &view}); err != nil || !strings.Contains(view.String(), "as they were then") {
		t.Errorf("it said %q, with error %v", view.String(), err)
	}
}

func TestAFailedExperimentSaysThatAResumeReadsNoRecipe(t *testing.T) {
	ex := scriptedProject(t)
	ex.Figure = func(worker.Job, int) float64 { return 0 }
	if _, err := StartExperiment(t.Context(), Request{}, experiment.Request{Repeat: 3}, silently); !errors.Is(err, experiment.ErrNoneFeasible) {
		t.Fatal(err)
	}
	var view transcript
	_, err := Resume(t.Context(), LatestRun, run.Options{View: &view})
	if !strings.Contains(view.String(), "as they were when it began") || !strings.Contains(diag.Fix(err), startAnew) {
		t.Errorf("it said %q, with error %v", view.String(), err)
	}
}

func TestAnExperimentNeverBootsTwoVersionsOfAFile(t *testing.T) {
	ex := scriptedProject(t)
	edit(t, "recipes/key.yaml", "env: {TEMPLATE: chat.jinja}")
	edit(t, "chat.jinja", "one")
	ex.Figure = func(worker.Job, int) float64 {
		edit(t, "chat.jinja", "two")
		return 100
	}
	_, startErr := StartExperiment(t.Context(), Request{}, experiment.Request{Repeat: 3}, silently)
	_, resumeErr := Resume(t.Context(), LatestRun, silently)
	if boots := len(ex.Started()); boots != 1 || strings.Count(fmt.Sprint(startErr, resumeErr), "chat.jinja has changed") != 2 {
		t.Errorf("%d boots gave %v, and the resume %v", boots, startErr, resumeErr)
	}
}
