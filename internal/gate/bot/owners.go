package bot

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/hmarr/codeowners"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/review"
)

// ownersFiles are where GitHub looks, in its order.
var ownersFiles = []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"}

// owners is the CODEOWNERS file of the main branch's tip, and the paths that a change touches.
type owners struct {
	file  string
	rules codeowners.Ruleset
	paths []string
}

// readOwners returns nil if there is no such file.
func (l *reconciler) readOwners(ctx context.Context) (*owners, error) {
	repo, err := git.Open(ctx, string(l.mirror))
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	files, err := repo.Tree(l.main)
	if err != nil {
		return nil, err
	}
	for _, name := range ownersFiles {
		data, err := fs.ReadFile(files, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		o := &owners{file: name, rules: parseOwners(string(data))}
		o.paths, err = repo.Changed(ctx, l.base, l.commit)
		return o, err
	}
	return nil, nil
}

// parseOwners skips a bad line, as GitHub does. The library would refuse the file.
func parseOwners(text string) (rules codeowners.Ruleset) {
	for i, line := range strings.Split(textfile.Text(text), "\n") {
		if one, err := codeowners.ParseFile(strings.NewReader(strings.TrimSpace(line))); err == nil && len(one) == 1 {
			one[0].LineNumber = i + 1
			rules = append(rules, one[0])
		}
	}
	return rules
}

// of returns the last rule that matches a path, and who may sign for it. For the
// rule "*", that is anyone whom the file names.
func (o *owners) of(path string) (rule review.Ownership, signers []codeowners.Owner) {
	rule.File = o.file
	match, _ := o.rules.Match(path) // a pattern that was parsed gives no error
	if match == nil {
		return rule, nil
	}
	rule.Line, signers = match.LineNumber, slices.Clone(match.Owners)
	if match.RawPattern() == "*" && len(signers) > 0 {
		for _, other := range o.rules {
			signers = append(signers, other.Owners...)
		}
	}
	for _, owner := range match.Owners {
		rule.Owners = append(rule.Owners, owner.Value)
	}
	return rule, signers
}

// ownership says how a user stands to each changed path.
func (l *reconciler) ownership(ctx context.Context, login string) (map[string]review.Ownership, error) {
	all := map[string]review.Ownership{}
	if l.owners == nil {
		return all, nil
	}
	asked := map[codeowners.Owner]review.Ownership{}
	for _, path := range l.owners.paths {
		rule, signers := l.owners.of(path)
		rule.Covered = len(signers) == 0 || slices.ContainsFunc(signers, func(o codeowners.Owner) bool {
			return o.Type == codeowners.UsernameOwner && strings.EqualFold(o.Value, login)
		})
		for i := 0; i < len(signers) && !rule.Covered; i++ {
			if _, known := asked[signers[i]]; !known {
				answer, err := l.memberOf(ctx, signers[i], login)
				if err != nil {
					return nil, err
				}
				asked[signers[i]] = answer
			}
			rule.Covered = asked[signers[i]].Covered
			if rule.Unknown == "" {
				rule.Unknown = asked[signers[i]].Unknown
			}
		}
		all[path] = rule
	}
	return all, nil
}

func (l *reconciler) memberOf(ctx context.Context, owner codeowners.Owner, login string) (o review.Ownership, err error) {
	switch owner.Type {
	case codeowners.EmailOwner:
		o.Unknown = "the forge does not say whose address " + owner.Value + " is"
	case codeowners.TeamOwner:
		if o.Covered, err = l.Forge.InTeam(ctx, owner.Value, login); forge.Denied(err) {
			o.Unknown, err = "the bot may not read the team "+owner.Value, nil
		}
	}
	return o, err
}

func coversAll(owns map[string]review.Ownership) bool {
	for _, o := range owns {
		if !o.Covered {
			return false
		}
	}
	return true
}

// An ownerGroup is some changed paths that have the same owners.
type ownerGroup struct {
	Path string
	// More counts the others.
	More   int
	Owners []string
}

// groups returns who must sign. The owners of "*" matter only where no path has its own.
func (o *owners) groups() []ownerGroup {
	if o == nil {
		return nil
	}
	var own, rest []ownerGroup
	for _, path := range o.paths {
		rule, signers := o.of(path)
		groups := &own
		if len(signers) > len(rule.Owners) {
			groups = &rest
		}
		if i := slices.IndexFunc(*groups, func(g ownerGroup) bool { return slices.Equal(g.Owners, rule.Owners) }); i >= 0 {
			(*groups)[i].More++
		} else if len(signers) > 0 {
			*groups = append(*groups, ownerGroup{Path: path, Owners: rule.Owners})
		}
	}
	if len(own) == 0 {
		return rest
	}
	return own
}
