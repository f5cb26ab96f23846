package forge_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/gate/forge"
)

func TestADeliverySaysWhoDidWhat(t *testing.T) {
	const comment = `"issue": {"number": 2, "pull_request": {}}, "comment": {"id": 9, "body": "/verify"}`
	note := &forge.Note{Kind: forge.Comment, ID: 9, Body: "/verify"}
	for _, tc := range []struct {
		name, body string
		want       forge.Delivery
	}{
		{"a push names its branch", `{"ref": "refs/heads/main", "repository": {"full_name": "a/b"}}`, forge.Delivery{Repository: "a/b", Branch: "main"}},
		{"a tag is no branch", `{"ref": "refs/tags/v1"}`, forge.Delivery{}},
		{"GitHub names the label", `{"action": "labeled", "label": {"name": "x"}, "sender": {"login": "ann"}}`, forge.Delivery{Sender: "ann", Labelled: true, Label: "x"}},
		{"Gitea does not", `{"action": "label_updated"}`, forge.Delivery{Labelled: true}},
		{"a new comment", `{"action": "created", ` + comment + `}`, forge.Delivery{Number: 2, Note: note}},
		{"an edited comment", `{"action": "edited", "changes": {"body": {}}, ` + comment + `}`, forge.Delivery{Number: 2, Note: note, Edit: true}},
		{"a deleted comment says nothing", `{"action": "deleted", ` + comment + `}`, forge.Delivery{Number: 2}},
		{"an issue is no pull request", `{"action": "opened", "issue": {"number": 2}}`, forge.Delivery{}},
	} {
		if diff := cmp.Diff(tc.want, must(forge.ParseDelivery([]byte(tc.body)))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.name, diff)
		}
	}
}
