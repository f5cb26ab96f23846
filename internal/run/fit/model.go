package fit

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

const (
	configFile     = "config.json"
	maxConfigBytes = 64 << 20
)

// A Model is what a model's files say of it. The zero value knows nothing.
type Model struct {
	Name   string
	config object
	// fileBytes is the size of one copy of the weights.
	fileBytes int64
}

// ReadModel reads the config.json and the file sizes of a folder, or of a model
// on the Hub or in its cache. It downloads only config.json.
func ReadModel(ctx context.Context, name string) (Model, error) {
	list := listFolder
	if _, err := os.Stat(name); err != nil && hub.IsID(name) {
		list = listRepo
	}
	configPath, files, err := list(ctx, name)
	if err != nil {
		return Model{}, err
	}
	file, err := os.Open(configPath)
	if err != nil {
		return Model{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(textfile.NewReader(file), maxConfigBytes))
	if err != nil {
		return Model{}, err
	}
	config, ok := parseObject(data)
	if !ok {
		return Model{}, fmt.Errorf("the %s of %s is not a JSON object", configFile, name)
	}
	return Model{name, config, WeightsOf(files).Bytes}, nil
}

func listFolder(_ context.Context, dir string) (configPath string, files []hub.Entry, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := os.Stat(filepath.Join(dir, e.Name())); err == nil { // through links, as in a snapshot
			files = append(files, hub.Entry{Name: e.Name(), Size: info.Size()})
		}
	}
	return filepath.Join(dir, configFile), files, err
}

func listRepo(ctx context.Context, id string) (configPath string, files []hub.Entry, err error) {
	repo, err := hub.Open(hub.Model, id)
	if err != nil {
		return "", nil, err
	}
	if _, files, err = repo.List(ctx); err != nil {
		return "", nil, err
	}
	configPath, err = repo.File(ctx, configFile, maxConfigBytes)
	return configPath, files, err
}

// Weights are the files of one copy of a model's weights.
type Weights struct {
	Bytes int64
	// Files counts those that are there, and Shards those that their names promise.
	Files, Shards int
}

// weightsFile matches model.safetensors, model-00001-of-00004.safetensors and consolidated.00.bin.
var weightsFile = regexp.MustCompile(`^([^/]*?)(?:[-_.]\d+(?:-of-(\d+))?)?\.(safetensors|bin)$`)

// WeightsOf finds the weights among a model's files. Of several copies it takes
// the one that the engines load.
func WeightsOf(files []hub.Entry) Weights {
	type kind struct{ stem, shards, format string }
	copies := map[kind]Weights{}
	var order []kind
	for _, f := range files {
		m := weightsFile.FindStringSubmatch(f.Name)
		if m == nil {
			continue
		}
		k := kind{m[1], m[2], path.Ext(f.Name)}
		w, seen := copies[k]
		if !seen {
			order = append(order, k)
		}
		w.Shards, _ = strconv.Atoi(k.shards) // 0 where the name has no count
		w.Bytes += f.Size
		w.Files++
		copies[k] = w
	}
	for _, want := range []kind{{stem: "model", format: ".safetensors"}, {format: ".safetensors"}, {format: ".bin"}} {
		var best Weights
		for _, k := range order {
			if k.format == want.format && (want.stem == "" || k.stem == want.stem) && copies[k].better(best) {
				best = copies[k]
			}
		}
		if best.Files > 0 {
			return best
		}
	}
	return Weights{}
}

// Whole reports whether no shard is missing.
func (w Weights) Whole() bool { return w.Files > 0 && w.Files >= w.Shards }

// better prefers a whole copy, and then the larger, since a small file may be an extra head.
func (w Weights) better(than Weights) bool {
	if w.Whole() != than.Whole() {
		return w.Whole()
	}
	return w.Bytes >= than.Bytes
}

// An object is a JSON object. A missing key, or one of another type, reads as zero.
type object map[string]any

// pythonNumber matches the values that Python writes and JSON lacks. State-space models have them.
var pythonNumber = regexp.MustCompile(`([:,\[]\s*)(-?Infinity|NaN)\b`)

func parseObject(data []byte) (o object, ok bool) {
	err := json.Unmarshal(pythonNumber.ReplaceAll(data, []byte("${1}null")), &o)
	return o, err == nil && o != nil
}

func (o object) number(key string) float64 {
	n, _ := o[key].(float64)
	return n
}

func (o object) text(key string) string {
	s, _ := o[key].(string)
	return s
}

func (o object) child(key string) object {
	child, _ := o[key].(map[string]any)
	return child
}

// language returns the part of a config that describes the language model.
func (o object) language() object {
	for _, key := range []string{"thinker_config", "llm_config", "language_config", "text_config"} {
		if child := o.child(key); child != nil {
			return child.language()
		}
	}
	return o
}

// CheckCopyOf reports a folder whose config.json shows that it is no copy of the model.
func (m Model) CheckCopyOf(model Model) error {
	const fix = "write the folder as the config's model, and remove it from the recipe"
	if m.config == nil || model.config == nil {
		return nil
	}
	for _, key := range []string{"model_type", "num_hidden_layers", "hidden_size", "intermediate_size", headsKey, "vocab_size"} {
		own, other := m.config.language()[key], model.config.language()[key]
		if own != nil && other != nil && fmt.Sprint(own) != fmt.Sprint(other) {
			return diag.WithFix(fmt.Errorf("the launch loads %s, whose %s is %v where that of %s is %v, so the point would be mislabelled", m.Name, key, own, model.Name, other), fix)
		}
	}
	if m.Quantized() != model.Quantized() {
		return diag.WithFix(fmt.Errorf("the launch loads %s for %s, and only one of them is quantized, so the point would be mislabelled", m.Name, model.Name), fix)
	}
	return nil
}
