package hub

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/textfile"
)

// homeFolder is where the Hugging Face tools keep their files.
func homeFolder() string {
	return expand(cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache"), "huggingface")))
}

// SavedToken returns the token that `hf auth login` saved, or "" if there is none.
func SavedToken() string {
	path := expand(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(homeFolder(), "token")))
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := os.ReadFile(path) // a file that cannot be read is no login
	return strings.TrimSpace(textfile.Text(data))
}
