package agentic

// Outcome returns the kind of the line's error, which is empty if it has none,
// and whether the line is part of the warm-up.
func (l *Line) Outcome() (failure string, warmup bool) {
	if l.failed() {
		failure = l.category()
	}
	return failure, l.warmup()
}
