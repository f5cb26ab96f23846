package recipe

import "testing"

func TestAnEndpointsRouteMustBeTheLoads(t *testing.T) {
	for text, refused := range map[string]bool{
		"endpoint: http://host/v1/embeddings":                                      true,
		"endpoint: http://host/v1/audio/speech":                                    true,
		"endpoint: http://host/v1/embeddings\nbench: {backend: openai-embeddings}": false,
	} {
		if _, faults := resolveText(oneRow(t, "mine", "tp: 1, conc-list: [8]"), text); len(faults) > 0 != refused {
			t.Errorf("%s gives %q", text, faults.Text())
		}
	}
}
