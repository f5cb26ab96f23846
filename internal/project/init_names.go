package project

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model/hardware"
)

var (
	plainPattern     = regexp.MustCompile(`^[A-Za-z/][\w./-]*$`)
	boolPattern      = regexp.MustCompile(`(?i)^(yes|no|on|off|true|false|null)$`)
	precisionPattern = regexp.MustCompile(`(?i)[-_./:](nvfp4|mxfp4|fp4|fp8|int4|int8|bf16|fp16|f16|f32|i?q\d(?:_[a-z0-9]{1,3})*)(?:[-.:]|$)`)
	notSlugPattern   = regexp.MustCompile(`[^a-z0-9._]+`)
)

// quote writes text so that YAML reads it back as that text.
func quote(text string) string {
	if plainPattern.MatchString(text) && !boolPattern.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

func slug(text string) string {
	return strings.Trim(notSlugPattern.ReplaceAllString(strings.ToLower(text), "-"), "-._")
}

func modelPrefix(model string) string {
	name := strings.TrimSuffix(strings.ToLower(path.Base(model)), ".gguf")
	if at := precisionPattern.FindStringIndex(name); at != nil {
		name = name[:at[0]]
	}
	return cmp.Or(slug(strings.TrimSuffix(strings.TrimSuffix(name, ":ud"), "-gguf")), "model")
}

// precisionOf reads a model's name or, in llama.cpp's REPOSITORY:TAG, the tag that chooses its file.
func precisionOf(model string) string {
	name := path.Base(model)
	if strings.HasSuffix(strings.ToLower(name), ".gguf") { // a file may be named only by its precision
		name = "/" + name
	}
	m := precisionPattern.FindStringSubmatch(name[max(0, strings.LastIndexByte(name, ':')):])
	if m == nil {
		return ""
	}
	precision := strings.ToLower(m[1])
	return cmp.Or(map[string]string{"nvfp4": "fp4", "mxfp4": "fp4", "f16": "fp16"}[precision], precision)
}

// runnerLabel turns "NVIDIA H100 PCIe" into "h100-pcie". A card that the hardware
// table does not know keeps its whole name, so that no two share a label.
func runnerLabel(gpuName string) string {
	whole := slug(strings.NewReplacer("NVIDIA", "", "GeForce", "", "Tesla", "", "AMD", "", "Instinct", "").Replace(gpuName))
	return cmp.Or(hardware.OfDevice(gpuName), strings.ReplaceAll(whole, "-", ""), "gpu")
}

// modelFile checks a GGUF file, and returns the path by which the project names it.
func modelFile(name string) (string, error) {
	abs, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	f, err := os.Open(abs)
	if err != nil {
		return "", diag.WithFix(fmt.Errorf("read the model: %w", err), "give the path of a GGUF file; with -C, a relative one starts at that folder")
	}
	defer f.Close()
	magic := make([]byte, 4)
	if _, err := io.ReadFull(f, magic); err != nil || string(magic) != "GGUF" {
		return "", diag.WithFix(fmt.Errorf("%s is not a GGUF file", name), "download it again; a page or a Git LFS pointer may have been saved in its place")
	}
	if filepath.IsLocal(name) {
		return filepath.Clean(name), nil
	}
	return abs, nil
}
