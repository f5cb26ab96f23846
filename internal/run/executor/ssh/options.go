package ssh

import (
	"cmp"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
)

// Options say where a pool's machines are. All else is for the user's ssh to know.
type Options struct {
	Hosts []string `json:"hosts"`
	// Folder is where our files go on each host. A relative one starts at the account's home.
	Folder string `json:"folder,omitempty"`
}

const defaultFolder = ".cache/infersweep/remote"

var (
	// hostPattern keeps ssh from reading a host as an option.
	hostPattern = regexp.MustCompile(`^\w[\w.@:/%\[\]-]*$`)
	// folderPattern is what containers can mount, and every login shell leaves alone.
	folderPattern = regexp.MustCompile(`^[\w./][\w./ +@-]*$`)
	portPattern   = regexp.MustCompile(`^[^:]*:\d+$`)
)

func readOptions(f *yamlnode.Fields) any {
	var o Options
	hosts := f.Need("hosts")
	for _, item := range hosts.Items() {
		switch host := item.Scalar(); {
		case portPattern.MatchString(host):
			item.Fail("bad-host", "ssh would take this port for a part of the name", "write ssh://"+host)
		case !hostPattern.MatchString(host):
			item.Fail("bad-host", "this is not a host", "write it as for ssh: gpu1, ubuntu@gpu1 or ssh://ubuntu@gpu1:2222; other options go in ~/.ssh/config")
		case slices.Contains(o.Hosts, host):
			item.Fail("bad-host", "this host is listed twice", "remove one")
		}
		o.Hosts = append(o.Hosts, item.Scalar())
	}
	if hosts != nil && len(o.Hosts) == 0 {
		hosts.Fail("bad-host", "the pool has no host", "write them like [ubuntu@gpu1]")
	}
	folder := f.Get("folder")
	o.Folder = strings.TrimPrefix(folder.Text(), "~/")
	if o.Folder != "" && !folderPattern.MatchString(o.Folder) {
		folder.Fail("bad-value", "this folder's name has a character that a shell or a container would misread", "write it like /data/infersweep")
	}
	return o
}

// newLink leaves keys, jump hosts and the checking of host keys to the user's settings.
func newLink(host, folder string) *remote.Link {
	return remote.NewLink(host, cmp.Or(folder, defaultFolder), func(script string) *exec.Cmd {
		return exec.Command("ssh", "-T", "-a", "-x", "-e", "none",
			"-o", "BatchMode=yes", "-o", "ConnectTimeout=30", "-o", "ServerAliveInterval=10", "-o", "ServerAliveCountMax=6",
			// What a host's settings ask for an interactive login would get in the way.
			"-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none",
			"--", host, shell.Line(nil, []string{"exec", "sh", "-c", script}))
	})
}
