package stream

import (
	"slices"
	"strings"
)

// The finish reasons that servers give, by what they mean.
var (
	errorReasons = []string{"error"}
	abortReasons = []string{"abort", "aborted", "cancelled", "canceled", "timeout", "failed", "insufficient_system_resource"}
	limitReasons = []string{
		"length", "limit", "max_tokens", "max_output_tokens", "max_completion_tokens", "max_new_tokens", "max_length",
		"token_limit", "model_length", "model_context_window_exceeded",
	}
	filterReasons = []string{
		"content_filter", "content_filtered", "guardrail_intervened", "safety", "recitation", "blocklist",
		"prohibited_content", "spii", "sensitive", "refusal",
	}
)

// CutByLimit reports whether the server says that a limit of tokens ended the reply.
func (r *Reply) CutByLimit() bool { return r.finishedBy(limitReasons) }

// Filtered reports whether the server says that a content filter stopped the reply.
func (r *Reply) Filtered() bool { return r.finishedBy(filterReasons) }

func (r *Reply) finishedBy(reasons []string) bool {
	return slices.ContainsFunc(reasons, func(reason string) bool {
		return strings.EqualFold(r.FinishReason, reason) || strings.EqualFold(r.NativeFinishReason, reason)
	})
}
