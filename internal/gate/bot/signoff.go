package bot

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// A reviewerSignOff is a sign-off, and whether it counts.
type reviewerSignOff struct {
	By     string
	Commit git.Commit
	// Void names, for the templates, why it does not count for the head.
	Void string
	text string
	owns map[string]review.Ownership
}

func (s *reviewerSignOff) stands() bool { return s != nil && s.Void == "" }

// readSignOff takes the newest sign-off of an owner of the whole change, else the
// newest that stands, else the newest. So no one can push a good one aside.
func (l *reconciler) readSignOff(ctx context.Context) error {
	for _, note := range slices.Backward(l.notes) {
		if !note.signs {
			continue
		}
		s, err := l.checkSignOff(ctx, &note)
		switch {
		case err != nil:
			return err
		case s.stands() && coversAll(s.owns):
			l.signOff = s
			return nil
		case l.signOff == nil || s.stands() && !l.signOff.stands():
			l.signOff = s
		}
	}
	return nil
}

func (l *reconciler) checkSignOff(ctx context.Context, note *parsedNote) (*reviewerSignOff, error) {
	s := &reviewerSignOff{By: note.Author, Commit: l.commitOf(note), text: note.rest}
	permission, err := l.permission(ctx, s.By)
	switch {
	case err != nil:
		return nil, err
	case permission < forge.Write:
		s.Void = "no-permission"
	case !l.byItsAuthor(note.Note):
		s.Void = "edited"
	case s.Commit == "":
		s.Void = "unnamed"
	default:
		if stands, err := l.standsForHead(ctx, s.Commit); !stands {
			s.Void = "stale"
			return s, err
		}
		s.owns, err = l.ownership(ctx, s.By)
	}
	return s, err
}

// commitOf returns the commit that a note or its signed delivery names, or "".
// The time of a note names none: a push may have come a moment before it.
func (l *reconciler) commitOf(note *parsedNote) git.Commit {
	if note.named != "" {
		// The oldest, since a later commit can be made to begin like it.
		if i := slices.IndexFunc(l.record.Heads, func(c git.Commit) bool { return strings.HasPrefix(string(c), note.named) }); i >= 0 {
			return l.record.Heads[i]
		}
		return ""
	}
	if i := slices.IndexFunc(l.deliveries, func(f delivery) bool { return f.Note == note.Key() && !f.Edit }); i >= 0 && note.Commit == "" {
		return l.deliveries[i].Head
	}
	return note.Commit
}

// standsForHead reports whether what was said of a commit holds for the head:
// the two make the same edits, add the same entries and measure the same points.
func (l *reconciler) standsForHead(ctx context.Context, c git.Commit) (bool, error) {
	if c == l.commit {
		return true, nil
	} else if c == "" || l.plan.Broken || !l.mirror.has(ctx, c) {
		return false, ctx.Err()
	}
	base, err := l.mirror.mergeBase(ctx, l.main, c)
	if errors.Is(err, git.ErrNoMergeBase) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	lessChangelog := []string{"*"}
	for _, folder := range []string{"", catalog.LaterRoot + "/"} {
		lessChangelog = append(lessChangelog, ":(exclude,literal)"+folder+"perf-changelog.yaml", ":(exclude,literal)"+folder+"perf-changelog.yml")
	}
	then, err := l.mirror.edits(ctx, base, c, lessChangelog...)
	now, nowErr := l.mirror.edits(ctx, l.base, l.commit, lessChangelog...)
	if err := errors.Join(err, nowErr); err != nil || then != now {
		return false, err
	}
	signed, err := l.planOf(ctx, base, c, l.plan.subject.Scope)
	return err == nil && !signed.Broken && signed.Key == l.plan.Key && signed.Entries == l.plan.Entries, err
}
