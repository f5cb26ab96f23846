package testbed

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// PostgresPassword is the password in the URLs of [Postgres].
const PostgresPassword = "hunter2-of-the-testbed"

// Postgres starts a server that listens only on a socket of its own, and ends
// with the test. The result gives the URL of a new, empty schema at each call.
func Postgres(tb testing.TB) func(testing.TB) string {
	tb.Helper()
	initdb := "initdb"
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 { // Debian keeps it off the PATH
		initdb = found[len(found)-1]
	}
	p := postgres{bin: filepath.Dir(Program(tb, initdb)), dir: shortTempDir(tb)}
	if err := os.WriteFile(p.dir+"/password", []byte(PostgresPassword), 0o644); err != nil {
		tb.Fatal(err)
	}
	if os.Geteuid() == 0 { // which PostgreSQL refuses
		const nobody = 65534
		p.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(p.dir, nobody, nobody); err != nil {
			tb.Fatal(err)
		}
	}
	p.run(tb, "initdb", "--pgdata=data", "--username=test", "--pwfile=password", "--auth=password", "--no-sync", "--no-locale", "--encoding=UTF8")
	server := p.command("postgres", "-D", "data", "-k", p.dir, "-c", "listen_addresses=", "-c", "fsync=off")
	if err := server.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait()
	})
	for deadline := time.Now().Add(2 * time.Minute); p.command("pg_isready").Run() != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatal("PostgreSQL did not start")
		}
	}
	var schemas atomic.Int64
	return func(tb testing.TB) string {
		tb.Helper()
		schema := fmt.Sprint("test", schemas.Add(1))
		p.run(tb, "psql", "--no-psqlrc", "--command=CREATE SCHEMA "+schema)
		return "postgres://test:" + PostgresPassword + "@/postgres?" + url.Values{"host": {p.dir}, "port": {"5432"}, "search_path": {schema}}.Encode()
	}
}

type postgres struct {
	bin, dir string
	user     *syscall.Credential
}

func (p postgres) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, name), args...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.user}
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "PGHOST=" + p.dir, "PGUSER=test", "PGDATABASE=postgres", "PGPASSWORD=" + PostgresPassword}
	return cmd
}

func (p postgres) run(tb testing.TB, name string, args ...string) {
	tb.Helper()
	if out, err := p.command(name, args...).CombinedOutput(); err != nil {
		tb.Fatalf("%s: %v\n%s", name, err, out)
	}
}
