package forgetest

import "fmt"

// The shapes here leave out most of GitHub's keys, and add none.

type object = map[string]any

func login(name string) object { return object{"login": name} }

func (g *GitHub) page(p *pull) string {
	return fmt.Sprintf("%s/%s/pull/%d", g.URL, Repository, p.number)
}

func (g *GitHub) pullJSON(p *pull) object {
	labels, repo := []object{}, 1
	for _, name := range p.labels {
		labels = append(labels, object{"name": name})
	}
	if p.fork {
		repo = 2
	}
	j := object{
		"number": p.number, "html_url": g.page(p), "user": login(p.author), "title": "Change " + p.branch, "body": nil,
		"state": "open", "draft": p.draft, "labels": labels, "created_at": p.createdAt, "updated_at": p.updatedAt, "merged_at": nil,
		"merge_commit_sha": p.base, // stands for the trial merge
		"head":             object{"sha": p.head, "ref": p.branch, "repo": object{"id": repo}},
		"base":             object{"sha": p.base, "ref": "main", "repo": object{"id": 1}},
	}
	if p.body != "" {
		j["body"] = p.body
	}
	if p.closed {
		j["state"] = "closed"
	}
	if p.merge != "" {
		j["merge_commit_sha"], j["merged_at"] = p.merge, p.mergedAt
	}
	return j
}

func (g *GitHub) noteJSON(n *Note) object {
	j := object{"id": n.ID, "html_url": fmt.Sprintf("%s#%s-%d", g.page(n.pull), n.Kind, n.ID), "user": login(n.Author), "body": n.Body}
	switch n.Kind {
	case "review":
		j["state"], j["commit_id"], j["submitted_at"] = n.state, n.commit, n.createdAt
		return j
	case "inline":
		j["commit_id"], j["original_commit_id"] = n.pull.head, n.commit
	}
	j["created_at"], j["updated_at"] = n.createdAt, n.updatedAt
	return j
}

// noteEvent names no commit for a comment, as GitHub's does not.
func (g *GitHub) noteEvent(n *Note) object {
	switch n.Kind {
	case "review":
		return object{"review": g.noteJSON(n), "pull_request": g.pullJSON(n.pull)}
	case "inline":
		return object{"comment": g.noteJSON(n), "pull_request": g.pullJSON(n.pull)}
	}
	return object{"comment": g.noteJSON(n), "issue": object{"number": n.pull.number, "pull_request": object{"html_url": g.page(n.pull)}}}
}
