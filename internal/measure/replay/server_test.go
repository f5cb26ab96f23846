package replay

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

func TestARefusedFieldIsNamedInTheFix(t *testing.T) {
	e := startEngine(t, nil)
	e.setIntercept(func(w http.ResponseWriter, _ *http.Request, got received) bool {
		if got.Forced {
			http.Error(w, `{"error":{"message":"Unrecognized request argument: ignore_eos"}}`, http.StatusBadRequest)
		}
		return got.Forced
	})
	s := once(traceFile(t, session("a", turns(0, 2, 2, 1, 3))))
	m, _ := measure(t.Context(), t, s, e.Target)
	if m.Verdict != model.Failed || !strings.Contains(m.Reasons[0].Fix, `--extra-body '{"ignore_eos": null}'`) {
		t.Fatalf("%s for %v", m.Verdict, m.Reasons)
	}
	s.ExtraBody = ordered.Object{{Key: "ignore_eos"}}
	if m, _ = measure(t.Context(), t, s, e.Target); m.Failed > 0 {
		t.Errorf("with the fix: %v", m.Reasons)
	}
}

func TestRepliesOfAnotherModelAreSuspectUnlessWeLaunchedIt(t *testing.T) {
	e := startEngine(t, nil)
	e.setIntercept(func(w http.ResponseWriter, _ *http.Request, _ received) bool {
		fmt.Fprint(w, `data: {"model":"other","choices":[{"delta":{"content":"a"},"finish_reason":"length"}]}`+"\n\n")
		return true
	})
	s := once(traceFile(t, session("a", turns(0, 2, 2, 1, 1))))
	s.Model = "nope"
	for _, s.Launched = range []bool{false, true} {
		m, p := measure(t.Context(), t, s, e.Target)
		if slices.Contains(codes(m.Check), "other-model") == s.Launched || !slices.Equal(p.ServedModels, []string{"other"}) {
			t.Errorf("launched %v: %v, served by %v", s.Launched, m.Reasons, p.ServedModels)
		}
	}
}
