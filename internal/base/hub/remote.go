package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
)

var (
	commitForm = regexp.MustCompile(`^[0-9a-f]{40}$`)
	etagForm   = regexp.MustCompile(`^[\w-]{1,128}$`)
	sha256Form = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// A remoteFile is what the Hub says of a file before it is downloaded.
type remoteFile struct {
	commit, etag string
	size         int64 // 0 or less if unknown
}

// describe asks about a file. With [ErrNoFile] it may still give the commit.
func (r *Repo) describe(ctx context.Context, name string) (file remoteFile, err error) {
	if r.commit == "" && r.knows(r.lastCommit(), name) {
		return r.describeOnce(ctx, name) // the cache can answer, so nobody should wait
	}
	err = r.retry(ctx, func() (bool, error) {
		file, err = r.describeOnce(ctx, name)
		return false, err
	})
	return file, err
}

func (r *Repo) describeOnce(ctx context.Context, name string) (remoteFile, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.answerWait, fmt.Errorf("no answer in %v", r.answerWait))
	defer cancel()
	resp, err := r.request(ctx, http.MethodHead, r.address(cmp.Or(r.commit, "main"), name), "", "")
	if err != nil {
		return remoteFile{}, err
	}
	defer resp.Body.Close()

	var file remoteFile
	if commit := resp.Header.Get("X-Repo-Commit"); commitForm.MatchString(commit) {
		file.commit = cmp.Or(r.commit, commit)
	}
	if resp.StatusCode >= http.StatusBadRequest {
		return file, r.refusal(resp)
	}
	etag := cmp.Or(resp.Header.Get("X-Linked-Etag"), resp.Header.Get("ETag"))
	file.etag = strings.Trim(strings.TrimPrefix(etag, "W/"), `"`)
	if file.commit == "" || !etagForm.MatchString(file.etag) {
		return remoteFile{}, diag.WithFix(fmt.Errorf("%s gave no usable commit and ETag, as a Hub would", r.endpoint.Host),
			"check HF_ENDPOINT and any proxy")
	}
	if file.size, err = strconv.ParseInt(resp.Header.Get("X-Linked-Size"), 10, 64); err != nil && resp.StatusCode == http.StatusOK {
		file.size = resp.ContentLength
	}
	return file, nil
}

// address returns the path of a file on the Hub.
func (r *Repo) address(revision, name string) string {
	return r.page() + "/resolve/" + revision + "/" + name
}

// request sends one request. span, unless empty, is its Range.
func (r *Repo) request(ctx context.Context, method, path, query, span string) (*http.Response, error) {
	address := *r.endpoint
	address.Path, address.RawQuery = strings.TrimRight(address.Path, "/")+path, query
	req, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "infersweep")
	req.Header.Set("Accept-Encoding", "identity") // so that sizes and ETags are the file's own
	if span != "" {
		req.Header.Set("Range", span)
	}
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	resp, err := (&http.Client{CheckRedirect: r.redirect}).Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, r.unreached(failure.Err) // the URL is left out: after a redirect it is signed
	}
	r.reached.Store(true)
	return resp, err
}

// unreached explains a request that got no answer. A Hub that has never taken a
// connection is not tried again, so that a machine with no network does not wait.
func (r *Repo) unreached(cause error) error {
	err := diag.WithFix(fmt.Errorf("cannot reach %s: %s", r.endpoint.Host, secret.Hide(cause.Error())),
		"check the network and HTTPS_PROXY, set HF_ENDPOINT to a mirror, or use a local copy")
	if r.reached.Load() || errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) || errors.Is(cause, syscall.ECONNRESET) {
		return transientError{error: err}
	}
	return err
}

func (r *Repo) page() string {
	if r.kind == Dataset {
		return "/datasets/" + r.id
	}
	return "/" + r.id
}

// redirect is stricter than net/http, which trusts subdomains and other ports.
func (r *Repo) redirect(next *http.Request, via []*http.Request) error {
	const most = 10
	if len(via) >= most {
		return errors.New("too many redirects")
	}
	if said := next.Response.Header; next.Method == http.MethodHead && said.Get("X-Repo-Commit") != "" && said.Get("X-Linked-Etag") != "" {
		return http.ErrUseLastResponse // the store that it points to knows neither
	}
	if next.URL.Scheme != r.endpoint.Scheme || next.URL.Host != r.endpoint.Host {
		next.Header.Del("Authorization")
	}
	return nil
}

// refusal explains an answer of 400 or above.
func (r *Repo) refusal(resp *http.Response) error {
	login := "set HF_TOKEN to a token that can read it"
	if r.token != "" {
		login = "check that the token in HF_TOKEN, or the saved login, can read it"
	}
	switch code := resp.Header.Get("X-Error-Code"); {
	case code == "EntryNotFound", code == "" && resp.StatusCode == http.StatusNotFound:
		return ErrNoFile
	case code == "GatedRepo":
		return diag.WithFix(fmt.Errorf("the %s is gated", r.kind),
			"accept its terms at %s://%s%s, and %s", r.endpoint.Scheme, r.endpoint.Host, r.page(), login)
	case code == "RepoNotFound":
		return diag.WithFix(fmt.Errorf("there is no such %s, or it is private", r.kind), "check the name; if it is private, %s", login)
	case resp.StatusCode == http.StatusUnauthorized, resp.StatusCode == http.StatusForbidden:
		return diag.WithFix(r.answered(resp), "check the name, and %s", login)
	}
	return markPassing(diag.WithFix(r.answered(resp), "try again later, or use a local copy"), resp)
}

// answered gives the status and the server's own words.
func (r *Repo) answered(resp *http.Response) error {
	err := fmt.Errorf("%s answered %d %s", r.endpoint.Host, resp.StatusCode, http.StatusText(resp.StatusCode))
	if words := resp.Header.Get("X-Error-Message"); words != "" {
		return fmt.Errorf("%w: %.300q", err, secret.Hide(words))
	}
	return err
}
