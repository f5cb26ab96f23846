package eval

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/result"
)

// MarkStarted notes in dir that an eval has begun, so that a failure from here on
// does not leave an earlier result there to pass for its own. mark is
// [result.EvalJournalFile] or [result.EvalCommandFile]. A folder that does not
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

// openJournal returns the journal at path, ready for more lines, and the
// replies that it already holds. Its first line is the settings that they depend
// on. They are used only with resume and the same settings, and are never overwritten.
func openJournal(path string, settings []byte, resume bool) (*os.File, []reply, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1] // a kill may have cut the last line
	var head []byte
	var kept []reply
	err = result.EachLine(path, bytes.NewReader(data), func(line []byte) error {
		if head == nil {
			head = bytes.Clone(line)
			return nil
		}
		kept = append(kept, reply{DocID: -1})
		return json.Unmarshal(line, &kept[len(kept)-1])
	})
	switch {
	case err != nil:
		return nil, nil, diag.WithFix(err, "remove the line, and its question is asked again")
	case len(kept) == 0:
		data = nil
	case !resume:
		return nil, nil, diag.WithFix(fmt.Errorf("%s holds an unfinished eval with %s answered", path, diag.Count(len(kept), "question")),
			"add --resume if the server is the same as then; else choose another --out")
	case !bytes.Equal(head, settings):
		return nil, nil, diag.WithFix(fmt.Errorf("the unfinished eval in %s had other settings: %s", path, diag.Printable(string(head))),
			"resume with those, or choose another --out")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, nil, err
	}
	if err = file.Truncate(int64(len(data))); err == nil && data == nil {
		_, err = fmt.Fprintf(file, "%s\n", settings)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, kept, nil
}

func appendReply(journal *os.File, r reply) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(journal, "%s\n", secret.HideKnownInJSON(line))
	return err
}
