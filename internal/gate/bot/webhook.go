package bot

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/forge"
)

// WebhookPath is where the forge sends its deliveries.
const WebhookPath = "/webhook"

// A badEvent is one that no other try would make good.
type badEvent struct{ error }

func (e badEvent) Unwrap() error { return e.error }

// Receive takes the body of an event that is known to be the forge's. What it
// says is on disk when this returns.
func (b *Bot) Receive(body []byte) error {
	d, err := forge.ParseDelivery(body)
	switch {
	case err != nil:
		return badEvent{diag.WithFix(err, "give the event as JSON: a webhook's content type is application/json")}
	case d.Repository != "" && !strings.EqualFold(d.Repository, b.Forge.Repository):
		return badEvent{fmt.Errorf("the event is of %q, and this bot serves %s", d.Repository, b.Forge.Repository)}
	case d.Number == 0:
		// A push to another branch has an event of its pull request too.
		if main := b.mainBranch(); d.Branch != "" && (d.Branch == main || main == "") {
			b.Hint(All)
		}
		return nil
	case d.Labelled:
		err = b.journal.addDelivery(d.Number, delivery{Sender: d.Sender, Head: d.Pull.Head, Label: d.Label, Labels: d.Pull.Labels})
	case d.Note != nil && !b.hasBotMarker(*d.Note):
		err = b.journal.addDelivery(d.Number, delivery{Sender: d.Sender, Head: d.Pull.Head, Note: d.Note.Key(), Text: digest(d.Note.Body), Edit: d.Edit})
	}
	b.Hint(d.Number)
	return err
}

// Webhook answers deliveries that are signed with the secret, before it acts on them.
func (b *Bot) Webhook(secret string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, message := b.deliver(secret, w, r)
		if status == http.StatusAccepted {
			b.accepted.Add(1)
		} else {
			b.refused.Add(1)
		}
		http.Error(w, message, status)
	})
}

func (b *Bot) deliver(secret string, w http.ResponseWriter, r *http.Request) (status int, message string) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(30 * time.Second))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, forge.MaxDelivery))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return http.StatusRequestEntityTooLarge, fmt.Sprintf("A delivery holds at most %d MiB.", forge.MaxDelivery>>20)
	} else if err != nil {
		return http.StatusBadRequest, "The delivery was cut short."
	}
	if !forge.Verify(secret, r.Header.Get(forge.SignatureHeader), body) {
		return http.StatusUnauthorized, "The signature is wrong. Give the webhook the bot's secret."
	}
	switch err := b.Receive(body); {
	case err == nil:
		return http.StatusAccepted, "Accepted."
	case errors.As(err, new(badEvent)):
		return http.StatusBadRequest, err.Error() + "\n" + diag.Fix(err)
	default:
		b.Log.Error("keep a delivery", "error", err)
		return http.StatusInternalServerError, "The delivery could not be kept."
	}
}

func (b *Bot) mainBranch() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.about.DefaultBranch
}
