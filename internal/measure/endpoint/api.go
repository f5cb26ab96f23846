package endpoint

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// The usual routes.
const (
	CompletionsRoute = "/v1/completions"
	ChatRoute        = "/v1/chat/completions"
	modelsRoute      = "/v1/models"
)

var routes = [...]string{
	stream.Completions: CompletionsRoute,
	stream.Chat:        ChatRoute,
	stream.Responses:   "/v1/responses",
	stream.Messages:    "/v1/messages",
	stream.Embeddings:  "/v1/embeddings",
	stream.Rerank:      "/v1/rerank",
}

// Route returns an API's usual route.
func Route(api stream.API) string { return routes[api] }

// APIOf returns the API that a path, which may have a query, ends in the route of.
func APIOf(path string) (api stream.API, found bool) {
	_, route := cutRoute(cleanPath(path))
	for i, usual := range routes {
		if usual == route {
			return stream.API(i), true
		}
	}
	return 0, false
}

// NamedAPI returns the API of a base URL that is a full route.
func (s Server) NamedAPI() (api stream.API, found bool) {
	a, _ := s.address() // one that is no address names no route
	return APIOf(a.route)
}

func cleanPath(path string) string {
	path, _, _ = strings.Cut(path, "?")
	return "/" + strings.Trim(path, "/")
}

// cutRoute splits a path into what comes before its route, and the usual form of
// that route. A path that ends in none is returned whole.
func cutRoute(path string) (before, route string) {
	before = path
	for _, usual := range routes {
		rest, ok := strings.CutSuffix(path, strings.TrimPrefix(usual, "/v1"))
		if ok && len(usual) > len(route) { // the chat route ends as that of completions does
			before, route = rest, usual
		}
	}
	return before, route
}

// beside returns the path under which a route has the list of models. Engines
// serve rerank under /, /v1 and /v2, and all else under /v1 alone.
func beside(before, route string) string {
	if route != routes[stream.Rerank] {
		return before
	}
	return strings.TrimSuffix(strings.TrimSuffix(before, "/v2"), "/v1") + "/v1"
}

// foreignRoute matches the other routes that engines and hosted APIs serve.
var foreignRoute = regexp.MustCompile(`(/(audio|images)/\w+|/api/(chat|generate|embed|embeddings)|/v\d/(chat|embed|models|files|videos|batches)|` +
	`/(generate|generate_stream|completion|infill|score|pooling|classify|moderations|realtime|tokenize|count_tokens)|:\w*[gG]enerateContent)$`)

// CheckRoute refuses a path that is known to be the route of another API than ours.
func CheckRoute(path string) error {
	if foreignRoute.MatchString(cleanPath(path)) {
		return UnknownRoute(path)
	}
	return nil
}

// UnknownRoute is the error for a path that is none of the routes.
func UnknownRoute(path string) error {
	return diag.WithFix(fmt.Errorf("infersweep does not speak the route %s", diag.Printable(cleanPath(path))),
		"use one of %s", strings.Join(routes[:], ", "))
}

// CheckAPI refuses to send one API's requests to a base URL that is the full
// route of another. Completions and chats are found beside each other.
func (s Server) CheckAPI(api stream.API) error {
	named, found := s.NamedAPI()
	if !found || named == api || max(named, api) <= stream.Chat {
		return nil
	}
	return diag.WithFix(fmt.Errorf("the base URL is the route of %s, and the requests are for that of %s", named, api),
		"give the server's address without a route")
}

// For returns the server with the headers that an API needs. Anthropic reads its
// key from X-Api-Key, and the engines read a bearer token on every route, so
// the messages API gets both.
func (s Server) For(api stream.API) Server {
	const version = "2023-06-01"
	if api != stream.Messages {
		return s
	}
	h := http.Header{}
	for name, values := range s.Header {
		h[http.CanonicalHeaderKey(name)] = values
	}
	h.Set("Anthropic-Version", cmp.Or(h.Get("Anthropic-Version"), version))
	key, isBearer := strings.CutPrefix(h.Get("Authorization"), "Bearer ")
	if isBearer && h[keyHeader] == nil {
		h.Set(keyHeader, key)
	}
	s.Header = h
	return s
}
