package eval

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// MarkStarted notes in dir that an eval has begun, so that a failure from here on
// does not leave an earlier result there to pass for its own. mark is
// [lmeval.JournalFile] or [lmeval.CommandFile]. A folder that does not
// exist has no earlier result, and is not made.
func MarkStarted(dir, mark string) error {
	file, err := os.OpenFile(filepath.Join(dir, mark), os.O_WRONLY|os.O_CREATE, 0o644)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// A journalHead is the first line of a journal: what its replies depend on.
type journalHead struct {
	Request ordered.Object `json:"request"`
	Data    string         `json:"data"`
	// Address is missing from the journals of older versions.
	Address string `json:"address"`
}

// openJournal returns the journal, ready for more lines, and the replies that it
// already holds. They are used only with Resume and the same head, and are never lost.
func (o Options) openJournal(head journalHead) (*os.File, []reply, error) {
	path := filepath.Join(o.Dir, lmeval.JournalFile)
	earlier, kept, err := readJournal(path)
	if err == nil && len(kept) > 0 {
		err = o.checkResume(path, earlier, head, len(kept))
	}
	if err != nil {
		return nil, nil, err
	}
	err = runfolder.WriteFile(path, func(w io.Writer) error {
		err := appendLine(w, head)
		for _, r := range kept {
			err = cmp.Or(err, appendLine(w, r))
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0o644)
	return file, kept, err
}

func readJournal(path string) (head journalHead, kept []reply, err error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return head, nil, err
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1] // a kill may have cut the last line
	first := true
	err = textfile.EachLine(path, bytes.NewReader(data), func(line []byte) error {
		if first {
			first = false
			_ = json.Unmarshal(line, &head) // a broken head matches no settings
			return nil
		}
		kept = append(kept, reply{DocID: -1})
		return json.Unmarshal(line, &kept[len(kept)-1])
	})
	if err != nil {
		return head, nil, diag.WithFix(err, "remove the line, and its question is asked again")
	}
	return head, kept, nil
}

// checkResume says why the replies under the earlier head cannot be continued, if so.
func (o Options) checkResume(path string, earlier, now journalHead, answered int) error {
	request := show(protocolOf(earlier.Request))
	switch {
	case !o.Resume:
		return diag.WithFix(fmt.Errorf("%s holds an unfinished eval with %s answered", path, diag.Count(answered, "question")),
			"add --resume if the server is the same as then; else choose another --out")
	case earlier.Address != now.Address && earlier.Address != "" && !o.SameLaunch:
		return diag.WithFix(fmt.Errorf("the unfinished eval in %s has the replies of another server than %s", path, now.Address),
			"resume with %s and that server's credentials; to ask this server every question, choose another --out",
			diag.Printable(shell.Line(nil, []string{"--base-url", earlier.Address})))
	case request != show(now.Request) || earlier.Data != now.Data:
		return diag.WithFix(fmt.Errorf("the unfinished eval in %s had other settings: %s", path, diag.Printable(request+" on the data "+earlier.Data)),
			"resume with those, or choose another --out")
	}
	return nil
}

func appendLine(journal io.Writer, v any) error {
	line, err := json.Marshal(v)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(journal, "%s\n", secret.HideKnownInJSON(line))
	return err
}
