package endpoint

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// AwaitReady returns once the server gives an answer to a request for its models,
// other than that it is not ready. The wait ends with an error at the limit.
func (s Server) AwaitReady(ctx context.Context, limit time.Duration) error {
	const interval = time.Second
	address, err := s.URL(modelsRoute)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		_, err := s.call(ctx, http.MethodGet, address, nil)
		status, answered := errors.AsType[*StatusError](err)
		if err == nil || answered && status.Status < http.StatusInternalServerError {
			return nil
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return fmt.Errorf("wait up to %v for the server: %w", limit, err)
		}
	}
}
