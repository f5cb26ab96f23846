package trace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// The formats.
const (
	Weka     = "weka"
	Mooncake = "mooncake"
)

// Unit names what a limit on the context leaves out of a corpus of this format.
func Unit(format string) string {
	if format == Mooncake {
		return "request"
	}
	return "trace"
}

// A Corpus is checked traces, in order. It may be used from many goroutines.
type Corpus struct {
	Format string
	// SHA256 names the content, however it is packed or divided into files.
	SHA256 string
	// TooLong counts what [Corpus.Limit] left out, in the format's [Unit].
	TooLong int

	blockSize int // as given to Open
	entries   []*entry
	// unpacked holds the traces that cannot be read again where they were.
	unpacked     *os.File
	unpackedSize int64
}

type entry struct {
	at           diag.Place
	unpacked     bool
	offset, size int64
	checksum     uint32
	digest       [sha256.Size]byte
	facts        facts
	foundSize    int   // the block size of a Weka trace that states none, or 0
	tree         *Tree // kept only for a Mooncake file
}

func wholeEntry(t *Tree) *entry { return &entry{tree: t, facts: factsOf(t)} }

// Open checks and indexes a file, a folder of files, or a file named with
// [HubPrefix]. Faults of the traces come as one [diag.List]. blockSize is the
// tokens that one id stands for, or 0 to find that from the traces.
func Open(ctx context.Context, source string, blockSize int) (*Corpus, error) {
	files, err := listFiles(ctx, source)
	if err != nil {
		return nil, err
	}
	x := &indexer{corpus: &Corpus{blockSize: blockSize}, digest: sha256.New()}
	x.workers.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for _, path := range files {
		if err == nil {
			err = scanFile(path, func(d document, offset int64) error { return errors.Join(ctx.Err(), x.add(d, offset)) })
		}
	}
	_ = x.workers.Wait() // they report to x.faults
	if err == nil || errors.Is(err, errEnoughFaults) {
		err = x.finish(source)
	}
	if err != nil {
		x.corpus.Close()
		return nil, err
	}
	return x.corpus, nil
}

// Len counts the traces.
func (c *Corpus) Len() int { return len(c.entries) }

// Load reads trace i.
func (c *Corpus) Load(i int) (*Tree, error) {
	e := c.entries[i]
	if e.tree != nil {
		return e.tree, nil
	}
	f := c.unpacked
	if !e.unpacked {
		var err error
		if f, err = os.Open(e.at.File); err != nil {
			return nil, err
		}
		defer f.Close()
	}
	text := make([]byte, e.size)
	if _, err := f.ReadAt(text, e.offset); err != nil || crc32.ChecksumIEEE(text) != e.checksum {
		return nil, diag.WithFix(fmt.Errorf("%s has changed since it was checked", e.at), "leave the trace as it is while it plays")
	}
	return parseWeka(document{e.at, text}, c.blockSize)
}

// Close frees the unpacked copy, if there is one.
func (c *Corpus) Close() {
	if c.unpacked != nil {
		c.unpacked.Close()
	}
}

// mostFaults ends the reading of a file that is no trace at all.
const mostFaults = 20

var errEnoughFaults = errors.New("enough faults")

type indexer struct {
	corpus   *Corpus
	file     string // of the last document
	mooncake *mooncake
	digest   hash.Hash
	workers  errgroup.Group

	mu     sync.Mutex
	faults diag.List
}

func (x *indexer) note(err error) (full bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if faults, ok := errors.AsType[diag.List](err); ok {
		x.faults = append(x.faults, faults...)
	}
	return len(x.faults) >= mostFaults
}

// formatOf goes by the keys, and returns "" if it finds those of neither format.
func formatOf(d document) string {
	switch has := func(key string) bool { return bytes.Contains(d.text, []byte(`"`+key+`"`)) }; {
	case has("input_length"):
		return Mooncake
	case has("requests") || has("id"):
		return Weka
	}
	return ""
}

func (x *indexer) add(d document, offset int64) error {
	c := x.corpus
	if d.at.File != x.file {
		switch format := formatOf(d); {
		case c.Format == "":
			if c.Format = cmp.Or(format, Mooncake); c.Format == Mooncake {
				x.mooncake = newMooncake(c.blockSize)
			}
		case format != "" && format != c.Format:
			x.note(d.fault(0, "name one file, or keep a folder to one format", "the file has the %s format, and %s the %s format", format, diag.Printable(x.file), c.Format))
			return errEnoughFaults
		}
		x.file = d.at.File
	}
	if x.note(nil) {
		return errEnoughFaults
	}
	if x.mooncake != nil {
		x.digest.Write(d.text)
		x.note(x.mooncake.add(d))
		return nil
	}
	e := &entry{at: d.at, offset: offset, size: int64(len(d.text))}
	if offset < 0 {
		if err := c.keep(e, d.text); err != nil {
			return diag.WithFix(fmt.Errorf("unpack %s: %w", diag.Printable(d.at.File), err), "unpack the file yourself, or set TMPDIR to a folder with room")
		}
	}
	c.entries = append(c.entries, e)
	x.workers.Go(func() error {
		t, err := parseWeka(d, c.blockSize)
		x.note(err)
		if err == nil {
			e.digest, e.checksum, e.facts = sha256.Sum256(d.text), crc32.ChecksumIEEE(d.text), factsOf(t)
			if t.sizeUnstated {
				e.foundSize = t.BlockSize
			}
		}
		return nil
	})
	return nil
}

// keep copies a trace to a file that has no name, and so cannot be left behind.
func (c *Corpus) keep(e *entry, text []byte) (err error) {
	if c.unpacked == nil {
		if c.unpacked, err = os.CreateTemp("", "infersweep-traces-"); err != nil {
			return err
		}
		if err := os.Remove(c.unpacked.Name()); err != nil {
			return err
		}
	}
	e.unpacked, e.offset = true, c.unpackedSize
	c.unpackedSize += e.size
	if c.unpackedSize > maxCorpus {
		return fmt.Errorf("it holds more than %d GiB", maxCorpus>>30)
	}
	_, err = c.unpacked.Write(text)
	return err
}

func (x *indexer) finish(source string) error {
	c := x.corpus
	places := map[string]diag.Place{}
	for _, e := range c.entries {
		if other, twice := places[e.facts.id]; twice && e.facts.id != "" && len(x.faults) < mostFaults {
			x.faults.Add(e.at, "bad-trace", fmt.Sprintf("trace %q is also at %s, and the two would share their text", e.facts.id, other), "give each trace an id of its own")
		}
		places[e.facts.id] = e.at
		x.digest.Write(e.digest[:])
		x.hashBlockSize(e.foundSize, wekaBlockSize)
	}
	if x.mooncake != nil && len(x.faults) < mostFaults {
		x.faults = append(x.faults, x.mooncake.settleBlockSize()...)
		x.hashBlockSize(x.mooncake.blockSize, mooncakeBlockSize)
	}
	if err := x.faults.Sorted().Err(); err != nil {
		return err
	}
	if x.mooncake != nil {
		c.entries = []*entry{wholeEntry(x.mooncake.arrivals())}
	}
	if len(c.entries) == 0 {
		return diag.WithFix(fmt.Errorf("%s holds no trace", diag.Printable(source)), "%s, in .json or .jsonl files", formatsFix)
	}
	c.SHA256 = hex.EncodeToString(x.digest.Sum(nil))
	return nil
}

// hashBlockSize makes one text, read with two block sizes, two corpora.
func (x *indexer) hashBlockSize(size, usual int) {
	if size != 0 && size != usual {
		fmt.Fprintf(x.digest, "blocks of %d", size)
	}
}
