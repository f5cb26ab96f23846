package hub

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
)

// settings are the variables of huggingface_hub that are honoured.
type settings struct {
	endpoint *url.URL
	cache    string
	token    string
	offline  bool
	// answerWait bounds a question about a file; dataWait, a pause in its download.
	answerWait, dataWait time.Duration
}

func readSettings() (settings, error) {
	s := settings{
		offline:    isOn(cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE"))),
		answerWait: seconds("HF_HUB_ETAG_TIMEOUT", 10*time.Second),
		dataWait:   seconds("HF_HUB_DOWNLOAD_TIMEOUT", 30*time.Second),
	}
	var err error
	s.endpoint, err = url.Parse(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"))
	if err != nil || s.endpoint.Host == "" || s.endpoint.Scheme != "https" && s.endpoint.Scheme != "http" {
		// The value may hold a password, so it is not shown.
		return s, diag.WithFix(errors.New("HF_ENDPOINT is not a URL"), "write it as https://HOST, or unset it")
	}

	s.cache = expand(cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(homeFolder(), "hub")))
	if strings.HasPrefix(s.cache, "~/") {
		return s, diag.WithFix(errors.New("there is no home folder to keep Hub files in"), "set HF_HUB_CACHE to a folder")
	}

	s.token = cmp.Or(strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"))), SavedToken())
	secret.Add(s.token)
	return s, nil
}

// expand replaces a leading ~, which a job file or a container leaves as it is.
func expand(path string) string {
	rest, ok := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); ok && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

func isOn(value string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(value))
}

func seconds(variable string, otherwise time.Duration) time.Duration {
	const day = 24 * 60 * 60
	if n, err := strconv.ParseFloat(os.Getenv(variable), 64); err == nil && n > 0 {
		return time.Duration(min(n, day) * float64(time.Second))
	}
	return otherwise
}
