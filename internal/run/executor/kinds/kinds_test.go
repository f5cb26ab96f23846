package kinds

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/run/executor"
)

func TestEachKindIsFoundByItsName(t *testing.T) {
	for _, name := range Names() {
		kind := Of(executor.Pool{Executor: name})
		if kind.Name != name || kind.New == nil || (kind.ReadOptions == nil) != (kind.Fields == nil) {
			t.Errorf("%s is %+v", name, kind)
		}
		// A job's file has the executor's options under its name, beside the common fields.
		if _, taken := reflect.TypeFor[executor.Pool]().FieldByNameFunc(func(field string) bool { return strings.EqualFold(field, name) }); taken {
			t.Errorf("%s is also the name of a field of every pool", name)
		}
	}
	if kind := Of(executor.Pool{Executor: "of-a-newer-build"}); kind.New != nil || kind.Traits != (executor.Traits{}) {
		t.Errorf("an unknown kind is %+v", kind)
	}
}

func TestTheVariablesOfEveryKindAreListed(t *testing.T) {
	for _, name := range []string{"INFERSWEEP_LOCK_DIR", "SLURM_CONF"} {
		if !slices.Contains(Variables(), name) {
			t.Errorf("%s is not among %v", name, Variables())
		}
	}
}
