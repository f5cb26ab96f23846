package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/store"
)

// An apiError is a fault in a request, in the words that the API gives.
type apiError struct {
	status int
	Text   string `json:"error"`
}

func (e apiError) Error() string  { return e.Text }
func (e apiError) GetStatus() int { return e.status }

func badRequest(text string) apiError { return apiError{http.StatusBadRequest, text} }

var (
	errNotFound     = apiError{http.StatusNotFound, "Not found"}
	errUnknownModel = badRequest("Unknown model")
)

// fault returns what the client is told of err. A fault of the server goes to
// the log, and the client gets no details.
func (s *site) fault(ctx context.Context, route string, err error) apiError {
	if known, ok := errors.AsType[apiError](err); ok {
		return known
	}
	switch {
	case errors.As(err, new(answer.QuestionError)):
		if fix := diag.Fix(err); fix != "" {
			return badRequest(err.Error() + ": " + fix)
		}
		return badRequest(err.Error())
	case errors.Is(err, store.ErrUnknownRun):
		return apiError{http.StatusNotFound, "Unknown run"}
	case errors.Is(err, store.ErrNotKept):
		return errNotFound
	}
	if ctx.Err() == nil {
		s.log.Error("answer a request", "route", route, "error", err)
	}
	return apiError{http.StatusInternalServerError, "Internal server error"}
}

// humaFault words a fault that huma found. The first bad parameter gives a 400,
// as upstream's API does, and not huma's 422.
func humaFault(status int, text string, causes ...error) huma.StatusError {
	detail, ok := errors.AsType[*huma.ErrorDetail](errors.Join(causes...))
	if !ok {
		return apiError{status, text}
	}
	name := strings.TrimPrefix(detail.Location, "query.")
	value := fmt.Sprint(detail.Value)
	switch {
	case value != "":
		return badRequest(fmt.Sprintf("%s is %q: %s", name, value, strings.TrimPrefix(detail.Message, "invalid value: ")))
	case name == "model":
		return errUnknownModel // upstream's answer to a missing one
	}
	return badRequest(name + " is missing")
}
