package stream

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/infersweep/infersweep/internal/base/secret"
)

const (
	cancelledMessage = "the request was cancelled"
	headTooLarge     = "the response's head is larger than 64 KiB"
	notHTTP          = "the response is not HTTP: "
)

// ServerMessage finds the words in an error body or event. Engines differ in
// where they put them; failing those places, all of doc is the message.
func ServerMessage(doc []byte) string {
	var fields struct {
		Error, Message, Detail any
		Choices                []struct{ Error any }
		Response               struct{ Error any }
	}
	if json.Unmarshal(doc, &fields) == nil {
		if fields.Error == nil && len(fields.Choices) > 0 {
			fields.Error = fields.Choices[0].Error
		}
		if fields.Error == nil {
			fields.Error = fields.Response.Error
		}
		if nested, ok := fields.Error.(map[string]any); ok {
			fields.Error = nested["message"]
		}
		for _, field := range []any{fields.Message, fields.Error, fields.Detail} {
			if s, ok := field.(string); ok && s != "" {
				return s
			}
		}
	}
	return strings.TrimSpace(string(doc))
}

// explain makes a failed reply's message fit to keep, and adds advice.
func (e *endpoint) explain(r *Reply) {
	const longest = 2000
	if r.Outcome == OK {
		return
	}
	// Cutting comes second, or it could leave half a secret.
	r.Message = secret.Hide(r.Message)
	if len(r.Message) > longest {
		r.Message = r.Message[:longest] + "…"
	}
	r.Message = strings.ToValidUTF8(r.Message, "\uFFFD")
	switch {
	case r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden:
		r.fix = "put a valid API key in OPENAI_API_KEY"
		if e.API == Messages {
			r.fix = "put a valid API key in ANTHROPIC_API_KEY or, for an engine that a run starts, in OPENAI_API_KEY"
		}
	case r.Status == http.StatusNotFound && e.API > Chat:
		r.fix = "check the model's name, and that the server has " + e.url.EscapedPath() + " for it"
	case r.Status == http.StatusNotFound:
		r.fix = "check the model's name and the endpoint's path, " + e.url.EscapedPath() + "; a base URL that ends in /completions is used as given"
	case r.Status/100 == 3:
		r.fix = "use the address that it redirects to; following it would add a round trip to every request"
	}
}

// unconnected is the reply to a request for which no connection could be had.
func (e *endpoint) unconnected(err error) Reply {
	now := time.Now()
	r := Reply{Outcome: ConnectError, Start: now, End: now, fix: ConnectFix(err)}
	if errors.Is(err, errClosed) || errors.Is(err, context.Canceled) {
		r.Outcome = Cancelled
	}
	target := e.address()
	if e.proxy != nil {
		target += " through the proxy " + e.proxy.Host
		r.fix = cmp.Or(r.fix, "check the proxy, or name the host in NO_PROXY")
	}
	r.Message = fmt.Sprintf("connect to %s: %v", target, bare(err))
	e.explain(&r)
	return r
}

// ConnectFix returns advice for an error in reaching a server, or "".
func ConnectFix(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, unknownHost := errors.AsType[*net.DNSError](err)
	switch {
	case untrusted:
		return "use the host name on the certificate, and trust its authority: on Linux, name its PEM file in SSL_CERT_FILE"
	case notTLS:
		return "the server does not speak TLS: use http://"
	case unknownHost:
		return "check the host's name"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "check that the server is running, and its port"
	case errors.Is(err, syscall.EMFILE):
		return "each stream needs an open file: raise the limit (ulimit -n)"
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return "each stream needs a local port: widen net.ipv4.ip_local_port_range"
	}
	return ""
}

// bare strips the addresses and call names that package net puts before a cause.
func bare(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

// printable escapes what a terminal would act on.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
