package checks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/checks"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
	"github.com/infersweep/infersweep/internal/testbed/sample"
)

type files = map[string]string

func audit(t *testing.T, all files) *review.Report {
	t.Helper()
	r, err := checks.Audit(t.Context(), review.Options{Dir: sample.Folder(t, all)})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func judge(t *testing.T, repo gittest.Repo, o review.Options) *review.Report {
	t.Helper()
	o.Dir = repo.Dir
	if o.BaseRef == "" {
		o.BaseRef, o.HeadRef = "base", "HEAD"
	}
	r, err := checks.Review(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// expect asks for a check's status, and that one finding hold all of some texts.
func expect(t *testing.T, r *review.Report, id int, status review.Status, texts ...string) {
	t.Helper()
	c := r.Check(id)
	found := len(texts) == 0 || slices.ContainsFunc(c.Evidence, func(f review.Finding) bool {
		all := fmt.Sprintln(f.At, f.Rule, f.Message, f.Fix, f.Detail)
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, text) })
	})
	if c.Status != status || !found {
		t.Errorf("check %d is %s, want %s with %q\n%s", id, c.Status, status, texts, r.Text(true))
	}
}

const (
	pass  = review.Pass
	fail  = review.Fail
	human = review.Human
	na    = review.NotApplicable
)
