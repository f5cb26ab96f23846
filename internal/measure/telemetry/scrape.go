package telemetry

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

const (
	scrapeTimeout = 10 * time.Second
	maxPageSize   = 32 << 20
)

// A page holds the series that formulas use, by name and then by labels. It is
// nil for a route that is not served.
type page map[string]map[string]series

func (p page) add(name string, s series) {
	if p[name] == nil {
		p[name] = map[string]series{}
	}
	p[name][s.key()] = s
}

type series struct {
	labels map[string]string
	value  float64
}

// key identifies s among the series of its name, were some labels not there.
func (s series) key(without ...string) string {
	labels := maps.Clone(s.labels)
	for _, name := range without {
		delete(labels, name)
	}
	return fmt.Sprintf("%q", labels)
}

// stayOnServer follows /metrics to /metrics/, but takes a route's headers to no other server.
func stayOnServer(next *http.Request, earlier []*http.Request) error {
	if first := earlier[0].URL; len(earlier) > 1 || next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		return http.ErrUseLastResponse
	}
	return nil
}

func isUsed(name string) bool { return usedNames()[name] }

func scrape(ctx context.Context, route Route, wanted func(name string) bool) (page, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, route.URL, nil)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which may hold a password
	}
	maps.Copy(request.Header, route.Header)
	request.Host = request.Header.Get("Host")
	request.Header.Set("Accept", "text/plain")
	request.Close = true // an idle connection would be closed by the time the point ends
	response, err := (&http.Client{Transport: route.Transport, Timeout: scrapeTimeout, CheckRedirect: stayOnServer}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound, http.StatusNotImplemented: // the second is llama.cpp without --metrics
		return nil, nil
	default:
		return nil, fmt.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxPageSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxPageSize {
		return nil, fmt.Errorf("%s sent more than %d MiB", request.URL.Redacted(), maxPageSize>>20)
	}
	return parsePage(string(text), wanted)
}

var usedNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for _, f := range slices.Concat(formulas(), sampledFormulas()) {
		for _, term := range slices.Concat(f.Sum, f.Over, f.Gauges) {
			name, _, _ := strings.Cut(term, " ")
			names[name] = true
		}
	}
	return names
})

var exemplar = regexp.MustCompile(`\s+#\s+\{[^{}]*\}[^"]*$`)

// parsePage hands the parser only the samples that are wanted, since it stops
// at a CR, an exemplar or a repeated comment anywhere.
func parsePage(text string, wanted func(name string) bool) (page, error) {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if end := strings.IndexAny(line, "{ \t"); end > 0 && wanted(line[:end]) {
			kept.WriteString(exemplar.ReplaceAllString(line, "") + "\n")
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(kept.String()))
	if err != nil {
		return nil, err
	}
	p := page{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			s := series{map[string]string{}, m.GetUntyped().GetValue()}
			for _, label := range m.GetLabel() {
				s.labels[label.GetName()] = label.GetValue()
			}
			p.add(name, s)
		}
	}
	return p, nil
}
