package runqueue

import (
	"os"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/testbed"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

func TestAChangeCannotBringSettingsUnderAnotherEnding(t *testing.T) {
	testbed.Slow(t)
	for name, tc := range map[string]struct{ trusted, change, want string }{
		"beside the trusted ones":    {"infersweep.yaml", "infersweep.yml", "infersweep.yaml=trusted"},
		"the other way round":        {"infersweep.yml", "infersweep.yaml", "infersweep.yml=trusted"},
		"where there are none":       {"README", "infersweep.yml", "README=trusted"},
		"the trusted ones are amiss": {"Infersweep.yaml", "README", "Infersweep.yaml is not read"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t)
			repo.Commit("base", map[string]string{tc.trusted: "trusted"})
			repo.Commit("change", map[string]string{tc.change: "the change's"})
			task := Task{Repo: repo.Dir, Dir: t.TempDir()}
			task.Commit, task.Settings = git.Commit(repo.Git("rev-parse", "change")), git.Commit(repo.Git("rev-parse", "base"))
			if err := task.CheckOut(t.Context()); err != nil {
				if !strings.Contains(err.Error(), tc.want) {
					t.Fatal(err)
				}
				return
			}
			var got []string
			entries, _ := os.ReadDir(task.Checkout())
			for _, entry := range entries {
				if data, err := os.ReadFile(task.Checkout() + "/" + entry.Name()); err == nil {
					got = append(got, entry.Name()+"="+string(data))
				}
			}
			if strings.Join(got, " ") != tc.want {
				t.Errorf("got %q, want %s", got, tc.want)
			}
		})
	}
}
