package container

import (
	"os"
	"slices"
)

// restoreScript gives root's files in each folder to the folder's owner, as the
// container numbers users. The first folder is shared with other programs, so
// only what is no older than the file $0 is touched there. BusyBox's find
// compares whole seconds, so it is given a file from the second before.
const restoreScript = `give() { d=$1; shift; find "$d" -xdev -user 0 "$@" -exec chown -h "$(stat -c %u:%g "$d")" {} +; }
touch -d "@$(($(stat -c %Y "$0") - 1))" /dev/shm/since
[ -z "$1" ] || give "$1" -newer /dev/shm/since; shift
for dir; do give "$dir"; done`

// Restore returns a command that makes the user the owner of the files that
// Docker's root wrote, which they could otherwise neither change nor remove. It is
// nil if there is no need. It covers all of the own folders, and in the shared one,
// which may be "", only the files that are newer than the file since.
func (s Settings) Restore(image Image, since, shared string, own ...string) []string {
	if s.Runtime != Docker || os.Geteuid() == 0 {
		return nil
	}
	args := []string{Docker, "run", "--rm", "--pull=never", "--label=infersweep", "--network=none", "--user=0", "--volume=" + since + ":" + since + ":ro"}
	for _, dir := range append([]string{shared}, own...) {
		if dir != "" {
			args = append(args, "--volume="+dir+":"+dir)
		}
	}
	return slices.Concat(args, []string{"--entrypoint=sh", image.Ref, "-c", restoreScript, since, shared}, own)
}
