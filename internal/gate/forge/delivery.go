package forge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
)

// SignatureHeader signs a delivery. Gitea sends it under this name of GitHub's too.
const SignatureHeader = "X-Hub-Signature-256"

// MaxDelivery is the most bytes that GitHub sends.
const MaxDelivery = 25 << 20

// Sign returns the signature of a delivery's body.
func Sign(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

// Verify reports whether a delivery was signed with the secret. With none, no delivery is.
func Verify(secret, signature string, body []byte) bool {
	return secret != "" && hmac.Equal([]byte(signature), []byte(Sign(secret, body)))
}

// A Delivery is the part of an event that cannot be read from the forge later:
// who did a thing, and what the head was then.
//
// It is made from the body alone, since the signature does not cover the headers.
type Delivery struct {
	Repository string
	// Number is the pull request's, and 0 for an event of none.
	Number int
	Sender string
	// Pull is zero where the event does not hold it, as for a comment on GitHub.
	Pull Pull
	// Branch is the one that was pushed to.
	Branch string
	// Labelled is set if a label may have been added. Label is its name, which Gitea does not give.
	Labelled bool
	Label    string
	// Note is one that was just written or, if Edit is set, changed.
	Note *Note
	Edit bool
}

// ParseDelivery reads the body of an event of either forge.
func ParseDelivery(body []byte) (Delivery, error) {
	var j struct {
		Action, Ref string
		Sender      user
		Label       label
		Repository  struct {
			Name string `json:"full_name"`
		}
		Pull  pullJSON `json:"pull_request"`
		Issue struct {
			Number int
			Pull   *struct{} `json:"pull_request"`
		}
		Comment, Review noteJSON
		Changes         struct{ Body *struct{} }
	}
	if err := json.Unmarshal(body, &j); err != nil {
		return Delivery{}, fmt.Errorf("read the event: %w", err)
	}
	d := Delivery{
		Repository: j.Repository.Name, Number: max(j.Pull.Number, 0), Sender: j.Sender.Login, Edit: j.Action == "edited",
		Labelled: j.Action == "labeled" || j.Action == "label_updated", Label: j.Label.Name,
	}
	if branch, ok := strings.CutPrefix(j.Ref, "refs/heads/"); ok {
		d.Branch = branch
	}
	if d.Number > 0 {
		d.Pull = j.Pull.pull()
	}
	if j.Issue.Pull != nil {
		d.Number = max(j.Issue.Number, 0)
	}
	switch written := j.Action == "created" || j.Action == "submitted" || d.Edit && j.Changes.Body != nil; {
	case !written:
	case j.Review.ID != 0:
		d.Note = new(j.Review.note(Review))
	case j.Comment.ID != 0 && j.Issue.Pull != nil:
		d.Note = new(j.Comment.note(Comment))
	case j.Comment.ID != 0:
		d.Note = new(j.Comment.note(Inline))
	}
	return d, nil
}
