package forgetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const ok = http.StatusOK

func notFound() (int, any) { return http.StatusNotFound, "Not Found" }

func invalid() (int, any) { return http.StatusUnprocessableEntity, "Validation Failed" }

func (g *GitHub) routes() map[string]route {
	const repo = " /repos/" + Repository
	return map[string]route{
		"GET /app":                                func(call) (int, any) { return ok, object{"slug": AppSlug} },
		"GET" + repo + "/installation":            func(call) (int, any) { return ok, object{"id": 7} },
		"POST /app/installations/7/access_tokens": g.mintToken,
		"GET /user":                               self,
		"GET" + repo: func(call) (int, any) {
			return ok, object{"clone_url": g.CloneURL, "html_url": g.URL + "/" + Repository, "default_branch": "main"}
		},
		"GET" + repo + "/pulls":                            g.listPulls,
		"GET" + repo + "/pulls/{pull}":                     func(c call) (int, any) { return ok, g.pullJSON(c.pull) },
		"GET" + repo + "/pulls/{pull}/reviews":             g.listNotes("review"),
		"GET" + repo + "/pulls/{pull}/comments":            g.listNotes("inline"),
		"GET" + repo + "/issues":                           g.listIssues,
		"POST" + repo + "/issues":                          g.openIssue,
		"GET" + repo + "/issues/{pull}/comments":           g.listNotes("comment"),
		"GET" + repo + "/issues/{pull}/events":             func(c call) (int, any) { return ok, paged(c, c.pull.events) },
		"POST" + repo + "/issues/{pull}/comments":          g.putComment,
		"PATCH" + repo + "/issues/comments/{id}":           g.putComment,
		"DELETE" + repo + "/issues/comments/{id}":          g.putComment,
		"GET" + repo + "/commits/{sha}/status":             g.combinedStatus,
		"POST" + repo + "/statuses/{sha}":                  g.addStatus,
		"GET" + repo + "/collaborators/{login}/permission": g.permission,
		"GET /orgs/{org}/teams/{slug}":                     g.team,
		"GET /orgs/{org}/teams/{slug}/memberships/{login}": g.team,
		"GET /repos/{owner}/{name}/pulls/{number}":         g.elsewhere,
		"GET /repos/{owner}/{name}/pulls/{number}/files":   g.elsewhere,
	}
}

func self(c call) (int, any) {
	if strings.HasSuffix(c.user, "[bot]") {
		return http.StatusForbidden, "Resource not accessible by integration"
	}
	return ok, login(c.user)
}

func (g *GitHub) mintToken(call) (int, any) {
	token := fmt.Sprintf("ghs_%s_%d", AppID, g.nextID())
	g.appTokens[token] = g.now.Add(time.Hour)
	return http.StatusCreated, object{"token": token, "expires_at": g.appTokens[token]}
}

func (g *GitHub) listPulls(c call) (int, any) {
	pulls := slices.Clone(g.pulls)
	slices.Reverse(pulls)
	if c.FormValue("sort") == "updated" {
		slices.SortStableFunc(pulls, func(a, b *pull) int { return a.updatedAt.Compare(b.updatedAt) })
		if c.FormValue("direction") == "desc" {
			slices.Reverse(pulls)
		}
	}
	var all []object
	for _, p := range pulls {
		if p.closed == (c.FormValue("state") == "closed") {
			all = append(all, g.pullJSON(p))
		}
	}
	return ok, paged(c, all)
}

func (g *GitHub) listNotes(kind string) route {
	return func(c call) (int, any) {
		var all []object
		for _, n := range g.notes {
			if n.pull == c.pull && n.Kind == kind {
				all = append(all, g.noteJSON(n))
			}
		}
		return ok, paged(c, all)
	}
}

func (g *GitHub) putComment(c call) (int, any) {
	var in struct{ Body string }
	_ = json.NewDecoder(c.Body).Decode(&in)
	id, _ := strconv.ParseInt(c.PathValue("id"), 10, 64)
	switch n := g.note(id); {
	case c.Method != http.MethodPost && n == nil:
		return notFound()
	case c.Method == http.MethodDelete:
		g.remove(c.user, n)
		return http.StatusNoContent, nil
	case in.Body == "" || utf8.RuneCountInString(in.Body) > 65536:
		return invalid()
	case c.Method == http.MethodPost:
		return http.StatusCreated, g.noteJSON(g.write(c.user, c.pull, "comment", in.Body))
	default:
		g.edit(c.user, n, in.Body)
		return ok, g.noteJSON(n)
	}
}

func (g *GitHub) combinedStatus(c call) (int, any) {
	var latest []Status
	for _, s := range slices.Backward(g.statuses[c.PathValue("sha")]) {
		if !slices.ContainsFunc(latest, func(newer Status) bool { return newer.Context == s.Context }) {
			latest = append(latest, s)
		}
	}
	return ok, object{"statuses": paged(c, latest)}
}

func (g *GitHub) addStatus(c call) (int, any) {
	var s Status
	_ = json.NewDecoder(c.Body).Decode(&s)
	sha := c.PathValue("sha")
	if !slices.Contains([]string{"error", "failure", "pending", "success"}, s.State) || utf8.RuneCountInString(s.Description) > 140 || len(g.statuses[sha]) >= 1000 {
		return invalid()
	}
	g.statuses[sha] = append(g.statuses[sha], s)
	return http.StatusCreated, s
}

func (g *GitHub) permission(c call) (int, any) {
	role := cmp.Or(g.Roles[strings.ToLower(c.PathValue("login"))], "read")
	return ok, object{"role_name": role, "permission": cmp.Or(map[string]string{"maintain": "write", "triage": "read"}[role], role)}
}

func (g *GitHub) team(c call) (int, any) {
	switch members, visible := g.Teams[c.PathValue("org")+"/"+c.PathValue("slug")]; {
	case visible && c.PathValue("login") == "":
		return ok, object{"slug": c.PathValue("slug")}
	case slices.Contains(members, strings.ToLower(c.PathValue("login"))):
		return ok, object{"state": "active", "role": "member"}
	}
	return notFound()
}

func (g *GitHub) elsewhere(c call) (int, any) {
	switch patch, found := g.Elsewhere[c.PathValue("owner")+"/"+c.PathValue("name")+"#"+c.PathValue("number")]; {
	case !found:
		return notFound()
	case strings.HasSuffix(c.URL.Path, "/files"):
		return ok, []object{{"patch": patch}}
	}
	return ok, object{"state": "closed", "merged_at": "2026-01-01T00:00:00Z"}
}
