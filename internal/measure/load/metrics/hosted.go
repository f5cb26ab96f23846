package metrics

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// RateLimit returns the reason of a point at which the server's rate limit turned some
// of these requests away, if it did. What was served then shows that limit.
func RateLimit(requests []*Request) (reason model.Reason, found bool) {
	limited := where(requests, (*Request).rateLimited)
	if len(limited) == 0 {
		return reason, false
	}
	longest := slices.MaxFunc(limited, func(a, b *Request) int { return cmp.Compare(a.Failure.Retry.After, b.Failure.Retry.After) })
	return model.Reason{
		Code: model.RateLimited, Fix: longest.Failure.Advice(),
		Message: fmt.Sprintf("a rate limit turned away %d of %s, so this is not the endpoint's speed: %s",
			len(limited), diag.Count(len(requests), "request"), longest.Failure.WithAdvice()),
	}, true
}

func (r *Request) rateLimited() bool { return r.Failure != nil && r.Failure.RateLimited }

// WithAdvice is the message, and what the server's headers say of its limits.
func (f *Failure) WithAdvice() string {
	if said := f.Retry.String(); said != "" {
		return f.Message + " (" + said + ")"
	}
	return f.Message
}

// WarmUpReason is the reason of a point whose warm-up ended with this failure.
func (f *Failure) WarmUpReason(what, fix string) model.Reason {
	if f.RateLimited {
		return model.Reason{Code: model.RateLimited, Message: fmt.Sprintf("a rate limit stopped %s: %s", what, f.WithAdvice()), Fix: fix}
	}
	return model.Reason{Code: "warm-up-failed", Message: fmt.Sprintf("%s failed: %s", what, f.Message), Fix: fix}
}

// billed counts by the server where it can, since the server sends the bill.
func billed(done []*Request) *resultjson.Billed {
	return &resultjson.Billed{
		Input:  total(done, func(q *Request) int { return cmp.Or(serverInput(q), q.tokensIn()) }),
		Cached: total(done, func(q *Request) int { return int(max(q.Cached, 0)) }),
		Output: total(done, (*Request).tokensOut),
	}
}
