package fit

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// Context returns the most tokens of a request that a preset's engine allows
// for the model, or 0 if that is not known.
func (m Model) Context(preset string) int {
	if !Knows(preset) {
		return 0
	}
	return engines()[preset].limit(m.config.language())
}

func (e engine) limit(config object) int {
	var limit float64
	switch e.Rule {
	case "vllm":
		limit = vllmLimit(config)
	case "sglang":
		limit = sglangLimit(config)
	default:
		limit = max(vllmLimit(config), sglangLimit(config))
	}
	return int(max(0, min(limit, math.MaxInt32)))
}

// ropes returns the rope settings of each kind of layer.
func ropes(config object) []object {
	rope := config.child("rope_scaling")
	if rope == nil {
		rope = config.child("rope_parameters")
	}
	all := []object{rope}
	for key := range rope {
		if nested := rope.child(key); nested != nil {
			all = append(all, nested)
		}
	}
	return all
}

func ropeType(rope object) string { return cmp.Or(rope.text("rope_type"), rope.text("type")) }

const originalLength = "original_max_position_embeddings"

// vllmLimit follows _get_and_verify_max_len in vLLM's config/model.py. Scaling
// never lowers it here, since versions differ in that.
func vllmLimit(config object) float64 {
	var base float64
	for _, key := range []string{"max_position_embeddings", "n_positions", "max_seq_len", "seq_length", "max_target_positions", "max_sequence_length", "max_seq_length", "seq_len"} {
		if n := config.number(key); n > 0 && (base == 0 || n < base) {
			base = n
		}
	}
	base = cmp.Or(config.number("model_max_length"), base)
	if base == 0 || strings.Contains(config.text("model_type"), "gemma3") {
		return base
	}
	limit := base
	for _, rope := range ropes(config) {
		switch ropeType(rope) {
		case "su", "longrope", "llama3":
		case "yarn":
			limit = max(limit, cmp.Or(rope.number(originalLength), base)*rope.number("factor"))
		default:
			limit = max(limit, base*rope.number("factor"))
		}
	}
	return limit
}

// sglangLimit follows get_context_length in SGLang's utils/hf_transformers.
func sglangLimit(config object) float64 {
	var base float64
	for _, key := range []string{"max_sequence_length", "seq_length", "max_seq_len", "model_max_length", "max_position_embeddings", "n_positions"} {
		base = cmp.Or(base, config.number(key))
	}
	limit := base
	for _, rope := range ropes(config) {
		if _, scaled := rope[originalLength]; !scaled && ropeType(rope) != "llama3" {
			limit = max(limit, base*rope.number("factor"))
		}
	}
	return limit
}

// limitFor returns the model's context under a launch, or 0 if there is none or it is not known.
func (m Model) limitFor(w Worker) int {
	overrides, understood := w.overrides()
	if allow := strings.ToLower(w.settings[w.AllowLong]); !understood || m.config == nil || !slices.Contains([]string{"", "0", "false"}, allow) {
		return 0
	}
	config := maps.Clone(m.config.language())
	for _, layer := range []object{overrides, overrides.language()} {
		if _, replaced := layer["rope_parameters"]; replaced {
			delete(config, "rope_scaling")
		}
		maps.Copy(config, layer)
	}
	return w.limit(config)
}

// A Request is the longest that a job sends.
type Request struct {
	// Tokens counts its prompt and its reply, as far as they are known.
	Tokens int
	Eval   bool
}

// CheckContext reports a request, or a launch's context, that is longer than the
// model's. recipeFile is where the fix goes.
func (m Model) CheckContext(w Worker, r Request, recipeFile string) error {
	limit, launched := m.limitFor(w), 0
	if w.Context != "" {
		launched = w.preset.Context(w.command)
	}
	if limit == 0 || max(r.Tokens, launched) <= limit {
		return nil
	}
	err := fmt.Errorf("the launch asks for a context of %d tokens, and %s has %d", launched, m.Name, limit)
	if launched <= limit || !r.Eval && r.Tokens > limit {
		err = fmt.Errorf("a request takes %d tokens, and %s has a context of %d", r.Tokens, m.Name, limit)
	}
	switch {
	case r.Eval:
		return diag.WithFix(fmt.Errorf("in the eval, %w", err), "write `eval: {context: %d}` in %s, and set no longer context or max-tokens there", limit, recipeFile)
	case r.Tokens > limit:
		return diag.WithFix(err, "lower isl and osl, or choose a model with a longer context")
	}
	return diag.WithFix(err, "write `[%s, %d]` under args in %s", w.Context, limit, recipeFile)
}
