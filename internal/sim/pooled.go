package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

const embeddingsRoute = "/v1/embeddings"

// parsePooled reads a request for embeddings or a rerank. It makes a sequence for
// each text, or for the query with each document, which takes one step as the
// first token of a reply does.
func (c Config) parsePooled(route string, body io.Reader) ([]*sequence, error) {
	var r struct {
		Input     json.RawMessage
		Query     string
		Documents []string
	}
	if err := json.NewDecoder(body).Decode(&r); err != nil {
		return nil, fmt.Errorf("the body is not a valid request: %w", err)
	}
	texts := r.Documents
	if route == embeddingsRoute {
		texts = make([]string, 1)
		if json.Unmarshal(r.Input, &texts[0]) != nil && json.Unmarshal(r.Input, &texts) != nil {
			return nil, errors.New("input must be a text or a list of texts")
		}
	}
	if len(texts) == 0 {
		return nil, errors.New("the request has no texts")
	}
	query := c.tokenize(r.Query)
	var sequences []*sequence
	for _, text := range texts {
		s, err := c.newSequence(slices.Concat(query, c.tokenize(text)), 1)
		if err != nil {
			return nil, err
		}
		sequences = append(sequences, s)
	}
	return sequences, nil
}

// pool answers a request for embeddings or a rerank, once all its texts are read.
func (s *Server) pool(w http.ResponseWriter, r *http.Request) {
	sequences, err := s.config.parsePooled(r.URL.Path, http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	received := arrival(r.Context())
	served := Served{ID: s.requests.Add(1), Route: r.URL.Path, Items: len(sequences), ReceivedUnixNano: received.UnixNano()}
	s.inFlight.Add(1)
	defer s.inFlight.Add(-1)
	if !s.admit(w, r, served.ID) || s.readAll(r.Context(), sequences, received, &served) != nil {
		return
	}
	switch f := s.config.Faults; {
	case every(f.CutEvery, served.ID):
		panic(http.ErrAbortHandler)
	case every(f.ErrorEvery, served.ID):
		refuse(w, http.StatusInternalServerError, "simulated fault: pooling failed")
		return
	case every(f.ShortEvery, served.ID):
		served.Items /= 2
	}
	served.WritesNano = []int64{int64(time.Since(received))}
	s.record(served) // first, since the client may ask for the totals as soon as it has the reply
	answer(w, http.StatusOK, s.results(served))
}

func (s *Server) readAll(ctx context.Context, sequences []*sequence, received time.Time, served *Served) (err error) {
	var generations []generation
	for _, seq := range sequences {
		served.PromptTokens += seq.prompt
		generations = append(generations, s.engine.start(seq, received))
	}
	for _, g := range generations {
		_, left := g.await(ctx, 1)
		err = cmp.Or(err, left)
		served.CachedTokens += g.end()
	}
	return err
}

func (s *Server) results(served Served) map[string]any {
	key, results := "results", []map[string]any{}
	for i := range served.Items {
		result := map[string]any{"index": i, "relevance_score": 1 / float64(i+2)}
		if served.Route == embeddingsRoute {
			key, result = "data", map[string]any{"index": i, "object": "embedding", "embedding": []float64{0.5, -0.5, 0.5, -0.5}}
		}
		results = append(results, result)
	}
	return map[string]any{
		"model": s.config.Model, key: results,
		"usage": map[string]int{"prompt_tokens": served.PromptTokens, "total_tokens": served.PromptTokens},
	}
}
