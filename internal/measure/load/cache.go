package load

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
)

// vLLM gives its cache's settings as the labels of one gauge.
var (
	vllmBlockSize = regexp.MustCompile(`(?m)^vllm:cache_config_info\{(?:.*,)?block_size="(\d+)"`)
	vllmCacheOff  = regexp.MustCompile(`(?m)^vllm:cache_config_info\{(?:.*,)?enable_prefix_caching="False"`)
)

// askCache returns what vLLM or SGLang says of its prefix cache. Any other
// server says nothing.
func askCache(ctx context.Context, server endpoint.Server) metrics.Cache {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	page, _ := server.Call(ctx, http.MethodGet, "/metrics", nil)
	if found := vllmBlockSize.FindSubmatch(page); found != nil {
		block, _ := strconv.Atoi(string(found[1]))
		return metrics.Cache{Off: vllmCacheOff.Match(page), BlockTokens: block}
	}
	var sglang struct {
		Off  bool `json:"disable_radix_cache"`
		Page int  `json:"page_size"`
	}
	page, _ = server.Call(ctx, http.MethodGet, "/server_info", nil)
	_ = json.Unmarshal(page, &sglang)
	return metrics.Cache{Off: sglang.Off, BlockTokens: sglang.Page}
}
