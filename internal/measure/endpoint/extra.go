package endpoint

import (
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
)

// CheckExtraBody refuses a field that would replace what a result's label says:
// the model, the prompt, or one streamed reply to each request.
func CheckExtraBody(extra ordered.Object) error {
	for _, field := range extra {
		if what, fix := replaced(field); what != "" {
			return diag.WithFix(fmt.Errorf("the extra body sets %q, which would replace %s", field.Key, what), "%s", fix)
		}
	}
	return nil
}

// replaced returns what a field would replace, or "", and what to do instead.
func replaced(field ordered.Member) (what, fix string) {
	const remove = "remove it"
	switch strings.ToLower(field.Key) { // some servers ignore the case
	case "model", "models", "lora_path":
		return "the model that the result is filed under", "remove it, and name the model with --model, or in a recipe with bench.served-model-name"
	case "prompt", "messages", "input", "query", "documents", "input_ids", "prompt_token_ids", "prompt_embeds":
		return "the prompts", remove
	case "stream":
		if field.Value != true {
			return "the way in which replies are read", remove
		}
	case "n", "n_cmpl", "best_of":
		if field.Value != nil && fmt.Sprint(field.Value) != "1" {
			return "the one reply to each request", remove
		}
	}
	return "", ""
}
