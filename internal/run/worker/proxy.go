package worker

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
)

// bypassProxy keeps requests to the job's own machines away from the proxy that
// a cluster often sets for downloads, which would be timed as part of the engine.
// It works through the environment, so that routers and eval tasks follow it too.
// net/http reads those variables once, so call it before any request.
func (d *deployment) bypassProxy(ctx context.Context) error {
	proxies := []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}
	if !slices.ContainsFunc(proxies, func(name string) bool { return os.Getenv(name) != "" }) {
		return nil
	}
	nodes, err := d.nodes(ctx)
	if err != nil {
		return err
	}
	own := append([]string{"localhost", "127.0.0.1", "0.0.0.0"}, d.attachedHosts()...)
	for _, node := range nodes {
		own = append(own, node.Address)
	}
	upper, lower := os.Getenv("NO_PROXY"), os.Getenv("no_proxy")
	return errors.Join(os.Setenv("NO_PROXY", withHosts(cmp.Or(upper, lower), own)), os.Setenv("no_proxy", withHosts(cmp.Or(lower, upper), own)))
}

// withHosts adds hosts to a value of NO_PROXY.
func withHosts(list string, hosts []string) string {
	if list == "*" { // which Python and curl take only by itself
		return list
	}
	all := strings.Split(list, ",")
	for _, host := range hosts {
		if !slices.Contains(all, host) {
			all = append(all, host)
		}
	}
	return strings.TrimPrefix(strings.Join(all, ","), ",")
}
