package testbed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Nobody is the id of the user and group that a test which is root gives to a
// program that must not be.
const Nobody = 65534

// A Forge is a Gitea server on loopback, whose only user is the administrator "root".
type Forge struct {
	URL    string
	tb     testing.TB
	tokens map[string]string
}

const giteaSettings = `WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 60
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[log]
LEVEL = Warn
`

const giteaPassword = "only-for-tests"

// Gitea starts a server for the test.
func Gitea(tb testing.TB) *Forge {
	tb.Helper()
	program, dir := Program(tb, "gitea"), shortTempDir(tb)
	check := func(err error) {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
	}
	port, settings := FreePort(tb), filepath.Join(dir, "app.ini")
	check(os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, dir, port), 0o644))
	as := &syscall.SysProcAttr{Setpgid: true}
	if os.Getuid() == 0 { // which Gitea refuses to run as
		as.Credential = &syscall.Credential{Uid: Nobody, Gid: Nobody}
		check(os.Chown(dir, Nobody, Nobody))
		check(os.Chown(settings, Nobody, Nobody))
		// The installed copy may lie under root's home.
		data, err := os.ReadFile(program)
		check(err)
		program = filepath.Join(dir, "gitea")
		check(os.WriteFile(program, data, 0o755))
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--config", settings}, args...)...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, []string{"HOME=" + dir, "USER=nobody", "PATH=" + os.Getenv("PATH")}, as
		return cmd
	}
	for _, args := range []string{"migrate", "admin user create --admin --username root --email root@example.test --must-change-password=false --password " + giteaPassword} {
		if out, err := command(strings.Fields(args)...).CombinedOutput(); err != nil {
			tb.Fatalf("gitea %s: %v\n%s", args, err, out)
		}
	}
	var log bytes.Buffer
	server := command("web")
	server.Stdout, server.Stderr = &log, &log
	check(server.Start())
	tb.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
		_ = server.Wait()
		if tb.Failed() {
			tb.Logf("Gitea's log:\n%s", &log)
		}
	})
	f := &Forge{URL: fmt.Sprintf("http://127.0.0.1:%d", port), tb: tb, tokens: map[string]string{}}
	for deadline := time.Now().Add(4 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if response, err := http.Get(f.URL + "/api/v1/version"); err == nil {
			check(response.Body.Close())
			return f
		} else if time.Now().After(deadline) {
			tb.Fatal(err)
		}
	}
}

// Token returns a user's token. A user who does not exist is made first.
func (f *Forge) Token(user string) string {
	f.tb.Helper()
	if f.tokens[user] == "" {
		if user != "root" {
			f.Call("root", "POST /admin/users", map[string]any{"username": user, "email": user + "@example.test", "password": giteaPassword, "must_change_password": false}, nil)
		}
		var token struct{ SHA1 string }
		if err := f.send(user, giteaPassword, "POST /users/"+user+"/tokens", map[string]any{"name": "test", "scopes": []string{"all"}}, &token); err != nil {
			f.tb.Fatal(err)
		}
		f.tokens[user] = token.SHA1
	}
	return f.tokens[user]
}

// Call makes a request that must succeed, such as "GET /user", as a user. in and out may be nil.
func (f *Forge) Call(user, request string, in, out any) {
	f.tb.Helper()
	if err := f.Try(user, request, in, out); err != nil {
		f.tb.Fatal(err)
	}
}

// Try is [Forge.Call] for a request that may fail.
func (f *Forge) Try(user, request string, in, out any) error {
	f.tb.Helper()
	return f.send(user, f.Token(user), request, in, out)
}

func (f *Forge) send(user, password, request string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequest(method, f.URL+"/api/v1"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.SetBasicAuth(user, password)
	r.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil || response.StatusCode >= 300 {
		return fmt.Errorf("%s: %s: %s", request, response.Status, body)
	} else if out == nil {
		return nil
	}
	return json.Unmarshal(body, out)
}
