package result

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
)

// The files that lie in an eval's folder from its start until it has scores.
const (
	// EvalJournalFile holds the replies of the built-in task so far.
	EvalJournalFile = "unfinished.jsonl"
	// EvalCommandFile is empty, and stands for an external task. It has the
	// ending of a result, so that it is unpacked from an archive with them.
	EvalCommandFile = "unfinished-command.jsonl"
)

// ErrUnfinishedEval says that a folder's results, if it has any, are those of
// an earlier eval.
var ErrUnfinishedEval = errors.New("the last eval failed or is still running")

// CheckEvalFinished returns [ErrUnfinishedEval] if an eval was started in dir
// and left no scores. Whatever reads a folder of results calls it first.
func CheckEvalFinished(dir string) error {
	for _, mark := range []struct{ file, finish string }{
		{EvalJournalFile, "run it again with " + shell.Line(nil, []string{"--resume", "--out", dir})},
		{EvalCommandFile, "run it again"},
	} {
		path := filepath.Join(dir, mark.file)
		if _, err := os.Lstat(path); err == nil {
			return diag.WithFix(fmt.Errorf("%s has no finished result: %w", dir, ErrUnfinishedEval),
				"%s; to go back to an earlier eval in that folder, delete %s", mark.finish, path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// mostCutShare is the share of a task's questions that a limit may spoil before
// the score measures the limit and not the model.
const mostCutShare = 0.05

// Doubts returns the reasons why the task's scores cannot stand for the whole task.
func (t TaskResult) Doubts() []Reason {
	var reasons []Reason
	if t.Limited {
		message := fmt.Sprintf("%s was limited to %d of %d questions", t.Task, t.Asked, t.Questions)
		if t.Asked >= t.Questions {
			message = t.Task + " ran with a limit"
		}
		reasons = append(reasons, Reason{Code: "limited", Message: message, Fix: "run it without a limit"})
	}
	if t.OtherData {
		reasons = append(reasons, Reason{
			Code: "other-data", Message: t.Task + " ran on questions that differ from the published data set",
			Fix: "use the published test.jsonl and train.jsonl, whole and in order",
		})
	}
	many, _ := t.cuts()
	return append(reasons, many...)
}

// Notes tells of the prompts and replies that were cut, where they are too few for a doubt.
func (t TaskResult) Notes() []Reason {
	_, few := t.cuts()
	return few
}

func (t TaskResult) cuts() (many, few []Reason) {
	if t.Replies == nil {
		return nil, nil
	}
	add := func(count int, code, what, fix string) {
		reason := Reason{Code: code, Message: fmt.Sprintf("%s: %d of %d %s", t.Task, count, t.Asked, what), Fix: fix}
		if float64(count) > mostCutShare*float64(t.Asked) {
			many = append(many, reason)
		} else if count > 0 {
			few = append(few, reason)
		}
	}
	add(t.Replies.CutOff, "cut-off", "replies were cut off by the token limit or the context",
		"raise --max-tokens (in a recipe, eval.max-tokens and eval.context), and give the engine a context that holds it")
	add(t.Replies.Filtered, "filtered", "replies were stopped by a content filter",
		"turn the server's content filter off, or ask the engine behind it")
	add(t.Replies.CutPrompts, "cut-prompts", "prompts were cut by the server, which counted fewer tokens than they have words",
		"give the engine a context that holds a prompt of 2,000 tokens and the reply")
	return many, few
}
