package local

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

// LockDirVariable names the folder in which the runs of one machine reserve its
// GPUs. Runs that are given different folders do not wait for each other.
const LockDirVariable = "INFERSWEEP_LOCK_DIR"

// reservationSuffix must not change, since other builds share the folder.
const reservationSuffix = ".claim"

// A reservation says who is using some of the machine's devices. It is a file, and
// counts for as long as any process holds a lock on it. So it ends with its
// holders, however they end.
type reservation struct {
	Devices []string `json:"devices"`
	Run     int64    `json:"run"`
	Job     string   `json:"job"`
	Project string   `json:"project"`
	User    string   `json:"user"`
	PID     int      `json:"pid"`
}

func newReservation(run int64, job string, devices []string) reservation {
	r := reservation{Devices: devices, Run: run, Job: job, User: strconv.Itoa(os.Getuid()), PID: os.Getpid()}
	r.Project, _ = os.Getwd() // it only helps a person to find the run
	if u, err := user.Current(); err == nil {
		r.User = u.Username
	}
	return r
}

func (r reservation) String() string {
	return fmt.Sprintf("job %s of run %d (user %s, process %d, in %s)", r.Job, r.Run, r.User, r.PID, r.Project)
}

// A reservationDir is the folder of all reservations. Only one process has it open at a time.
type reservationDir struct {
	*os.File
	reservations []reservation
}

var errReservationsBusy = errors.New("another process is reading the reservations")

// lockDir is the same for every user. A service's /tmp may be private, so
// /run/lock is better where all may write to it.
func lockDir() string {
	shared := "/tmp"
	if info, err := os.Stat("/run/lock"); err == nil && info.Mode()&0o002 != 0 {
		shared = "/run/lock"
	}
	return cmp.Or(os.Getenv(LockDirVariable), filepath.Join(shared, "infersweep-gpus"))
}

// openReservations reads the reservations that count. The caller must close the result.
func openReservations() (*reservationDir, error) {
	path := lockDir()
	if err := os.Mkdir(path, 0o777); err == nil {
		_ = os.Chmod(path, 0o777|os.ModeSticky) // without it, another user's reservation fails and says so
	} else if !errors.Is(err, os.ErrExist) {
		return nil, reservationError(err)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, reservationError(err)
	}
	dir := &reservationDir{File: file}
	if err := dir.read(); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func reservationError(err error) error {
	return diag.WithFix(fmt.Errorf("claim this machine's GPUs: %w", err),
		"let every user write to %s, or give all runs on this machine another local folder in %s", lockDir(), LockDirVariable)
}

func (d *reservationDir) read() error {
	if err := tryLock(d.File, syscall.LOCK_EX); errors.Is(err, syscall.EWOULDBLOCK) {
		return errReservationsBusy
	} else if err != nil {
		return reservationError(err)
	}
	names, err := d.Readdirnames(0)
	if err != nil {
		return reservationError(err)
	}
	slices.Sort(names)
	for _, name := range names {
		if strings.HasSuffix(name, reservationSuffix) {
			d.readReservation(filepath.Join(d.Name(), name))
		}
	}
	return nil
}

func (d *reservationDir) readReservation(path string) {
	const largest = 1 << 20
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close()
	var r reservation
	if tryLock(file, syscall.LOCK_SH) == nil {
		_ = os.Remove(path) // another user's is left for their next run
	} else if json.NewDecoder(io.LimitReader(file, largest)).Decode(&r) == nil {
		d.reservations = append(d.reservations, r)
	}
}

// tryLock does not use the flock package, since a worker must inherit the open file.
func tryLock(file *os.File, how int) error { return syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB) }

// holder returns a reservation on any of the devices, or nil.
func (d *reservationDir) holder(devices ...string) *reservation {
	for _, r := range d.reservations {
		if slices.ContainsFunc(devices, func(device string) bool { return slices.Contains(r.Devices, device) }) {
			return &r
		}
	}
	return nil
}

// add makes a reservation, which counts until the file is closed here and in every
// process that has inherited it.
func (d *reservationDir) add(r reservation) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(d.Name(), rand.Text()+reservationSuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return nil, reservationError(err)
	}
	if err := errors.Join(file.Chmod(0o644), tryLock(file, syscall.LOCK_EX), json.NewEncoder(file).Encode(r)); err != nil {
		_ = file.Close()
		return nil, reservationError(err)
	}
	return file, nil
}
