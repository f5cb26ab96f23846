package worker

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const (
	// profilePatience is how long an engine that has stopped profiling may take to write more.
	profilePatience = time.Minute
	// mostProfileBytes bounds one unpacked profile.
	mostProfileBytes = 2 << 30
)

// A writtenProfile is a file that an engine has begun, and may not have finished.
type writtenProfile struct {
	process string
	size    int64
}

// writtenProfiles returns those of all processes, by path.
func (d *deployment) writtenProfiles() map[string]writtenProfile {
	all := map[string]writtenProfile{}
	for _, m := range d.members {
		_, dir := d.profileFolders(m)
		names, _ := fs.Glob(os.DirFS(dir), "*"+runfolder.ProfileSuffix) // the pattern is well formed
		for _, name := range names {
			path := filepath.Join(dir, name)
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
				all[path] = writtenProfile{m.Name(), info.Size()}
			}
		}
	}
	return all
}

// keepProfiles waits until every worker's process has written whole profiles
// besides the earlier ones, and puts those in dir.
func (d *deployment) keepProfiles(ctx context.Context, earlier map[string]writtenProfile, dir string) error {
	const pause = 500 * time.Millisecond
	var last map[string]writtenProfile
	for changed := time.Now(); ; {
		now := d.writtenProfiles()
		maps.DeleteFunc(now, func(path string, _ writtenProfile) bool { return earlier[path].process != "" })
		if maps.Equal(now, last) {
			err := d.copyProfiles(now, dir)
			if err == nil || time.Since(changed) > profilePatience {
				return err
			}
		} else {
			last, changed = now, time.Now()
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// copyProfiles names each profile after its process, and leaves none if one is missing or broken.
func (d *deployment) copyProfiles(written map[string]writtenProfile, dir string) error {
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	counts := map[string]int{}
	var errs []error
	for _, path := range slices.Sorted(maps.Keys(written)) {
		process := written[path].process
		name := fmt.Sprint(process, "-", counts[process], runfolder.ProfileSuffix)
		counts[process]++
		errs = append(errs, copyProfile(path, filepath.Join(dir, name)))
	}
	for _, m := range d.members {
		if m.IsWorker() && counts[m.Name()] == 0 {
			errs = append(errs, fmt.Errorf("%s wrote none", d.title(m)))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}

// copyProfile checks a profile, and writes it without the secrets that this process knows.
func copyProfile(from, to string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	err = runfolder.WriteExact(to, func(w io.Writer) error {
		unpacked, err := gzip.NewReader(file)
		if err != nil {
			return err
		}
		packed := gzip.NewWriter(w)
		hiding := secret.NewWriter(packed)
		err = checkTrace(io.TeeReader(io.LimitReader(unpacked, mostProfileBytes), hiding))
		return errors.Join(err, hiding.Flush(), packed.Close())
	})
	if err != nil {
		return fmt.Errorf("%s is not a whole trace: %w", filepath.Base(from), errors.Unwrap(err))
	}
	return nil
}

// checkTrace reads all of a trace in Chrome's JSON format, one event at a time.
func checkTrace(r io.Reader) error {
	decoder := json.NewDecoder(r)
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return errors.New("it is no JSON object")
	}
	events := 0
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		if key == "traceEvents" {
			events, err = countItems(decoder)
		} else {
			err = decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	if _, err := decoder.Token(); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("it does not end with its object"), err)
	}
	if events == 0 {
		return errors.New("it has no traceEvents")
	}
	return nil
}

func countItems(decoder *json.Decoder) (count int, err error) {
	if token, _ := decoder.Token(); token != json.Delim('[') {
		return 0, errors.New("its traceEvents are no list")
	}
	for ; decoder.More(); count++ {
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return 0, err
		}
	}
	_, err = decoder.Token()
	return count, err
}
