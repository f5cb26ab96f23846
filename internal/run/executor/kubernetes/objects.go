package kubernetes

import "slices"

// An object has what is read of a Job, a pod, a node or an event. The rest is
// dropped as it is decoded, which keeps a long queue small.
type object struct {
	Metadata struct {
		Name, UID, ResourceVersion string
		DeletionTimestamp          string
		Labels                     map[string]string
	}
	Spec struct {
		// Suspend is set on a Job that its queue has not admitted.
		Suspend bool
		// Unschedulable is set on a node that takes no more pods.
		Unschedulable bool
		NodeName      string
	}
	Status struct {
		Phase, Reason, Message                   string
		PodIP                                    string
		Conditions                               []condition
		InitContainerStatuses, ContainerStatuses []containerStatus
		Allocatable                              map[string]string
	}

	// The rest is an event's.
	InvolvedObject  struct{ Kind, Name string }
	Reason, Message string
}

type condition struct{ Type, Status, Reason, Message string }

type containerStatus struct {
	Name, Image, ImageID string
	State                struct {
		Running             *struct{}
		Waiting, Terminated *containerState
	}
}

type containerState struct {
	Reason, Message string
	ExitCode        int
}

// A list is the answer to a question for many objects.
type list struct {
	Metadata struct{ ResourceVersion string }
	Items    []*object
}

// condition returns the object's condition of this type, if it has this status.
func (o *object) condition(kind, status string) *condition {
	for i, c := range o.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return &o.Status.Conditions[i]
		}
	}
	return nil
}

func (o *object) containers() []containerStatus {
	return slices.Concat(o.Status.InitContainerStatuses, o.Status.ContainerStatuses)
}

// main returns the status of the pod's container that is ours.
func (o *object) main() containerStatus {
	for _, c := range o.Status.ContainerStatuses {
		if c.Name == containerName {
			return c
		}
	}
	return containerStatus{}
}
