package forgetest

import (
	"encoding/json"
	"net/http"
	"slices"
)

// An Issue is one that is no pull request.
type Issue struct{ Author, Title, Body string }

// Issues returns those that were opened.
func (g *GitHub) Issues() (issues []Issue) {
	g.Do(func() { issues = slices.Clone(g.issues) })
	return issues
}

func (g *GitHub) issueJSON(i Issue) object {
	return object{"html_url": g.URL + "/" + Repository + "/issues", "user": login(i.Author), "title": i.Title, "body": i.Body}
}

func (g *GitHub) listIssues(c call) (int, any) {
	var all []object
	for _, i := range g.issues {
		all = append(all, g.issueJSON(i))
	}
	return ok, paged(c, all)
}

func (g *GitHub) openIssue(c call) (int, any) {
	i := Issue{Author: c.user}
	if json.NewDecoder(c.Body).Decode(&i) != nil || i.Title == "" {
		return invalid()
	}
	g.issues = append(g.issues, i)
	return http.StatusCreated, g.issueJSON(i)
}
