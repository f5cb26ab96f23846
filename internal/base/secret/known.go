package secret

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/infersweep/infersweep/internal/base/textfile"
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
func AddVariables(names ...string) {
	for _, name := range names {
		value := os.Getenv(name)
		AddText(value)
		// A path or an address is needed in results, and only its password is secret.
		if found := Find(value); IsName(name) && fitsName(name, value) || len(found) == 0 && !path.MatchString(value) {
			Add(value)
		}
	}
}

// AddText adds the credentials that [Find] finds in text.
func AddText(text string) {
	for _, f := range Find(text) {
		if !f.maybeProse {
			Add(f.Value)
		}
	}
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
		if IsName(name) || isQueryName(name) {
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
// HF_TOKEN, OPENAI_API_KEY and the password of a proxy, and the token that the
// Hugging Face tools keep in a file.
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
	const largestTokenFile = 4096
	file := hubTokenFile()
	if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Size() <= largestTokenFile {
		data, _ := os.ReadFile(file) // what this process cannot read, its engines cannot either
		Add(string(textfile.Decode(data)))
	}
}

// hubTokenFile follows constants.py of huggingface_hub.
func hubTokenFile() string {
	home, _ := os.UserHomeDir()
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	hub := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cache, "huggingface"))
	return cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(hub, "token"))
}
