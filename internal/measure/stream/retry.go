package stream

import (
	"fmt"
	"net/http"
	"regexp"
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
	// RequestLimit and TokenLimit are the account's rate limits, or 0 if no header gives them.
	RequestLimit, TokenLimit int
}

// String gives the wait and the limits in words, or nothing.
func (a RetryAdvice) String() string {
	var parts []string
	if a.After > 0 {
		parts = append(parts, fmt.Sprintf("it asks for a wait of %v", a.After.Round(time.Millisecond)))
	}
	if a.RequestLimit > 0 {
		parts = append(parts, fmt.Sprintf("its limit on requests is %d", a.RequestLimit))
	}
	if a.TokenLimit > 0 {
		parts = append(parts, fmt.Sprintf("its limit on tokens is %d", a.TokenLimit))
	}
	return strings.Join(parts, "; ")
}

var rateLimitWords = regexp.MustCompile(`(?i)rate.?limit|too many requests`)

// RateLimited reports whether the server turned the request away for a rate limit: by
// its status, or in so many words, as a gateway does once its stream has begun.
func (r *Reply) RateLimited() bool {
	refused := r.Outcome == HTTPError || r.Outcome == StreamError
	return r.Status == http.StatusTooManyRequests || refused && rateLimitWords.MatchString(r.Message)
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
	case "x-ratelimit-limit", "x-ratelimit-limit-requests", "anthropic-ratelimit-requests-limit":
		a.RequestLimit, _ = strconv.Atoi(value) // any other form gives no limit
	case "x-ratelimit-limit-tokens", "anthropic-ratelimit-tokens-limit":
		a.TokenLimit, _ = strconv.Atoi(value)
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
