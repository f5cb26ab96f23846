package server

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
)

// withETags tags each good answer with a hash of its body, so that servers of
// one store agree, and answers 304 to a client that has it. Tags are weak, since
// the body may yet be compressed.
func withETags(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			next.ServeHTTP(w, r)
			return
		}
		held := &heldResponse{header: w.Header(), status: http.StatusOK}
		next.ServeHTTP(held, r)
		if held.status == http.StatusOK && held.Len() > 0 {
			sum := sha256.Sum256(held.Bytes())
			tag := fmt.Sprintf(`"%x"`, sum[:16])
			w.Header().Set("ETag", "W/"+tag)
			if has := strings.Join(r.Header.Values("If-None-Match"), ","); has == "*" || strings.Contains(has, tag) {
				w.WriteHeader(http.StatusNotModified)
				return
			}
		}
		w.WriteHeader(held.status)
		_, _ = held.WriteTo(w) // fails only when the client has gone
	})
}

type heldResponse struct {
	bytes.Buffer
	header http.Header
	status int
}

func (h *heldResponse) Header() http.Header    { return h.header }
func (h *heldResponse) WriteHeader(status int) { h.status = status }
