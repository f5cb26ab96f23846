package workload

// Rewarming returns a copy for an engine that has just served the same requests at
// another concurrency. Such an engine needs one wave of warm-up, for the new batch
// sizes, where upstream's method has two. A warm-up of any other length is kept.
func Rewarming(w Workload) Workload {
	fixed, ok := w.(*Fixed)
	if !ok || fixed.Warmups != 2*fixed.Concurrency {
		return w
	}
	rewarming := *fixed
	rewarming.Warmups = fixed.Concurrency
	return &rewarming
}
