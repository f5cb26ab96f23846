package container

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// isolatedShmSize is an upper bound, and takes no memory until it is used.
// Docker's default of 64 MB is too little for NCCL.
const isolatedShmSize = "32g"

// CanIsolate reports whether the runtime can keep this many processes from the
// host's IPC and network, and still let them reach each other.
func (s Settings) CanIsolate(processes int) bool {
	return !s.InFiles() || s.Runtime == Apptainer && processes == 1
}

var hostNamespace = regexp.MustCompile(`^--(network|net|ipc|pid)[= ]host$`)

// isolated returns the settings without what a pool may grant to trusted jobs:
// the host's namespaces, and mounts that can be written to.
func (s Settings) isolated() Settings {
	all := s.Options
	s.Mounts, s.Options = slices.Clone(s.Mounts), nil
	for i, mount := range s.Mounts {
		s.Mounts[i] = strings.TrimSuffix(mount, ":ro") + ":ro"
	}
	for i := 0; i < len(all); i++ {
		if i+1 < len(all) && hostNamespace.MatchString(all[i]+" "+all[i+1]) {
			i++
		} else if !hostNamespace.MatchString(all[i]) {
			s.Options = append(s.Options, all[i])
		}
	}
	return s
}

// namespaces returns the options of Docker and podman for the network and IPC.
func (s Settings) namespaces(p Process) []string {
	var args []string
	switch {
	case p.Joins != "" && p.OwnNetwork:
		args = append(args, "--network=container:"+p.Joins)
	case slices.ContainsFunc(s.Options, namesNetwork) && p.OwnNetwork: // Docker takes only one
	case p.OwnNetwork:
		args = append(args, "--network=none")
	default:
		args = append(args, "--network=host")
	}
	switch {
	case p.Joins != "":
		return append(args, "--ipc=container:"+p.Joins)
	case p.Isolated:
		return append(args, "--ipc=shareable", "--shm-size="+cmp.Or(s.ShmSize, isolatedShmSize))
	case s.ShmSize != "":
		return append(args, "--shm-size="+s.ShmSize)
	}
	return append(args, "--ipc=host")
}

func namesNetwork(option string) bool {
	name, _, _ := strings.Cut(option, "=")
	return name == "--network" || name == "--net"
}
