package server

import (
	"net/http"
	"strings"
	"testing"
)

func TestNoValueOfARepeatedParameterIsDropped(t *testing.T) {
	site := serve(t)
	for _, route := range []string{"benchmarks?model=a&model=b", "runs?hardware=h200&hardware=b200"} {
		if fault := get[apiError](t, site, route, http.StatusBadRequest); !strings.Contains(fault.Text, "more than once") {
			t.Errorf("%s: got %q", route, fault.Text)
		}
	}
	get[any](t, site, "runs?limit=1&limit=1", http.StatusOK)
}
