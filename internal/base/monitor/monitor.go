// Package monitor writes what a server says of itself to Prometheus: its
// requests, its use of memory and files, and any series of its own.
package monitor

import (
	"fmt"
	"net/http"
)

// An Exposition is text in Prometheus's format. As a handler, it answers with itself.
type Exposition []byte

// Family starts the samples of a metric, whose kind is gauge, counter or summary.
func (e *Exposition) Family(name, kind, help string) {
	*e = fmt.Appendf(*e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

// Sample adds a number to the family last started. A series is a name and its labels.
func (e *Exposition) Sample(series string, value any) {
	*e = fmt.Appendf(*e, "%s %v\n", series, value)
}

// Gauge adds a family of one sample.
func (e *Exposition) Gauge(name, help string, value any) {
	e.Family(name, "gauge", help)
	e.Sample(name, value)
}

func (e Exposition) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write(e) // fails only when the client has gone
}
