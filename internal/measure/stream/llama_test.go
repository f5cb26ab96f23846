package stream

import (
	"fmt"
	"sync"
	"testing"

	"github.com/infersweep/infersweep/internal/testbed"
)

// Each stream sends its next request as soon as the last has ended, which races
// with a server that closes connections after a reply.
func TestBackToBackRequestsToLlamaServer(t *testing.T) {
	testbed.Slow(t)
	const streams, requests, tokens = 4, 40, 4
	base := testbed.Llama(t, "-np", fmt.Sprint(streams))
	onEveryPath(t, func(t *testing.T, newClient maker) {
		c := newClient(t, Config{URL: base + "/v1/completions"})
		body := fmt.Appendf(nil, `{"prompt":"a","max_tokens":%d,"ignore_eos":true,"stream":true}`, tokens)
		var wg sync.WaitGroup
		for range streams {
			wg.Go(func() {
				for i := range requests {
					if r := c.Do(t.Context(), body); r.Err() != nil || r.Chunks != tokens || r.Usage.Completion.N != tokens {
						t.Errorf("request %d: %d chunks, usage %+v, %v", i, r.Chunks, r.Usage, r.Err())
						return
					}
				}
			})
		}
		wg.Wait()
	})
}
