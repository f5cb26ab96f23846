package forge

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// EnsureIssue opens an issue whose body begins with marker, unless the author has
// one already that was changed after since. It returns the issue's address.
func (c *Client) EnsureIssue(ctx context.Context, author string, since time.Time, title, marker, text string) (string, error) {
	type issue struct {
		URL  string `json:"html_url"`
		User user
		Body string
	}
	issues, err := list[issue](ctx, c, c.repo("/issues?state=all&since=%s", url.QueryEscape(since.UTC().Format(time.RFC3339))))
	if err != nil {
		return "", err
	}
	for _, i := range issues {
		if strings.EqualFold(i.User.Login, author) && strings.HasPrefix(i.Body, marker) {
			return i.URL, nil
		}
	}
	var opened issue
	err = c.call(ctx, http.MethodPost, c.repo("/issues"), map[string]string{"title": title, "body": marker + "\n" + text}, &opened)
	return opened.URL, err
}
