package fit

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

const headsKey = "num_attention_heads"

// SplitsOver reports whether tensor parallelism can share the attention heads among so many GPUs.
func (m Model) SplitsOver(gpus int) bool {
	return int(m.config.language().number(headsKey))%gpus == 0
}

// size returns the number that a flag gives, or 1.
func (w Worker) size(flag string) int {
	n, _ := strconv.Atoi(w.value(flag))
	return max(n, 1)
}

// attentionSize returns among how many GPUs the launch shares the attention heads.
// vLLM's data-parallel attention shows in its tensor-parallel size itself.
func (w Worker) attentionSize() int {
	size := w.size(w.TP)
	dpAttention, _ := w.preset.Given(w.command, "--enable-dp-attention")
	switch {
	case w.Rule == "sglang" && (w.value("--device") == "cpu" || w.settings["SGLANG_USE_CPU_ENGINE"] == "1"):
		return 1 // it pads the heads there
	case w.Rule == "sglang":
		copies := w.size("--attn-dp-size")
		if dpAttention != "" {
			copies = max(copies, w.size("--dp-size"))
		}
		return max(1, size/copies/max(w.size("--attn-cp-size"), w.size("--attention-context-parallel-size")))
	case dpAttention != "" || w.settings["enable_attention_dp"] == "true":
		return 1
	}
	return size
}

// CheckHeads reports a tensor-parallel size that does not divide the model's attention heads.
func (m Model) CheckHeads(w Worker) error {
	overrides, understood := w.overrides()
	size := w.attentionSize()
	if !understood || strings.Contains(fmt.Sprint(overrides), "head") || m.SplitsOver(size) {
		return nil
	}
	var sizes []string
	for n := 1; n <= max(2*size, 8); n++ {
		if m.SplitsOver(n) {
			sizes = append(sizes, strconv.Itoa(n))
		}
	}
	err := fmt.Errorf("%s has %.0f attention heads, which %d GPUs cannot share evenly", m.Name, m.config.language().number(headsKey), size)
	return diag.WithFix(err, "choose a tp that divides them (%s), or use pp for more GPUs", strings.Join(sizes, ", "))
}
