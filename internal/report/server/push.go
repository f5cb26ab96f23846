package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
)

// PushPath is where a run is posted.
const PushPath = "/api/v1/runs"

const (
	maxPushSize = 1 << 30
	pushTimeout = 30 * time.Minute
)

// AcceptPushes lets those who have the token add unofficial runs. An empty token lets nobody.
func AcceptPushes(token string) Option { return func(s *site) { s.token = token } }

// Pushed is the answer to a push.
type Pushed struct {
	Change store.Change `json:"change"`
	store.Run
	Notes []string `json:"notes,omitempty"`
}

func pushOperation() huma.Operation {
	archive := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	return huma.Operation{
		Method: http.MethodPost, Path: PushPath, Summary: "Store a run folder, sent as a tar.gz, as an unofficial run",
		Security:    []map[string][]string{{"token": {}}},
		RequestBody: &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{"application/gzip": archive}},
		Responses:   map[string]*huma.Response{},
	}
}

// push reads the body as a stream, and only after it has checked the token.
func (s *site) push(ctx context.Context, raw *RawRequest) (Pushed, error) {
	r, w := raw.request, raw.writer
	tooLarge := apiError{http.StatusRequestEntityTooLarge, fmt.Sprintf("A push holds at most %d GiB", maxPushSize>>30)}
	switch {
	case s.token == "":
		return Pushed{}, apiError{http.StatusForbidden, "This server is read-only: it was started without a token"}
	case !hasToken(r, s.token):
		w.Header().Set("WWW-Authenticate", "Bearer")
		return Pushed{}, apiError{http.StatusUnauthorized, "The token is missing or wrong"}
	case r.ContentLength > maxPushSize:
		return Pushed{}, tooLarge
	}
	control, deadline := http.NewResponseController(w), time.Now().Add(pushTimeout)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline) // the server's own apply otherwise
	in, err := s.store.Push(ctx, http.MaxBytesReader(w, r.Body, maxPushSize))
	switch {
	case errors.As(err, new(*store.ProtectedError)):
		return Pushed{}, apiError{http.StatusConflict, err.Error()}
	case errors.Is(err, store.ErrBadPush):
		return Pushed{}, badRequest(err.Error())
	case err == nil:
		s.log.Info("pushed", "run", in.ID, "change", in.Change)
	}
	return Pushed{in.Change, in.Run, in.Notes}, err
}

// Push sends the run folder at dir to the server at base. A second push of a run
// replaces the first, so one that failed can be repeated.
func Push(ctx context.Context, base *url.URL, token, dir string) (out Pushed, err error) {
	folder := ingest.Folder{Dir: dir, Name: dir}
	if _, err := folder.Read(); err != nil {
		return out, err
	}
	packed, err := os.CreateTemp("", "infersweep-push-")
	if err != nil {
		return out, err
	}
	defer os.Remove(packed.Name())
	defer packed.Close()
	if err := folder.Pack(packed); err != nil {
		return out, err
	}
	size, err := packed.Seek(0, io.SeekCurrent)
	if err != nil {
		return out, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, base.JoinPath(PushPath).String(), io.NewSectionReader(packed, 0, size))
	if err != nil {
		return out, err
	}
	request.ContentLength = size
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/gzip"}, "Expect": {"100-continue"}}
	// A redirect would turn the push into a GET, or take the token elsewhere.
	client := http.Client{Timeout: pushTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	var answer struct {
		Pushed
		apiError
	}
	switch err := json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer); {
	case err == nil && answer.Text != "":
		return out, fmt.Errorf("%s refused the run (%d): %s", base.Host, response.StatusCode, diag.Printable(answer.Text))
	case err != nil || response.StatusCode != http.StatusOK || answer.ID == 0:
		return out, diag.WithFix(fmt.Errorf("%s answered with status %d, and not as infersweep does", base.Host, response.StatusCode),
			"name the URL of `infersweep serve`, with no page and no redirect")
	}
	return answer.Pushed, nil
}
