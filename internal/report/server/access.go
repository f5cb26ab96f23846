package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Access says whom a [Handler] answers. The zero value is for a server on
// loopback. It answers only to the names of loopback, since any web page can
// point a name of its own at 127.0.0.1 and then read what answers there.
type Access struct {
	// Hosts are further names to answer to, as [HostName] gives them.
	Hosts []string
	// AnyHost is for a server that other machines can reach anyway.
	AnyHost bool
	// PublicLogs serves logs to everyone, and not only to this machine.
	PublicLogs bool
	// A request with Token is answered under any name, and may read logs.
	Token string
}

var (
	errForeignHost  = apiError{http.StatusForbidden, "This server does not answer to that host name. To reach it through a proxy, start it with --allow-host NAME"}
	errLogsWithheld = apiError{http.StatusForbidden, "Logs are served only to the server's own machine, or with its token. To open them to all, start it with --public-logs"}
)

type accessKey struct{}

// WithAccess makes a [Handler] follow access.
func WithAccess(h http.Handler, access Access) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), accessKey{}, access)))
	})
}

func accessOf(r *http.Request) Access {
	access, _ := r.Context().Value(accessKey{}).(Access)
	return access
}

var hostPattern = regexp.MustCompile(`^[\w.:-]+$`)

// HostName returns the host of a name, of HOST:PORT or of a URL, in lower case.
func HostName(address string) (string, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || !hostPattern.MatchString(u.Hostname()) {
		return "", errors.New("that is not a host name, such as bench.example.com")
	}
	return strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), nil
}

func (a Access) admits(r *http.Request) bool {
	host, _ := HostName(r.Host)
	return a.AnyHost || namesLoopback(host) || slices.Contains(a.Hosts, host) || hasToken(r, a.Token)
}

func namesLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}

func hasToken(r *http.Request, token string) bool {
	given, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	have, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return token != "" && subtle.ConstantTimeCompare(have[:], want[:]) == 1
}

// proxyHeader matches the headers that proxies and tunnels add.
var proxyHeader = regexp.MustCompile(`^(Forwarded|Via|X-Forwarded-.*|X-Real-Ip|X-Original-.*|.*Client-Ip|Cf-Connecting-Ip|X-Envoy-.*|Tailscale-.*)$`)

// isFromThisMachine is false for a proxy on this machine too. One that adds no
// header shows itself by the name that it passes on or, as nginx does unless
// told otherwise, by speaking HTTP/1.0.
func isFromThisMachine(r *http.Request) bool {
	for name := range r.Header {
		if proxyHeader.MatchString(name) {
			return false
		}
	}
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	host, _ := HostName(r.Host)
	return err == nil && peer.Addr().IsLoopback() && namesLoopback(host) && r.ProtoAtLeast(1, 1)
}

func mayReadLogs(r *http.Request) bool {
	access := accessOf(r)
	return access.PublicLogs || isFromThisMachine(r) || hasToken(r, access.Token)
}
