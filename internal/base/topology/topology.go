// Package topology holds the one count of GPUs that allocation, results and
// cost all use.
package topology

// GPUs returns the GPUs of one engine worker with these tensor, pipeline and
// prefill-context parallel sizes. A pp or pcp of zero means 1. Expert
// parallelism, decode-context parallelism and data-parallel attention share
// those GPUs and add none.
func GPUs(tp, pp, pcp int) int {
	return tp * max(pp, 1) * max(pcp, 1)
}
