package forge

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// A Permission is what a user may do in the repository. Each includes those before it.
type Permission int

// The permissions.
const (
	Read Permission = iota
	Write
	Admin
)

// Permission looks up a user's. One who does not exist may read at most.
func (c *Client) Permission(ctx context.Context, login string) (Permission, error) {
	if login == "" {
		return Read, nil
	}
	var said struct{ Permission string }
	switch err := c.call(ctx, http.MethodGet, c.repo("/collaborators/%s/permission", url.PathEscape(login)), nil, &said); {
	case Missing(err):
	case Denied(err):
		return Read, diag.WithFix(err, "let the bot read permissions: on Gitea its user must administer the repository")
	case err != nil:
		return Read, err
	}
	return map[string]Permission{"write": Write, "admin": Admin, "owner": Admin}[said.Permission], nil
}

// InTeam reports whether a user is a member of the team ORG/NAME. For a team
// that the client cannot see, the error is one that [Denied] knows.
func (c *Client) InTeam(ctx context.Context, team, login string) (bool, error) {
	org, name, _ := strings.Cut(team, "/")
	teams := "/orgs/" + url.PathEscape(org) + "/teams/"
	if c.Kind == Gitea {
		return c.inGiteaTeam(ctx, teams, name, login)
	}
	path := teams + url.PathEscape(strings.ToLower(name))
	var membership struct{ State string }
	err := c.call(ctx, http.MethodGet, path+"/memberships/"+url.PathEscape(login), nil, &membership)
	if Missing(err) { // which is also the answer for a hidden team
		err = c.call(ctx, http.MethodGet, path, nil, nil)
	}
	return membership.State == "active", err
}

func (c *Client) inGiteaTeam(ctx context.Context, teams, name, login string) (bool, error) {
	var found struct {
		Data []struct {
			ID   int64
			Name string
		}
	}
	if err := c.call(ctx, http.MethodGet, teams+"search?limit=50&q="+url.QueryEscape(name), nil, &found); err != nil {
		return false, err
	}
	for _, team := range found.Data {
		if strings.EqualFold(team.Name, name) {
			err := c.call(ctx, http.MethodGet, fmt.Sprintf("/teams/%d/members/%s", team.ID, url.PathEscape(login)), nil, nil)
			if Missing(err) {
				return false, nil
			}
			return err == nil, err
		}
	}
	return false, &RefusedError{"GET " + teams + "search", http.StatusNotFound, "no such team is visible"}
}
