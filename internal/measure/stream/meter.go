package stream

import "time"

// A Meter decides whether a request may be sent, as a cap on spending does.
type Meter interface {
	// Admit is called before each sending of a body. If it allows that, settle is
	// called once with the reply. It must be safe for many goroutines.
	Admit(body []byte, api API) (settle func(*Reply), ok bool)
}

func (c *Client) admit(body []byte) (settle func(*Reply), ok bool) {
	if c.endpoint.Meter == nil {
		return func(*Reply) {}, true
	}
	return c.endpoint.Meter.Admit(body, c.endpoint.API)
}

// cancelledReply is that of a request which was never sent.
func cancelledReply() Reply {
	now := time.Now()
	return Reply{Outcome: Cancelled, Message: cancelledMessage, Start: now, End: now}
}
