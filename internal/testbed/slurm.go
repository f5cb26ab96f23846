package testbed

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const slurmConf = `ClusterName=test
SlurmctldHost=%[2]s(127.0.0.1)
SlurmctldPort=%[3]d
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket=%[1]s/munge.sock
StateSaveLocation=%[1]s/state
SlurmdSpoolDir=%[1]s/spool-%%n
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/slurmd-%%n.pid
SlurmctldLogFile=%[1]s/slurmctld.log
SlurmdLogFile=%[1]s/slurmd-%%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
JobCompType=jobcomp/filetxt
JobCompLoc=%[1]s/completed.txt
ReturnToService=2
KillWait=5
MailProg=/bin/true
GresTypes=gpu
`

// Slurm starts a cluster of the nodes n1 to n4, each with eight fake GPUs, in
// the default partition "main". All of it listens on loopback, and ends with the
// test. The result is the variable that points Slurm's commands at it.
func Slurm(tb testing.TB) string {
	tb.Helper()
	for _, program := range []string{"slurmctld", "slurmd", "munged", "sbatch"} {
		Program(tb, program)
	}
	// The daemons bind to whatever the host's name resolves to.
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	if addresses, _ := net.LookupIP(host); os.Geteuid() != 0 || len(addresses) == 0 || !addresses[0].IsLoopback() {
		tb.Skip("needs root, and a host name that resolves to loopback")
	}
	dir := shortTempDir(tb)
	c := cluster{tb, dir, "SLURM_CONF=" + filepath.Join(dir, "slurm.conf")}
	c.configure(host)

	c.run("mungekey", "--create", "--keyfile", dir+"/munge.key")
	c.daemon("munged", "--foreground", "--force", "--key-file", dir+"/munge.key", "--socket", dir+"/munge.sock",
		"--pid-file", dir+"/munged.pid", "--seed-file", dir+"/munge.seed")
	c.await("munge", func() bool { _, err := os.Stat(dir + "/munge.sock"); return err == nil })
	c.daemon("slurmctld", "-D", "-c")
	for i := range 4 {
		c.daemon("slurmd", "-D", "-N", fmt.Sprintf("n%d", i+1))
	}
	c.await("four idle nodes", func() bool { return c.run("sinfo", "-h", "-t", "idle", "-o", "%D") == "4\n" })
	tb.Cleanup(func() {
		c.run("scancel", "--partition=main")
		c.await("an empty queue", func() bool { return c.run("squeue", "-h") == "" })
	})
	return c.env
}

type cluster struct {
	tb       testing.TB
	dir, env string
}

func (c cluster) configure(host string) {
	conf := fmt.Sprintf(slurmConf, c.dir, host, FreePort(c.tb))
	for i := range 4 {
		conf += fmt.Sprintf("NodeName=n%d NodeHostname=%s NodeAddr=127.0.0.1 Port=%d CPUs=16 RealMemory=4000 Gres=gpu:h100:8\n", i+1, host, FreePort(c.tb))
		c.check(os.Mkdir(fmt.Sprintf("%s/spool-n%d", c.dir, i+1), 0o755))
	}
	conf += "PartitionName=main Nodes=n[1-4] Default=YES MaxTime=INFINITE State=UP\n"
	c.check(os.Chmod(c.dir, 0o755))
	c.check(os.WriteFile(c.dir+"/slurm.conf", []byte(conf), 0o644))
	c.check(os.WriteFile(c.dir+"/gres.conf", []byte("NodeName=n[1-4] Name=gpu Type=h100 File="+c.dir+"/gpu[0-7]\n"), 0o644))
	for i := range 8 {
		const devNull = 1<<8 | 3
		c.check(syscall.Mknod(fmt.Sprintf("%s/gpu%d", c.dir, i), syscall.S_IFCHR|0o666, devNull))
	}
}

func (c cluster) check(err error) {
	if err != nil {
		c.tb.Fatal(err)
	}
}

func (c cluster) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env, cmd.Dir = append(cmd.Environ(), c.env), c.dir
	return cmd
}

// run returns a command's output. A failure shows in what is awaited next.
func (c cluster) run(name string, args ...string) string {
	out, _ := c.command(name, args...).Output()
	return string(out)
}

func (c cluster) daemon(name string, args ...string) {
	cmd := c.command(name, args...)
	c.check(cmd.Start())
	c.tb.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

func (c cluster) await(what string, ready func() bool) {
	for deadline := time.Now().Add(2 * time.Minute); !ready(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(c.dir + "/slurmctld.log")
			c.tb.Fatalf("waited in vain for %s:\n%s", what, log)
		}
	}
}
