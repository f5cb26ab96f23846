package ingest

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// The limits of an archive, with those in it.
const (
	MaxExpandedSize = 2 << 30
	maxEntries      = 200_000
	maxArchiveDepth = 2
)

var (
	archiveSuffix = regexp.MustCompile(`(?i)\.(zip|tar|tar\.gz|tgz)$`)
	// Only files with these names are taken out of an archive.
	usefulSuffix = regexp.MustCompile(`(?i)\.(json|json\.gz|jsonl|csv|log)$`)
)

func isArchive(name string) bool     { return archiveSuffix.MatchString(name) }
func isZip(name string) bool         { return strings.EqualFold(path.Ext(name), ".zip") }
func archiveStem(name string) string { return archiveSuffix.ReplaceAllString(name, "") }

type allowance struct{ bytes, entries int64 }

func newAllowance() *allowance { return &allowance{MaxExpandedSize, maxEntries} }

// An expansion writes an archive's plain files into a folder, and nothing else
// anywhere. Sizes are judged as declared, before any work: both formats' readers
// give no more than that.
type expansion struct {
	root *os.Root
	left *allowance
}

func expand(ctx context.Context, e entry, dir string) error {
	if e.depth > maxArchiveDepth {
		return fmt.Errorf("archives lie more than %d deep in each other", maxArchiveDepth)
	}
	file, err := os.Open(e.path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if isZip(e.name) {
		return expansion{root, e.left}.zip(ctx, file)
	}
	return expansion{root, e.left}.tar(ctx, file)
}

func (x expansion) zip(ctx context.Context, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return err
	}
	for _, f := range archive.File {
		name := strings.ReplaceAll(f.Name, `\`, "/")
		mode := f.Mode()
		if strings.HasSuffix(name, "/") {
			mode = fs.ModeDir
		}
		if err := x.add(ctx, name, mode, int64(min(f.UncompressedSize64, MaxExpandedSize+1)), f.Modified, f.Open); err != nil {
			return err
		}
	}
	return nil
}

func (x expansion) tar(ctx context.Context, r io.Reader) (err error) {
	buffered := bufio.NewReader(r)
	r = buffered
	// A browser may have unpacked the outer layer and kept the name.
	if magic, _ := buffered.Peek(len(gzipMagic)); bytes.Equal(magic, gzipMagic) {
		if r, err = gzip.NewReader(buffered); err != nil {
			return err
		}
	}
	stream := &io.LimitedReader{R: r, N: MaxExpandedSize} // headers expand too
	archive := tar.NewReader(stream)
	open := func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
	for {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, stream) // the checksum comes last
			if stream.N > 0 {
				return err
			}
		}
		if stream.N <= 0 {
			return errExpands
		} else if err != nil {
			return fmt.Errorf("not a whole tar archive: %w", err)
		}
		mode := h.FileInfo().Mode()
		if h.Typeflag == tar.TypeLink {
			mode |= fs.ModeSymlink
		}
		if err := x.add(ctx, h.Name, mode, h.Size, h.ModTime, open); err != nil {
			return err
		}
	}
}

const unpackFix = "if you trust the archive, unpack it yourself and ingest the folder"

var errExpands = diag.WithFix(fmt.Errorf("it expands past the limit of %d GiB or %d files", MaxExpandedSize>>30, maxEntries), unpackFix)

func (x expansion) add(ctx context.Context, name string, mode fs.FileMode, size int64, modified time.Time, open func() (io.ReadCloser, error)) error {
	x.left.bytes, x.left.entries = x.left.bytes-size, x.left.entries-1
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !filepath.IsLocal(name):
		return fmt.Errorf("its entry %.200q would escape the archive's folder", name)
	case mode.IsDir():
		return nil
	case !mode.IsRegular():
		return diag.WithFix(fmt.Errorf("its entry %.200q is a link or a device, which could escape the archive's folder", name), unpackFix)
	case x.left.bytes < 0 || x.left.entries < 0:
		return errExpands
	case isJSON(name) && size > runfolder.MaxFileSize:
		return fmt.Errorf("its entry %.200q expands past the limit of %d MiB", name, runfolder.MaxFileSize>>20)
	case !usefulSuffix.MatchString(name) && !isArchive(name) && path.Base(name) != runfolder.LockFile:
		return nil
	}
	if err := x.write(path.Clean(name), modified, open); err != nil {
		return fmt.Errorf("expand %.200q: %w", name, err)
	}
	return nil
}

func (x expansion) write(name string, modified time.Time, open func() (io.ReadCloser, error)) error {
	in, err := open()
	if err != nil {
		return err
	}
	defer in.Close()
	if err := x.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	out, err := x.root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close(), x.root.Chtimes(name, modified, modified))
}

// Unpack expands what [Folder.Pack] wrote into the empty folder dir, within an
// archive's limits.
func Unpack(ctx context.Context, r io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return expansion{root, newAllowance()}.tar(ctx, r)
}

// Pack writes the files of the folder that the store reads, as a tar.gz. Of a log
// it writes only the end.
func (f Folder) Pack(w io.Writer) error {
	files, err := runfolder.ResultFiles(f.Dir)
	if err != nil {
		return err
	}
	packed := gzip.NewWriter(w)
	archive := tar.NewWriter(packed)
	secrets := runfolder.SecretsOf(f.Dir)
	for _, file := range files {
		if err := f.packFile(archive, file, secrets); err != nil {
			return err
		}
	}
	if runfolder.Unattended(f.Dir) { // a lock that nobody holds says so in the copy too
		if err := archive.WriteHeader(&tar.Header{Name: runfolder.LockFile, Mode: 0o644}); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), packed.Close())
}

func (f Folder) packFile(archive *tar.Writer, listed runfolder.File, secrets *secret.Set) error {
	file, err := os.Open(listed.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat() // a running job may have replaced the file since it was listed
	if err != nil {
		return err
	}
	size := info.Size()
	if path.Ext(listed.Name) == ".log" {
		size = min(size, MaxLogSize+1) // one more, so that the reader sees the cut
	}
	data, err := io.ReadAll(io.NewSectionReader(file, info.Size()-size, size))
	if err != nil {
		return err
	}
	data = hideSecrets(secrets, listed.Name, data)
	if size < info.Size() && len(data) <= MaxLogSize { // the reader will not see the cut
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	if err := archive.WriteHeader(&tar.Header{Name: listed.Name, Mode: 0o644, Size: int64(len(data)), ModTime: info.ModTime(), Format: tar.FormatPAX}); err != nil {
		return err
	}
	_, err = archive.Write(data)
	return err
}
