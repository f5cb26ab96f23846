package executor

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// LockDirVariable names the folder in which the runs of one machine claim its
// GPUs. Runs that are given different folders do not wait for each other.
const LockDirVariable = "INFERSWEEP_LOCK_DIR"

const claimSuffix = ".claim"

// A claim says who is using some of the machine's devices. It is a file, and
// counts for as long as any process holds a lock on it. So it ends with its
// holders, however they end.
type claim struct {
	Devices []string `json:"devices"`
	Run     int64    `json:"run"`
	Job     string   `json:"job"`
	Project string   `json:"project"`
	User    string   `json:"user"`
	PID     int      `json:"pid"`
}

func newClaim(run int64, job string, devices []string) claim {
	c := claim{Devices: devices, Run: run, Job: job, User: strconv.Itoa(os.Getuid()), PID: os.Getpid()}
	c.Project, _ = os.Getwd() // it only helps a person to find the run
	if u, err := user.Current(); err == nil {
		c.User = u.Username
	}
	return c
}

func (c claim) String() string {
	return fmt.Sprintf("job %s of run %d (user %s, process %d, in %s)", c.Job, c.Run, c.User, c.PID, c.Project)
}

// A claimDir is the folder of all claims. Only one process has it open at a time.
type claimDir struct {
	*os.File
	claims []claim
}

var errClaimsBusy = errors.New("another process is reading the claims")

// lockDir is the same for every user. A service's /tmp may be private, so
// /run/lock is better where all may write to it.
func lockDir() string {
	shared := "/tmp"
	if info, err := os.Stat("/run/lock"); err == nil && info.Mode()&0o002 != 0 {
		shared = "/run/lock"
	}
	return cmp.Or(os.Getenv(LockDirVariable), filepath.Join(shared, "infersweep-gpus"))
}

// openClaims reads the claims that count. The caller must close the result.
func openClaims() (*claimDir, error) {
	path := lockDir()
	if err := os.Mkdir(path, 0o777); err == nil {
		_ = os.Chmod(path, 0o777|os.ModeSticky) // without it, another user's claim fails and says so
	} else if !errors.Is(err, os.ErrExist) {
		return nil, claimError(err)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, claimError(err)
	}
	dir := &claimDir{File: file}
	if err := dir.read(); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func claimError(err error) error {
	return diag.WithFix(fmt.Errorf("claim this machine's GPUs: %w", err),
		"let every user write to %s, or give all runs on this machine another local folder in %s", lockDir(), LockDirVariable)
}

func (d *claimDir) read() error {
	if err := tryLock(d.File, syscall.LOCK_EX); errors.Is(err, syscall.EWOULDBLOCK) {
		return errClaimsBusy
	} else if err != nil {
		return claimError(err)
	}
	names, err := d.Readdirnames(0)
	if err != nil {
		return claimError(err)
	}
	slices.Sort(names)
	for _, name := range names {
		if strings.HasSuffix(name, claimSuffix) {
			d.readClaim(filepath.Join(d.Name(), name))
		}
	}
	return nil
}

func (d *claimDir) readClaim(path string) {
	const largest = 1 << 20
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close()
	var c claim
	if tryLock(file, syscall.LOCK_SH) == nil {
		_ = os.Remove(path) // another user's is left for their next run
	} else if json.NewDecoder(io.LimitReader(file, largest)).Decode(&c) == nil {
		d.claims = append(d.claims, c)
	}
}

// tryLock does not use the flock package, since a worker must inherit the open file.
func tryLock(file *os.File, how int) error { return syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB) }

// holder returns a claim on any of the devices, or nil.
func (d *claimDir) holder(devices ...string) *claim {
	for _, c := range d.claims {
		if slices.ContainsFunc(devices, func(device string) bool { return slices.Contains(c.Devices, device) }) {
			return &c
		}
	}
	return nil
}

// add makes a claim, which counts until the file is closed here and in every
// process that has inherited it.
func (d *claimDir) add(c claim) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(d.Name(), rand.Text()+claimSuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, claimError(err)
	}
	if err := errors.Join(file.Chmod(0o644), tryLock(file, syscall.LOCK_EX), json.NewEncoder(file).Encode(c)); err != nil {
		_ = file.Close()
		return nil, claimError(err)
	}
	return file, nil
}
