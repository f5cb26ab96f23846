package stream

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// RetryAdvice is what the head of a refusal says about trying again.
type RetryAdvice struct {
	// After is the longest wait that a header asks for, or 0.
	After time.Duration
	// Wanted and Forbidden are the two values of X-Should-Retry.
	Wanted, Forbidden bool
}

// read takes one header.
func (a *RetryAdvice) read(name, value string) {
	switch strings.ToLower(name) {
	case "retry-after":
		if when, err := http.ParseTime(value); err == nil {
			a.After = max(a.After, time.Until(when))
		}
		a.readWait(value, time.Second)
	case "retry-after-ms":
		a.readWait(value, time.Millisecond)
	case "x-should-retry":
		a.Wanted, a.Forbidden = strings.EqualFold(value, "true"), strings.EqualFold(value, "false")
	}
}

func (a *RetryAdvice) readWait(value string, unit time.Duration) {
	const most = 1e9 // more seconds would overflow
	if n, err := strconv.ParseFloat(value, 64); err == nil && n > 0 {
		a.After = max(a.After, time.Duration(min(n, most)*float64(unit)))
	}
}
