//go:build upstream

package chat

import (
	"os"
	"os/exec"
	"testing"
)

// The expected texts of the plain tests are Python's too.
func TestRenderingsAgreeWithTransformers(t *testing.T) {
	args := []string{"-c", `
import sys
from transformers.utils.chat_template_utils import _compile_jinja_template as build
for source, want in zip(sys.argv[1::2], sys.argv[2::2]):
    got = build(source).render(messages=[{"content": "hi"}], tools=None, add_generation_prompt=True, bos_token="<s>")
    assert got == want, (source, got, want)`}
	for _, tc := range renderings {
		args = append(args, tc.source, tc.want)
	}
	if out, err := exec.CommandContext(t.Context(), os.Getenv("INFERSWEEP_PYTHON"), args...).CombinedOutput(); err != nil {
		t.Errorf("INFERSWEEP_PYTHON: %v\n%s", err, out)
	}
}
