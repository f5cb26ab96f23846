package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
)

const (
	// mostFailures is how many failures in a row, with no progress between them, end the trying.
	mostFailures = 6
	// longestWait is the longest pause that the Hub may ask for.
	longestWait = 15 * time.Minute
)

// firstWait is the pause after one failure. It doubles with each further one.
var firstWait = time.Second

// A transientError is a failure that the next try may not meet.
type transientError struct {
	error
	// wait is the pause that the server asks for, or 0.
	wait time.Duration
}

func (e transientError) Unwrap() error { return e.error }

// retry calls try until it ends with anything but a transient error. A try that
// made progress starts the count of failures again.
func (r *Repo) retry(ctx context.Context, try func() (progress bool, err error)) error {
	for failures := 1; ; failures++ {
		progress, err := try()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if progress {
			failures = 1
		}
		transient, ok := errors.AsType[transientError](err)
		if !ok || failures == mostFailures {
			return err
		}
		if transient.wait > longestWait {
			return diag.WithFix(fmt.Errorf("%w, and asks for a wait of %v", err, transient.wait.Round(time.Second)), "try again then; with HF_TOKEN set, the limits are higher")
		}
		wait := max(transient.wait, firstWait<<(failures-1))
		if r.Announce != nil {
			r.Announce(fmt.Sprintf("%s: %v; trying again in %v", r.id, err, wait.Round(time.Second)))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// passingStatuses are those that huggingface_hub tries again.
var passingStatuses = []int{
	http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
	http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

// markPassing marks the error of an answer whose status may pass.
func markPassing(err error, resp *http.Response) error {
	if !slices.Contains(passingStatuses, resp.StatusCode) {
		return err
	}
	return transientError{err, askedWait(resp.Header, time.Now())}
}

// spentLimit matches the Hub's RateLimit header when no request remains, and gives the seconds until some do.
var spentLimit = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)`)

// askedWait returns the pause that an answer asks for, or 0.
func askedWait(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if at, err := http.ParseTime(text); err == nil {
		return max(0, at.Sub(now))
	}
	if m := spentLimit.FindStringSubmatch(header.Get("RateLimit")); m != nil && text == "" {
		text = m[1]
	}
	const year = 365 * 24 * 60 * 60
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 {
		return time.Duration(min(n, year) * float64(time.Second))
	}
	return 0
}
