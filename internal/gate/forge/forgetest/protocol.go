package forgetest

import (
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

const hourlyLimit = 5000

// A call is a request that was let in.
type call struct {
	*http.Request
	header http.Header // of the answer
	user   string
	pull   *pull
}

// A route returns a status and a body, or with an error status its message.
type route func(call) (int, any)

// asApp is the user of a request that carries the App's JWT.
const asApp = "<app>"

func (g *GitHub) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range g.routes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { g.Do(func() { g.serve(w, r, answer) }) })
	}
	mux.HandleFunc("/git/", g.serveGit)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		g.tb.Errorf("the stand-in for GitHub has no route %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var intercept func(http.ResponseWriter, *http.Request, http.Handler)
		g.Do(func() { intercept = g.Intercept })
		if intercept != nil {
			intercept(w, r, mux)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
}

func (g *GitHub) serve(w http.ResponseWriter, r *http.Request, answer route) {
	if !g.now.Before(g.reset) {
		g.Remaining, g.reset = hourlyLimit, g.now.Add(time.Hour)
	}
	c := call{Request: r, header: w.Header(), user: g.user(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))}
	number, _ := strconv.Atoi(r.PathValue("pull"))
	c.pull = g.find(number)
	status, body := http.StatusNotFound, any("Not Found")
	switch forApp := strings.HasPrefix(r.URL.Path, "/app") || strings.HasSuffix(r.URL.Path, "/installation"); {
	case c.user == "" || forApp != (c.user == asApp):
		status, body = http.StatusUnauthorized, "Bad credentials"
	case g.Remaining == 0:
		status, body = http.StatusForbidden, "API rate limit exceeded"
	case c.pull != nil || r.PathValue("pull") == "":
		status, body = answer(c)
	}
	if status >= 400 {
		body = object{"message": body}
	}
	data, _ := json.Marshal(body) // plain data
	etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(data))
	if r.Method == http.MethodGet && status == http.StatusOK {
		c.header.Set("ETag", etag)
		if r.Header.Get("If-None-Match") == etag {
			status = http.StatusNotModified
		}
	}
	if status != http.StatusNotModified {
		g.Remaining = max(g.Remaining-1, 0)
	}
	c.header.Set("X-Ratelimit-Remaining", strconv.Itoa(g.Remaining))
	c.header.Set("X-Ratelimit-Reset", strconv.FormatInt(g.reset.Unix(), 10))
	w.WriteHeader(status)
	_, _ = w.Write(data)
}

// user returns whose credential this is, or "".
func (g *GitHub) user(credential string) string {
	switch {
	case credential == Token:
		return BotLogin
	case credential == WorkflowToken:
		return "github-actions[bot]"
	case g.now.Before(g.appTokens[credential]):
		return AppSlug + "[bot]"
	case g.validJWT(strings.Split(credential, ".")):
		return asApp
	}
	return ""
}

func (g *GitHub) validJWT(parts []string) bool {
	if len(parts) != 3 || g.AppKey == nil {
		return false
	}
	var said struct {
		Alg, Iss string
		Iat, Exp int64
	}
	for _, part := range parts[:2] {
		data, _ := base64.RawURLEncoding.DecodeString(part)
		_ = json.Unmarshal(data, &said)
	}
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	digest, now := sha256.Sum256([]byte(parts[0]+"."+parts[1])), g.now.Unix()
	return rsa.VerifyPKCS1v15(g.AppKey, crypto.SHA256, digest[:], signature) == nil &&
		said.Alg == "RS256" && said.Iss == AppID && said.Iat <= now && now < said.Exp && said.Exp <= now+600
}

func (g *GitHub) serveGit(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	var user string
	g.Do(func() { user = g.user(password) })
	if user == "" || user == asApp {
		http.Error(w, "Bad credentials", http.StatusUnauthorized)
		return
	}
	program, _ := exec.LookPath("git")
	env := []string{"GIT_PROJECT_ROOT=" + g.Git.Dir + "/.git", "GIT_HTTP_EXPORT_ALL=1"}
	(&cgi.Handler{Path: program, Args: []string{"http-backend"}, Root: "/git", Env: env}).ServeHTTP(w, r)
}

// paged returns the page that the call asks for, and links the next.
func paged[T any](c call, all []T) []T {
	query := c.URL.Query()
	size, err := strconv.Atoi(query.Get("per_page"))
	size = min(size, 100)
	if err != nil {
		size = 30
	}
	page, _ := strconv.Atoi(query.Get("page"))
	start := min((max(page, 1)-1)*size, len(all))
	end := min(start+size, len(all))
	if end < len(all) {
		query.Set("page", strconv.Itoa(max(page, 1)+1))
		c.header.Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, c.Host, c.URL.Path, query.Encode()))
	}
	return append([]T{}, all[start:end]...)
}
