package kubernetes

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kubernetes/depot"
)

var (
	pullFailures = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
	// passingPullFailure matches what another try may not meet.
	passingPullFailure = regexp.MustCompile(`(?i)too ?many ?requests|QPS exceeded|connection reset|unexpected EOF|Bad Gateway|Service Unavailable`)
)

// podFailure says why a pod will not do its work, or returns nil if it still may.
func podFailure(pod *object, gone bool) *executor.Outcome {
	for _, c := range pod.containers() {
		if failure := containerFailure(c); failure != nil {
			return failure
		}
	}
	ended := pod.main().State.Terminated
	disruption := pod.condition("DisruptionTarget", "True")
	switch {
	case pod.Status.Reason == "DeadlineExceeded":
		return &executor.Outcome{Problem: "the job reached its time limit, and Kubernetes ended it", Fix: "raise the timeouts in the recipe"}
	case ended != nil && ended.ExitCode == 0 || gaveBack(pod):
		return nil
	case disruption != nil:
		return &executor.Outcome{Problem: "the pod was evicted: " + cmp.Or(disruption.Message, disruption.Reason), Machine: true}
	case pod.Status.Reason != "" && pod.Status.Phase == "Failed":
		return &executor.Outcome{Problem: fmt.Sprintf("the node ended the pod (%s): %s", pod.Status.Reason, pod.Status.Message), Machine: true}
	case gone || pod.Metadata.DeletionTimestamp != "":
		return &executor.Outcome{Problem: "the pod was deleted from outside the run", Machine: true}
	case ended != nil:
		problem := fmt.Sprintf("the pod exited with status %d: %s", ended.ExitCode, strings.TrimSpace(cmp.Or(ended.Message, ended.Reason)))
		const firstSignal = 129
		return &executor.Outcome{Problem: problem, Machine: ended.ExitCode == depot.ExitMachine || ended.ExitCode >= firstSignal}
	}
	return nil
}

func containerFailure(c containerStatus) *executor.Outcome {
	waiting, ended := c.State.Waiting, c.State.Terminated
	switch {
	case ended != nil && ended.Reason == "OOMKilled":
		return &executor.Outcome{Problem: "the pod ran out of memory (OOMKilled)", Fix: "raise the pool's memory-per-gpu; shared memory counts towards it", Infeasible: true}
	case ended != nil && ended.Reason == "StartError":
		return &executor.Outcome{Problem: "the pod could not start: " + ended.Message, Fix: "use an image that has sh", Infeasible: true}
	case waiting == nil:
		return nil
	case slices.Contains(pullFailures, waiting.Reason):
		passing := passingPullFailure.MatchString(waiting.Message)
		return &executor.Outcome{
			Problem: fmt.Sprintf("the image %s cannot be pulled: %s", c.Image, cmp.Or(waiting.Message, waiting.Reason)),
			Fix:     "check the config's image, or for image: none the pool's default-image; a private one needs pull-secrets",
			Machine: passing, Infeasible: !passing,
		}
	case waiting.Reason == "CreateContainerConfigError" && !strings.Contains(waiting.Message, "timed out"):
		return &executor.Outcome{Problem: "the pod could not start: " + waiting.Message, Fix: "check the pool's pod-patch"}
	}
	return nil
}

// outcome says how a Job ended, or returns nil while it has not.
func (s sighting) outcome() *executor.Outcome {
	switch {
	case s.failure != nil:
		return s.failure
	case !s.current:
		return nil
	case s.deleted:
		return &executor.Outcome{Problem: "the Job was deleted from outside the run", Machine: true}
	case s.job == nil && !s.seen:
		return &executor.Outcome{} // it went while nobody watched, and its files tell the rest
	case s.job == nil:
		return nil
	}
	// A pod says more than its Job, and its news may come later.
	live := slices.ContainsFunc(s.pods, func(pod *object) bool { return pod.Status.Phase != "Failed" && pod.Status.Phase != "Succeeded" })
	if s.job.condition("Complete", "True") != nil && !live {
		return &executor.Outcome{}
	}
	if failed := s.job.condition("Failed", "True"); failed != nil && !live {
		return &executor.Outcome{Problem: "the Job lost its pod: " + failed.Message, Machine: true}
	}
	if refusal := s.refusal(); refusal != "" && !mayPass(refusal) && len(s.pods) == 0 {
		return &executor.Outcome{
			Problem: "the cluster refuses the pod: " + refusal, Infeasible: true,
			Fix: "change the pool's cpus-per-gpu, memory-per-gpu or pod-patch, or the namespace's limits",
		}
	}
	return nil
}

// refusal returns why the cluster last refused to make a pod for the Job, or "".
func (s sighting) refusal() string {
	if s.warning == nil || s.warning.Reason != "FailedCreate" {
		return ""
	}
	_, why, found := strings.Cut(s.warning.Message, "is forbidden: ")
	if !found {
		return s.warning.Message
	}
	return why
}

var (
	quotaPattern   = regexp.MustCompile(`exceeded quota: .*requested: (\S+), used: \S+, limited: (\S+)`)
	lastingRefusal = regexp.MustCompile(`must specify|violates|is invalid|usage per|denied the request|not found`)
)

// mayPass reports whether a refused pod may be accepted later, when others have ended.
func mayPass(refusal string) bool {
	m := quotaPattern.FindStringSubmatch(refusal)
	if m == nil {
		return !lastingRefusal.MatchString(refusal)
	}
	limits := amounts(m[2])
	for name, requested := range amounts(m[1]) {
		if requested > limits[name] {
			return false
		}
	}
	return true
}

// amounts reads "cpu=500m,nvidia.com/gpu=8".
func amounts(text string) map[string]float64 {
	found := map[string]float64{}
	for item := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(item, "=")
		found[name] = quantity(value)
	}
	return found
}

var (
	quantityPattern = regexp.MustCompile(`^(\d+(?:\.\d+)?(?:e\d+)?)([a-zA-Z]*)$`)
	quantityUnits   = map[string]float64{"": 1, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40}
)

// quantity reads an amount as Kubernetes writes it. What it cannot read is 0.
func quantity(text string) float64 {
	m := quantityPattern.FindStringSubmatch(text)
	if m == nil {
		return 0
	}
	n, err := strconv.ParseFloat(m[1], 64)
	if err != nil {
		return 0
	}
	return n * quantityUnits[m[2]]
}

// waitingFor says what keeps a Job from running, in words that complete "waiting for", or returns "".
func (s sighting) waitingFor() string {
	switch {
	case s.trouble != nil:
		return "the cluster to answer, while the job goes on there: " + s.trouble.Error()
	case s.job != nil && s.job.Spec.Suspend:
		return "its queue to admit it"
	case len(s.pods) == 0 && s.refusal() != "":
		return "room in the namespace: " + s.refusal()
	}
	if i := slices.IndexFunc(s.pods, gaveBack); i >= 0 && !slices.ContainsFunc(s.pods, func(pod *object) bool { return pod.Status.Phase == "Running" }) {
		return "all its nodes at once: " + strings.TrimSpace(s.pods[i].main().State.Terminated.Message)
	}
	for _, pod := range s.pods {
		if c := pod.condition("PodScheduled", "False"); c != nil {
			why, _, _ := strings.Cut(c.Message, " preemption:")
			return "a node (unschedulable): " + cmp.Or(why, c.Reason)
		}
		if w := s.warning; w != nil && pod.Status.Phase == "Pending" && w.InvolvedObject.Name == pod.Metadata.Name {
			return "its pod to start: " + w.Message
		}
	}
	return ""
}

// queued reports whether the Job exists, and no pod of it has started.
func (s sighting) queued() bool {
	started := func(pod *object) bool { return pod.Status.Phase != "Pending" }
	return s.seen && s.outcome() == nil && !slices.ContainsFunc(s.pods, started)
}

// gaveBack reports whether a pod ended because the others of its job did not come.
func gaveBack(pod *object) bool {
	ended := pod.main().State.Terminated
	return ended != nil && ended.ExitCode == depot.ExitIncomplete
}
