package eval

import (
	"net/url"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// protocolOf returns the settings of a request that its reply depends on. Who
// asks is not among them, so credentials are left out.
func protocolOf(settings ordered.Object) ordered.Object {
	return withoutCredentials(lmeval.HideCredentials(settings))
}

func withoutCredentials(hidden ordered.Object) ordered.Object {
	kept := ordered.Object{}
	for _, m := range hidden {
		switch value := m.Value.(type) {
		case string:
			if value == secret.Mark || secret.IsName(m.Key) && secret.IsPlaceholder(value) {
				continue
			}
		case ordered.Object:
			rest := withoutCredentials(value)
			if len(rest) == 0 && len(value) > 0 {
				continue
			}
			m.Value = rest
		}
		kept = append(kept, m)
	}
	return kept
}

// addressOf returns where a server takes chats, with no credential.
func addressOf(server endpoint.Server) (string, error) {
	whole, err := server.URL(endpoint.ChatRoute)
	if err != nil {
		return "", err
	}
	u, err := url.Parse(whole)
	if err != nil {
		return "", err
	}
	query := u.Query()
	for name := range query {
		if secret.IsQueryName(name) {
			query.Del(name)
		}
	}
	u.User, u.RawQuery = nil, query.Encode()
	return secret.Hide(u.String()), nil
}
