package recipe

import (
	"cmp"
	"net/url"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
)

// checkRoute refuses an endpoint whose URL is the route of another API than the
// load's. The backend names the curve, so it cannot follow from the URL as in bench.
func (r *resolver) checkRoute(out Resolved) {
	u, err := url.Parse(out.Launch.Endpoint)
	if err != nil { // which has been reported
		return
	}
	server := endpoint.Server{BaseURL: out.Launch.Endpoint}
	if err := cmp.Or(endpoint.CheckRoute(u.Path), server.CheckAPI(out.Bench.API())); err != nil {
		r.faults.Add(r.recipe.endpoint.place, "bad-endpoint", err.Error(), "give the server's address without a route, and name the API with backend under bench")
	}
}
