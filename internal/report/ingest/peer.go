package ingest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/peer"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// isPeerLines reports whether a file is JSON Lines of another load generator, as SGLang's
// are. It looks only at the start, since logs of requests may be huge.
func isPeerLines(e entry) bool {
	info, err := os.Stat(e.path)
	if err != nil || !info.Mode().IsRegular() || !strings.EqualFold(filepath.Ext(e.name), ".jsonl") {
		return false
	}
	file, err := os.Open(e.path)
	if err != nil {
		return true // reading it gives the refusal
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return peer.MayStartLines(textfile.Decode(start))
}

// takePeer adds the results of another load generator. With no setup it passes over
// a file that was not named, since InferenceX's artifacts hold some beside their rows.
func (b *Batch) takePeer(client peer.Client, row dump.Row, e entry, at diag.Place) bool {
	if b.given.Setup == (peer.Setup{}) && e.rel != "" {
		b.peerSkipped++
		return false
	}
	points, faults := client.Points(row, b.given.Setup)
	b.peerPoints += len(points)
	for _, err := range faults {
		b.refuse(at, BadRow, err)
	}
	// AIPerf makes a folder for each load, so folders do not part runs here.
	e.rel, e.bundle = "", ""
	for _, p := range points {
		run, file := b.runOf(e)
		file.At = at
		run.Points = append(run.Points, newMeasurement(dump.Result{Point: p}).keyed().versioned(file))
		b.noteDoubts(p, at)
	}
	return true
}

// noteDoubts tells the verdict, which the client that measured the point did not.
func (b *Batch) noteDoubts(p model.Point, at diag.Place) {
	var doubts []string
	for _, reason := range p.Reasons {
		doubts = append(doubts, fmt.Sprintf("%s (%s)", reason.Message, reason.Fix))
	}
	if doubts != nil {
		b.Notes = append(b.Notes, fmt.Sprintf("%s: %s is %s: %s", at, p.Load(), p.Verdict, strings.Join(doubts, "; ")))
	}
}

func (b *Batch) notePeers() {
	switch {
	case b.peerSkipped > 0:
		b.Notes = append(b.Notes, fmt.Sprintf("skipped %s of other load generators; give --hardware and --gpus to read them", diag.Count(b.peerSkipped, "result")))
	case b.peerPoints > 0:
		b.Notes = append(b.Notes, "this run replaces earlier ones on the same client's curves; to add points to a run, give its --run-id")
	case b.given.Setup != peer.Setup{} && len(b.Runs)+len(b.Folders) > 0:
		b.Notes = append(b.Notes, "--hardware and the flags beside it were not used: they describe only the files of other load generators")
	}
}
