package forge

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// A RefusedError is an answer that is neither a success nor a rate limit.
type RefusedError struct {
	Request string
	Status  int
	Message string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("%s: the forge answered %d: %s", e.Request, e.Status, e.Message)
}

// Denied reports whether err says that a thing is missing or hidden, which
// asking again will not change.
func Denied(err error) bool { return status(err) == http.StatusForbidden || Missing(err) }

// Missing reports whether err says that there is no such thing.
func Missing(err error) bool { return status(err) == http.StatusNotFound }

// Unauthorized reports whether err says that the credential is not accepted.
func Unauthorized(err error) bool { return status(err) == http.StatusUnauthorized }

// Down reports whether err says that the forge did not answer, or failed in
// itself. Waiting may mend that, but not a certificate or a scheme that is wrong.
func Down(err error) bool {
	if errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch) {
		return false
	}
	return errors.As(err, new(*url.Error)) || status(err) >= http.StatusInternalServerError
}

func status(err error) int {
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		return refused.Status
	}
	return 0
}

// A LimitError says that the forge wants no request for now. Until then, every
// call of the client fails with it and sends nothing.
type LimitError struct{ Until time.Time }

func (e *LimitError) Error() string {
	return "the forge's rate limit holds until " + e.Until.UTC().Format(time.TimeOnly) + " UTC"
}
