package weights

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestANodeGetsOnlyThePinnedRevisionAndTheFilesThatEnginesRead(t *testing.T) {
	commit := strings.Repeat("a", 40)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/") {
			fmt.Fprintf(w, `{"sha": %q, "siblings": [{"rfilename": "config.json", "size": 11}, {"rfilename": "model.safetensors", "size": 17}, {"rfilename": "model.bin", "size": 9}]}`, commit)
			return
		}
		content := path.Base(r.URL.Path)
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(content))))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}))
	defer server.Close()
	cache := t.TempDir()
	for name, value := range map[string]string{"HF_ENDPOINT": server.URL, "HF_HUB_CACHE": cache, "HF_HOME": cache, "HF_HUB_OFFLINE": "0", "HF_TOKEN": ""} {
		t.Setenv(name, value)
	}
	if err := Get(t.Context(), "org/model", strings.Repeat("b", 40), func(string) {}); err == nil || !strings.Contains(err.Error(), "finds revision "+commit) {
		t.Errorf("a model that has changed gave %v", err)
	}
	if err := Get(t.Context(), "org/model", commit, func(string) {}); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(cache, "*", "snapshots", commit, "*"))
	if len(files) != 2 || filepath.Base(files[1]) != "model.safetensors" {
		t.Errorf("the cache has %v", files)
	}
}

func TestADiskThatIsTooSmallIsReported(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "yet")
	if CheckRoom(dir, 1, "files") != nil || CheckRoom(dir, 1<<62, "files") == nil {
		t.Error("one byte must fit, and four exbibytes not")
	}
}
