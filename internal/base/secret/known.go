package secret

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
)

// known holds the values that this process knows to be secret. It only grows.
var known atomic.Pointer[Set]

// Known returns the values that this process knows to be secret.
func Known() *Set { return cmp.Or(known.Load(), &Set{}) }

// Add makes values known to this process as secret, so that they are hidden in
// all that it writes from now on. Placeholders are ignored. Like its relatives,
// it may be called from many goroutines.
func Add(values ...string) {
	for {
		old := known.Load()
		if known.CompareAndSwap(old, cmp.Or(old, &Set{}).With(values...)) {
			return
		}
	}
}

// AddVariables adds the values of the named environment variables.
func AddVariables(names ...string) { Add(InVariables(names...)...) }

// InVariables returns the secrets in the named environment variables. That is the
// whole value, unless it is a path, or an address of which only a part is secret.
func InVariables(names ...string) (values []string) {
	for _, name := range names {
		value := os.Getenv(name)
		parts := valuesIn(value)
		values = append(values, parts...)
		if isNamed(name, value) || len(parts) == 0 && !isPath(value) {
			values = append(values, value)
		}
	}
	return values
}

// AddText adds the credentials that [Find] finds in text.
func AddText(text string) { Add(valuesIn(text)...) }

func valuesIn(text string) (values []string) {
	for _, f := range Find(text) {
		if !f.maybeProse {
			values = append(values, f.Value)
		}
	}
	return values
}

// AddURL adds the password of a URL and the credentials in its query.
func AddURL(address string) {
	AddText(address)
	u, err := url.Parse(address)
	if err != nil {
		return
	}
	if password, _ := u.User.Password(); !IsPlaceholder(password) {
		Add(password, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	for name, values := range u.Query() {
		if IsQueryName(name) {
			Add(values...)
		}
	}
}

// AddHeader adds the values of the headers that hold credentials. Of "Bearer
// KEY" it adds the key, and of a cookie each value.
func AddHeader(header map[string][]string) {
	for name, values := range header {
		for _, value := range values {
			AddText(value)
			if !isNamed(name, value) {
				continue
			}
			Add(value)
			if strings.EqualFold(name, "Cookie") {
				for cookie := range strings.SplitSeq(value, ";") {
					_, content, _ := strings.Cut(cookie, "=")
					Add(content)
				}
			}
		}
	}
}

// AddJSON adds the credentials that a JSON document states, at any depth.
func AddJSON(data []byte) { Add(FindInJSON(data)...) }

// AddEnvironment adds every credential in this process's environment, such as
// HF_TOKEN, OPENAI_API_KEY and the password of a proxy.
func AddEnvironment() {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if mayBeName(name) && isNamed(name, value) {
			Add(value)
		}
		if strings.Contains(value, "://") {
			AddURL(value)
		}
	}
}
