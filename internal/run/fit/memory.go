package fit

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// WeightBytes returns the memory that the weights take as the engines load them
// by default, or 0 if that is not known. They turn 32-bit weights into 16-bit ones.
func (m Model) WeightBytes() int64 {
	language := m.config.language()
	dtype := cmp.Or(language.text("dtype"), language.text("torch_dtype"), m.config.text("dtype"), m.config.text("torch_dtype"))
	if !m.Quantized() && dtype == "float32" {
		return m.fileBytes / 2
	}
	return m.fileBytes
}

// Quantized reports whether the weights are stored with 8 bits or fewer.
func (m Model) Quantized() bool {
	return m.config["quantization_config"] != nil || m.config.language()["quantization_config"] != nil
}

var (
	// offloads matches the settings that keep weights off the GPUs, or leave some out.
	offloads = regexp.MustCompile(`(?i)offload|^--kt-|dwdp|unified.memory|^--language-model-only$|^--encoder-only$`)
	// forCache matches the settings that are about the KV cache, and so not about weights.
	forCache  = regexp.MustCompile(`(?i)kv.?(cache|offload)`)
	quantizes = regexp.MustCompile(`(?i)quant|^-q$|torchao|int4.weight`)
	eightBits = regexp.MustCompile(`(?i)^(fp8|int8|w8a8)`)
	// resizes matches the keys of config.json that decide the weights' size.
	resizes = regexp.MustCompile(`layers|experts|quant|hidden_size|architectures`)
)

// leastBytes returns the least memory that the weights can take under a launch, or 0 if that is not known.
func (m Model) leastBytes(w Worker) int64 {
	overrides, understood := w.overrides()
	if !understood || resizes.MatchString(fmt.Sprint(overrides)) {
		return 0
	}
	shrink := int64(1)
	for name, value := range w.settings {
		switch {
		case forCache.MatchString(name):
		case offloads.MatchString(name) && value != "0":
			return 0
		case quantizes.MatchString(name) && eightBits.MatchString(value):
			shrink = max(shrink, 2)
		case quantizes.MatchString(name) || value == "bitsandbytes":
			shrink = 4
		}
	}
	if m.Quantized() { // to 8 bits or fewer already
		shrink = max(1, shrink/2)
	}
	return m.WeightBytes() / shrink
}

// memoryShare returns the share of each GPU that the launch lets the engine use.
func (w Worker) memoryShare() float64 {
	if share, err := strconv.ParseFloat(w.value(w.MemoryShare), 64); err == nil && share > 0 && share < 1 {
		return share
	}
	return 1
}

// CheckMemory reports weights that are larger than the memory that a worker may use.
func (m Model) CheckMemory(w Worker, gpu GPU) error {
	share, all := w.memoryShare(), gpu.MemoryBytes*int64(w.gpus)
	need, have := m.leastBytes(w), int64(share*float64(all))
	if have == 0 || need <= have {
		return nil
	}
	room := fmt.Sprintf("the %s of %s", Gigabytes(have), diag.Count(w.gpus, "GPU"))
	if share < 1 {
		room += fmt.Sprintf(" at %s %v", w.MemoryShare, share)
	}
	err := fmt.Errorf("the weights of %s take %s, which is more than %s", m.Name, Gigabytes(need), room)
	least := gpu.CountFor(need)
	if least <= w.gpus {
		return diag.WithFix(err, "raise %s, or leave it out", w.MemoryShare)
	}
	fix := "to leave room for a KV cache, give the model at least " + m.sizeFor(least)
	if share < 1 {
		fix += ", and leave " + w.MemoryShare + " out"
	}
	return diag.WithFix(err, "%s; or choose a quantized model", fix)
}

// sizeFor describes the smallest usual worker with at least so many GPUs.
func (m Model) sizeFor(gpus int) string {
	tp := 1
	for tp < gpus && m.SplitsOver(2*tp) {
		tp *= 2
	}
	if tp < gpus {
		pp := (gpus + tp - 1) / tp
		return fmt.Sprintf("%d GPUs (tp: %d, pp: %d)", tp*pp, tp, pp)
	}
	return fmt.Sprintf("%d GPUs (tp: %[1]d)", tp)
}

// CountFor returns how many of these GPUs hold weights of this size with room
// for a KV cache. It is 1 where either size is not known.
func (g GPU) CountFor(weightBytes int64) int {
	const percentForWeights = 85 // the engines take about 90%
	room := g.MemoryBytes * percentForWeights / 100
	if room == 0 {
		return 1
	}
	return int(max(1, (weightBytes+room-1)/room))
}

// Gigabytes writes a size for a message.
func Gigabytes(size int64) string { return fmt.Sprintf("%.4g GB", float64(size)/1e9) }
