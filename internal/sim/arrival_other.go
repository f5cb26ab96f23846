//go:build !linux

package sim

import (
	"context"
	"net"
	"time"
)

// stampArrivals needs Linux. Elsewhere a request arrives when it is read.
func stampArrivals(l net.Listener) net.Listener { return l }

func arrival(context.Context) time.Time { return time.Now() }
