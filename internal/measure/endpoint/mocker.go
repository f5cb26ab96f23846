package endpoint

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
)

// isMocker reports whether Dynamo's mocker serves a model.
//
// Dynamo's frontend lists its models as NVIDIA's, each with a context. Neither that
// nor its metrics say what the workers are, so the model is asked to count on, several
// times and greedily. A real one repeats its answer, and the mocker draws it at random.
// Only the first token is asked for, since a forced acceptance makes later ones random.
func (s Server) isMocker(ctx context.Context, m Model) bool {
	const tries = 3
	if m.Owner != "nvidia" || m.Context == nil {
		return false
	}
	body, _ := json.Marshal(map[string]any{"model": m.ID, "prompt": "1, 2, 3, 4, 5, 6,", "temperature": 0, "max_tokens": 1}) // plain data
	var texts []string
	for range tries {
		var completion struct{ Choices []struct{ Text string } }
		answer, _ := s.Call(ctx, http.MethodPost, "/v1/completions", body) // a request that fails has no choice
		_ = json.Unmarshal(answer, &completion)
		if len(completion.Choices) == 0 || slices.Contains(texts, completion.Choices[0].Text) {
			return false
		}
		texts = append(texts, completion.Choices[0].Text)
	}
	return true
}
