package fit

import (
	"cmp"
	"fmt"
	"regexp"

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

// CheckMemory reports weights that are larger than all the memory of a worker's GPUs.
func (m Model) CheckMemory(w Worker, gpu GPU) error {
	need, have := m.leastBytes(w), gpu.MemoryBytes*int64(w.gpus)
	if have == 0 || need <= have {
		return nil
	}
	err := fmt.Errorf("the weights of %s take %s, which is more than the %s of %s", m.Name, Gigabytes(need), Gigabytes(have), diag.Count(w.gpus, "GPU"))
	return diag.WithFix(err, "leave this size out, and give the model at least %s; or choose a quantized model", diag.Count(gpu.CountFor(need), "GPU"))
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
