package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/gate/forge"
)

// announce writes the comment, the commit status and the answers, where they differ from what is there.
func (l *reconciler) announce(ctx context.Context) error {
	p := l.page(ctx)
	if p.Open {
		l.record.Checks = secret.Hide(l.report.ChecksMarkdown())
	}
	text, err := l.Templates.status(p)
	if err != nil {
		return err
	}
	comment, err := l.putStatusComment(ctx, secret.Hide(text))
	if err != nil {
		return err
	}
	l.commented = true
	if p.Open {
		l.noteShown(comment)
		next, err := l.Templates.next(p)
		if err != nil {
			return err
		}
		next = secret.Hide(next)
		l.showOnDashboard(p, next)
		if err := l.Forge.EnsureStatus(ctx, l.commit, forge.Status{Context: l.Name, State: p.Step.Status, Description: strings.ReplaceAll(next, "`", ""), URL: comment.URL}); err != nil {
			return err
		}
	}
	return l.answer(ctx)
}

func (b *Bot) statusMarker() string { return "<!-- " + b.Name + " sha=" }

func (b *Bot) isStatusComment(n forge.Note) bool {
	return n.Kind == forge.Comment && strings.HasPrefix(n.Body, b.statusMarker())
}

// putStatusComment edits the oldest, and removes the others that a lost answer of the forge may have left.
func (l *reconciler) putStatusComment(ctx context.Context, text string) (comment forge.Note, err error) {
	marker := l.statusMarker()
	room := forge.MaxComment - len(marker) - len(l.record.Checks) - 100
	if len(text) > room { // only with very long names, or a project's own templates
		text = strings.ToValidUTF8(text[:max(strings.LastIndexByte(text[:room], '\n'), 0)], "")
	}
	body := strings.TrimSpace(fmt.Sprintf("%s%s -->\n%s\n\n%s", marker, l.pull.Head, text, l.record.Checks))
	for _, n := range l.own {
		if !l.isStatusComment(n) {
			continue
		} else if comment.ID == 0 {
			comment = n
		} else if err := l.Forge.DeleteComment(ctx, n.ID); err != nil && !forge.Missing(err) {
			return comment, err
		}
	}
	if strings.TrimSpace(strings.ReplaceAll(comment.Body, "\r\n", "\n")) == body {
		return comment, nil
	}
	return l.Forge.PutComment(ctx, l.pull.Number, comment.ID, body)
}

func (l *reconciler) noteShown(comment forge.Note) {
	now := map[int]shown{}
	for _, c := range l.report.Checks {
		if before := l.record.Shown[c.ID]; c.Digest != "" && c.Digest == before.Digest {
			now[c.ID] = before
		} else if c.Digest != "" {
			now[c.ID] = shown{c.Digest, comment.EditedAt}
		}
	}
	l.record.Shown = now
}

func (l *reconciler) answer(ctx context.Context) error {
	for _, c := range l.commands(reuse, stage, verify, accept, override) {
		a, marker := l.record.Results[c.key], fmt.Sprintf("<!-- %s answer=%s -->\n", l.Name, c.key)
		if a == nil || a.Answered {
			continue
		}
		if !slices.ContainsFunc(l.own, func(n forge.Note) bool { return strings.HasPrefix(n.Body, marker) }) {
			text, err := l.Templates.answer(answerPage{a, c.in.URL, l.Dashboard})
			if err != nil {
				return err
			} else if _, err := l.Forge.PutComment(ctx, l.pull.Number, 0, marker+secret.Hide(text)); err != nil {
				return err
			}
		}
		a.Answered = true
	}
	return nil
}

// An answerPage is what the template "answer" is given.
type answerPage struct {
	*commandResult
	// URL is that of the command's note.
	URL, Dashboard string
}

// reportNoVerdict says that there is no verdict, in place of an older one. The cause
// goes only to the log, since it may reveal details of this machine.
func (l *reconciler) reportNoVerdict(ctx context.Context) {
	p := page{Step: stepError}
	next, _ := l.Templates.next(p)
	l.showOnDashboard(p, next)
	if !l.commented && slices.ContainsFunc(l.own, l.isStatusComment) {
		headline, _ := l.Templates.headline(p)
		_, _ = l.putStatusComment(ctx, headline+"\n\n"+next) // the look is tried again
	}
	_ = l.Forge.EnsureStatus(ctx, l.pull.Head, forge.Status{Context: l.Name, State: forge.Error, Description: next}) // the look is tried again
}
