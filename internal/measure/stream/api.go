package stream

// An API is the form of an endpoint's requests and replies.
type API uint8

// The APIs.
const (
	Completions API = iota
	Chat
	Responses // OpenAI's
	Messages  // Anthropic's
	Embeddings
	Rerank
)

// TakesChats reports whether the server wraps a request in its chat template.
func (a API) TakesChats() bool { return a == Chat || a.typed() }

// Pools reports whether a reply is one document with a result for each text of
// the request, and has no tokens.
func (a API) Pools() bool { return a == Embeddings || a == Rerank }

// typed reports whether each event says what it is, and the last one how the
// reply ended.
func (a API) typed() bool { return a == Responses || a == Messages }

// String names what the API's route takes.
func (a API) String() string {
	return [...]string{"completions", "chats", "responses", "messages", "embeddings", "rerank"}[a]
}
