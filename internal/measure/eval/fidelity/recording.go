package fidelity

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

// FileName is the name of a recording in an eval's folder.
const FileName = "fidelity.jsonl"

// maxFileSize is the most bytes of a recording, which usually has under a megabyte.
const maxFileSize = 16 << 20

// Passes is how often a recording asks each prompt: in a batch, and then alone.
const Passes = 2

// A Head is the first line of a recording.
type Head struct {
	// ID is random, so that a copy is not taken for another boot.
	ID string `json:"id"`
	// Digest is that of the prompts, of which the first Asked were asked.
	Digest string `json:"digest"`
	Asked  int    `json:"asked"`
	Model  string `json:"model"`
	// Settings are the fields of the requests, as JSON, but the model and the prompt.
	Settings  string `json:"settings"`
	Simulated bool   `json:"simulated,omitempty"`
	// Texts holds the [HashText] of each reply as a client reads it, by pass and prompt.
	Texts [Passes][]string `json:"texts"`
}

// A Recording is what one boot of an engine answered. In its file, each line after
// the head is a reply, in the order of the passes and then of the prompts.
type Recording struct {
	Head
	// Replies holds the reply to each prompt in each pass.
	Replies [Passes][]Reply
}

// Tokens counts the tokens that were generated.
func (r *Recording) Tokens() (n int) {
	for _, reply := range slices.Concat(r.Replies[:]...) {
		n += len(reply)
	}
	return n
}

// HasLogProbs reports whether most replies have a distribution at most of their steps.
func (r *Recording) HasLogProbs() bool {
	replies, good := slices.Concat(r.Replies[:]...), 0
	for _, reply := range replies {
		with := slices.DeleteFunc(slices.Clone(reply), func(s Step) bool { return !s.hasDistribution() })
		if 2*len(with) > len(reply) {
			good++
		}
	}
	return 2*good > len(replies)
}

// Write writes the recording's file.
func (r *Recording) Write(w io.Writer) error {
	lines := json.NewEncoder(w)
	if err := lines.Encode(r.Head); err != nil {
		return err
	}
	for _, reply := range slices.Concat(r.Replies[:]...) {
		if err := lines.Encode(reply); err != nil {
			return err
		}
	}
	return nil
}

// ReadFile reads a recording.
func ReadFile(path string) (*Recording, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, fmt.Errorf("%s is not a file of at most %d MiB", path, maxFileSize>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r, err := read(path, file)
	if err != nil {
		return nil, diag.WithFix(err, "record it again with `infersweep eval fidelity`")
	}
	return r, nil
}

func read(name string, file io.Reader) (*Recording, error) {
	var r Recording
	var replies []Reply
	err := textfile.EachLine(name, file, func(line []byte) error {
		if r.ID == "" {
			return r.Head.parse(line)
		}
		var reply Reply
		if err := json.Unmarshal(line, &reply); err != nil {
			return errors.New("the line is not a list of tokens with their log-probabilities")
		}
		replies = append(replies, reply)
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case r.ID == "":
		return nil, fmt.Errorf("%s is empty", name)
	case len(replies) != Passes*r.Asked:
		return nil, fmt.Errorf("%s holds %d replies, and should hold %d", name, len(replies), Passes*r.Asked)
	}
	for pass := range Passes {
		r.Replies[pass] = replies[pass*r.Asked : (pass+1)*r.Asked]
	}
	return &r, nil
}

func (h *Head) parse(line []byte) error {
	err := json.Unmarshal(line, h)
	switch {
	case err != nil || h.ID == "" || h.Asked < 1:
		return errors.New("the line is not the head of a fidelity recording")
	case slices.ContainsFunc(h.Texts[:], func(hashes []string) bool { return hashes != nil && len(hashes) != h.Asked }):
		return errors.New("the head does not have a text for each prompt")
	case h.Digest != Digest() || h.Asked > len(Prompts()):
		return errors.New("the recording is of other prompts than this version of infersweep asks")
	}
	return nil
}
