package testbed

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/shell"
)

// SSHHosts are machines that only a test's own ssh reaches.
type SSHHosts struct {
	// Bin is a folder with an ssh that knows the hosts, and reads nothing of the user's.
	Bin string
	// KnownHosts is that ssh's file of host keys.
	KnownHosts string
	// Homes has each host's home folder as this machine sees it. The hosts all see theirs at one path.
	Homes map[string]string
}

// SSH starts an sshd on loopback for each name. Each has a host name and mounts of
// its own, in which the folder hidden is empty. Its logins have the variables env,
// and ~/bin on their PATH. It needs root.
func SSH(tb testing.TB, hidden string, env []string, names ...string) SSHHosts {
	tb.Helper()
	Slow(tb)
	ssh, sshd, keygen := Program(tb, "ssh"), Program(tb, "/usr/sbin/sshd"), Program(tb, "ssh-keygen")
	if exec.Command(Program(tb, "unshare"), "--mount", "--uts", "true").Run() != nil {
		tb.Skip("needs root, for a mount namespace")
	}
	dir := shortTempDir(tb)
	hosts := SSHHosts{Bin: dir + "/bin", KnownHosts: dir + "/known_hosts", Homes: map[string]string{}}
	err := errors.Join(os.Mkdir(hosts.Bin, 0o755), os.Mkdir(dir+"/home", 0o755))
	for _, key := range []string{"host_key", "user_key"} {
		err = errors.Join(err, exec.Command(keygen, "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)).Run())
	}
	hostKey, readErr := os.ReadFile(dir + "/host_key.pub")
	client := ""
	ports := map[string]int{}
	for i, name := range names {
		ports[name], hosts.Homes[name] = FreePort(tb), filepath.Join(dir, name)
		client += fmt.Sprintf("Host %s\nHostName 127.0.0.%d\nPort %d\n", name, i+1, ports[name])
		err = errors.Join(err, os.Mkdir(hosts.Homes[name], 0o755))
	}
	// Any other name leads to a port of loopback on which nothing listens.
	client += fmt.Sprintf("Host *\nHostName 127.0.0.1\nPort %d\nUser root\nHostKeyAlias test\nIdentityFile %[2]s/user_key\nIdentitiesOnly yes\nIdentityAgent none\n"+
		"UserKnownHostsFile %[2]s/known_hosts\nGlobalKnownHostsFile /dev/null\nKexAlgorithms curve25519-sha256\nCiphers aes128-gcm@openssh.com\n", FreePort(tb), dir)
	for name, text := range map[string]string{
		"config": client, "known_hosts": "test " + string(hostKey),
		"bin/ssh": fmt.Sprintf("#!/bin/sh\nexec %s -F %s/config \"$@\"\n", ssh, dir),
		"passwd":  fmt.Sprintf("root:*:0:0::%[1]s/home:%[1]s/login\nsshd:*:100:65534::/run/sshd:/bin/false\n", dir),
		// Many accounts' start-up files print something.
		"login": "#!/bin/sh\nprintf Welcome\n" + shell.Line(nil, slices.Concat([]string{"exec", "env"}, env, []string{"/bin/sh", "-c", `PATH=$HOME/bin:$PATH exec /bin/sh "$@"`, "sh"})) + " \"$@\"\n",
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755))
	}
	if err = errors.Join(err, readErr); err != nil {
		tb.Fatal(err)
	}
	for i, name := range names {
		address := fmt.Sprintf("127.0.0.%d:%d", i+1, ports[name])
		const script = `echo "$1" >/proc/sys/kernel/hostname && mount --bind "$2/$1" "$2/home" && mount --bind "$2/passwd" /etc/passwd &&
			mount -t tmpfs none "$3" && mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd && mkdir -m 1777 /run/lock && shift 3 && exec "$@"`
		cmd := exec.Command("unshare", "--mount", "--uts", "sh", "-c", script, "sh", name, dir, hidden, sshd, "-D", "-e", "-f", "/dev/null",
			"-h", dir+"/host_key", "-o", "ListenAddress="+address, "-o", "AuthorizedKeysFile="+dir+"/user_key.pub", "-o", "StrictModes=no",
			"-o", "PidFile=none", "-o", "PasswordAuthentication=no", "-o", "PermitUserRC=no", "-o", "LogLevel=ERROR")
		startSSHD(tb, cmd, address, filepath.Join(dir, name+".log"))
	}
	return hosts
}

func startSSHD(tb testing.TB, cmd *exec.Cmd, address, logPath string) {
	tb.Helper()
	log, err := os.Create(logPath)
	if err != nil {
		tb.Fatal(err)
	}
	defer log.Close()
	cmd.Dir, cmd.Stderr = "/", log
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_ = conn.Close()
			return
		}
		if said, _ := os.ReadFile(logPath); time.Now().After(deadline) {
			tb.Fatalf("sshd did not start: %s", strings.TrimSpace(string(said)))
		}
	}
}
