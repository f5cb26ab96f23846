package hub

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// The Hub serves no file above 50 GB in one answer (MAX_HTTP_DOWNLOAD_SIZE in
// huggingface_hub), so such a file is asked for in ranges.
var largestWhole, rangeBytes int64 = 50e9, 10e9

const partialSuffix = ".incomplete"

var errChecksum = diag.WithFix(errors.New("the download does not match its SHA-256"), "try again, and check any proxy or mirror")

// A download fills the partial file of one blob. It writes each byte at its own
// offset, so two processes that a file system lets past the lock write the same.
type download struct {
	*Repo
	remoteFile
	name  string
	limit int64
	to    *os.File
	// offset is where the next byte goes.
	offset int64
}

// download makes a blob appear whole or not at all. It goes on from what an
// earlier try or process has left, and leaves what it got to the next.
func (r *Repo) download(ctx context.Context, blob string, file remoteFile, name string, limit int64) error {
	if file.size > limit {
		return tooLarge(limit)
	}
	if err := os.MkdirAll(filepath.Dir(blob), folderMode); err != nil {
		return err
	}
	d := download{Repo: r, remoteFile: file, name: name, limit: limit}
	partial := blob + partialSuffix
	err := d.fill(ctx, partial)
	if errors.Is(err, errChecksum) { // the part that was there may have been the bad one
		err = d.fill(ctx, partial)
	}
	if err == nil {
		err = os.Rename(partial, blob)
	}
	if isFile(blob) { // whichever process renamed it
		return nil
	}
	return err
}

func tooLarge(limit int64) error {
	return fmt.Errorf("the file is larger than the limit of %d bytes", limit)
}

// fill completes and checks the partial file. It removes one that is of no use.
func (d *download) fill(ctx context.Context, partial string) (err error) {
	// Only a checksum can show that bytes from before are the right ones.
	resumable := sha256Form.MatchString(d.etag) && d.size > 0
	d.offset = sizeOf(partial)
	if !resumable || d.offset > d.size {
		_ = os.Remove(partial) // if it stays, the truncation below ends it at the right size
		d.offset = 0
	}
	if d.to, err = os.OpenFile(partial, os.O_RDWR|os.O_CREATE, fileMode); err != nil {
		return err
	}
	furthest := d.offset
	err = d.retry(ctx, func() (bool, error) {
		err := d.getRest(ctx)
		progress := d.size > 0 && d.offset > furthest
		furthest = max(furthest, d.offset)
		return progress, err
	})
	if err == nil {
		err = errors.Join(d.to.Truncate(d.offset), d.to.Sync())
	}
	if err == nil {
		err = d.check(ctx)
	}
	if closeErr := d.to.Close(); err == nil {
		err = closeErr
	}
	if err != nil && (!resumable || furthest == 0 || errors.Is(err, errChecksum)) {
		_ = os.Remove(partial)
	}
	return err
}

// getRest asks for what is missing, in one request unless the file is very large.
func (d *download) getRest(ctx context.Context) error {
	if d.size <= 0 {
		d.offset = 0
		return d.get(ctx, "")
	}
	for d.offset < d.size {
		start, span := d.offset, ""
		if d.size > largestWhole {
			span = fmt.Sprintf("bytes=%d-%d", start, min(start+rangeBytes, d.size)-1)
		} else if start > 0 {
			span = fmt.Sprintf("bytes=%d-", start)
		}
		if err := d.get(ctx, span); err != nil {
			return err
		}
		if d.offset <= start {
			return transientError{error: d.wrongSize()}
		}
	}
	if d.offset > d.size {
		return d.wrongSize()
	}
	return nil
}

func (d *download) wrongSize() error {
	return diag.WithFix(fmt.Errorf("the download has %d bytes, not %d", d.offset, d.size), "try again")
}

// get copies one answer to the file. Each request starts at the Hub, since the address that it redirects to expires.
func (d *download) get(ctx context.Context, span string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(d.dataWait, func() { cancel(fmt.Errorf("no data for %v", d.dataWait)) })
	defer stall.Stop()

	resp, err := d.request(ctx, http.MethodGet, d.address(d.remoteFile.commit, d.name), "", span)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch status := resp.StatusCode; {
	case status == http.StatusOK: // from a server that ignores ranges, too
		d.offset = 0
	case status == http.StatusPartialContent && strings.HasPrefix(resp.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", d.offset)):
	case d.size > largestWhole:
		return markPassing(diag.WithFix(fmt.Errorf("%w for a part of this file of over 50 GB", d.answered(resp)),
			"get it with Python's client, which has another protocol for such files: pip install huggingface_hub hf_xet, then hf download --repo-type %s %s", d.kind, d.id), resp)
	case span != "" && (status == http.StatusPartialContent || status == http.StatusRequestedRangeNotSatisfiable):
		d.offset = 0
		return transientError{error: diag.WithFix(fmt.Errorf("%s did not give the range that was asked for", d.endpoint.Host), "try again")}
	default:
		// The Hub has just described this file, so it must not pass for absent.
		return markPassing(diag.WithFix(d.answered(resp), "try again"), resp)
	}
	to := io.MultiWriter(io.NewOffsetWriter(d.to, d.offset), heartbeat{stall, d.dataWait})
	n, err := io.CopyBuffer(to, io.LimitReader(resp.Body, d.limit-d.offset+1), make([]byte, 1<<20))
	d.offset += n
	if _, local := errors.AsType[*fs.PathError](err); local {
		return err
	}
	if err != nil {
		return transientError{error: diag.WithFix(fmt.Errorf("the download broke off after %d bytes: %w", d.offset, err), "try again, which goes on from there")}
	}
	if d.offset > d.limit {
		return tooLarge(d.limit)
	}
	return nil
}

// check compares what is on the disk with the ETag, if that is a SHA-256, as it is for every large file.
func (d *download) check(ctx context.Context) error {
	if !sha256Form.MatchString(d.etag) {
		return nil
	}
	const step = 64 << 20
	sum := sha256.New()
	for at := int64(0); at < d.offset; at += step {
		if _, err := io.Copy(sum, io.NewSectionReader(d.to, at, step)); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	if hex.EncodeToString(sum.Sum(nil)) != d.etag {
		return errChecksum
	}
	return nil
}

// A heartbeat puts off its timer at each write.
type heartbeat struct {
	timer *time.Timer
	wait  time.Duration
}

func (h heartbeat) Write(p []byte) (int, error) {
	h.timer.Reset(h.wait)
	return len(p), nil
}
