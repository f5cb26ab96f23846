package bot

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

func TestAForkIsNotToldAMachinesError(t *testing.T) {
	cause := model.Reason{Code: "not-started", Message: "ssh: Identity file /etc/bot/key not accessible"}
	r := &run{recordedRequest: new(recordedRequest)}
	if got := r.publicText(cause); got != cause.Message {
		t.Errorf("a writer's pull request is told %q", got)
	}
	r.Fork = true
	if got := r.publicText(cause); strings.Contains(got, "/etc/bot/key") || !strings.Contains(got, cause.Code) {
		t.Errorf("a fork is told %q", got)
	}
}
