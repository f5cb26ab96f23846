//go:build !linux

package stream

// newTunedPath is the portable path where there is no epoll.
func newTunedPath(c *Client) (path, error) { return newPortablePath(c) }

// ackAtOnce does nothing where sockets have no such option.
func ackAtOnce(int) {}
