preset:
  frameworks: [sglang, sglang-disagg]
  gpus: required
  weights: --model-path
  model-name: --served-model-name
  context: --context-length
  image: lmsysorg/sglang:v0.5.16-cu130
  other-images: [lmsysorg/sglang:v0.5.16-rocm720-mi35x, lmsysorg/sglang:v0.5.16-rocm720-mi30x]
  cpu:
    precision: fp32
    recipe: |
      env:
        SGLANG_USE_CPU_ENGINE: 1
        OMP_NUM_THREADS: THREADS
      args:
        - --device=cpu
        - --dtype=float32
        - --attention-backend=torch_native
        - --sampling-backend=pytorch
        - --disable-overlap-schedule
        # The KV cache's size. Without it the engine takes most of the memory.
        - [--max-total-tokens, "${max(4096, max_conc * max_model_len)}"]
  install: give the pool a container runtime, or pip install sglang (and sglang-router for several workers)
  api-key: [--api-key]
  ask-flags:
    worker: [--help]
    router: [--help]
    refusal: unrecognized arguments|ambiguous option|was removed
    removed-in: {--enable-dp-attention: "1.0"}
  abbreviated: true
  opposites:
    --enable-flashinfer-allreduce-fusion: --enforce-disable-flashinfer-allreduce-fusion
    --experts-shared-outer-loras: --no-experts-shared-outer-loras
    --lora-strict-loading: --no-lora-strict-loading
    --dllm-fdfo: --no-dllm-fdfo
  opposites-since:
    "1.0":
      --enable-multimodal: --disable-multimodal
      --enable-tf32-matmul: --no-enable-tf32-matmul
      --dcp-replicate-q-proj: --no-dcp-replicate-q-proj
      --enable-tp-lm-head-all-to-all: --no-enable-tp-lm-head-all-to-all
      --enable-fused-qk-norm-rope: --no-enable-fused-qk-norm-rope
      --speculative-enable-w4a4-mxfp4-megamoe: --no-speculative-enable-w4a4-mxfp4-megamoe
      --mm-enable-dp-encoder: --no-mm-enable-dp-encoder
      --ple-offload-embedding: --no-ple-offload-embedding
      --enable-decoder-swa-bounded-replay: --no-enable-decoder-swa-bounded-replay
      --enable-dsa-fused-indexer: --no-enable-dsa-fused-indexer
      --enable-megamoe-for-layernorm-sp: --no-enable-megamoe-for-layernorm-sp
      --allow-local-media-files: --no-allow-local-media-files
      --enable-flashmla-prefill-token-packing: --no-enable-flashmla-prefill-token-packing
      --allow-private-media-hosts: --no-allow-private-media-hosts
  aliases:
    --attention-data-parallel-size: --attn-dp-size
    --enable-hicache: --enable-hierarchical-cache
    --model: --model-path
    --tp: --tp-size
    --tensor-parallel-size: --tp-size
    --pipeline-parallel-size: --pp-size
    --dp: --dp-size
    --data-parallel-size: --dp-size
    --ep: --ep-size
    --expert-parallel-size: --ep-size
    --decode-context-parallel-size: --dcp-size
    --nccl-init-addr: --dist-init-addr
    # These are the router's own, and abbreviate nothing.
    --prefill: --prefill
    --decode: --decode
  acceptance:
    draft-tokens: [--speculative-num-steps]
    set:
      env.SGLANG_SIMULATE_ACC_LEN: ${acceptance_length}
      env.SGLANG_SIMULATE_ACC_METHOD: match-expected
      env.SGLANG_SIMULATE_ACC_TOKEN_MODE: real-draft-token
  router-flags: [--policy]
  limits:
    batch-limit: arg.max-running-requests
    ranks-share-limit: true
    try:
      kv-cache-full:
        - {vary: arg.max-total-tokens, to: 2 * value}
        # The default depends on the GPU and the model, and is seldom above this.
        - {vary: arg.mem-fraction-static, default: 0.88, if: value < 0.92, to: 0.92}
        - {vary: arg.kv-cache-dtype, default: '"auto"', if: text == "auto", to: '"fp8_e4m3"'}
      batch-limit:
        - {vary: arg.max-running-requests, default: peak_running, to: "ceil(value * max(1.5, min(4, peak_requests / peak_running)))"}
      prefill-stalls-decode:
        # Without the first, no request decodes between the chunks of a prompt.
        - {vary: arg.enable-mixed-chunk, default: false, to: true}
        - {vary: arg.chunked-prefill-size, default: 8192, if: value > 256, to: "max(256, min(floor(value / 4), 32 * floor(mean_prompt_tokens / 512)))"}
      drafts-rejected:
        - {vary: arg.speculative-num-steps, if: value > 1, to: 1}
      uneven-load:
        - {vary: arg.policy, of-router: true, default: '"cache_aware"', to: 'text == "round_robin" ? "power_of_two" : "round_robin"'}
  profile:
    start: /start_profile
    stop: /stop_profile
    body: '{"with_stack":false}'
    env: {SGLANG_TORCH_PROFILER_DIR: "${profile_dir}"}
command: [python3, -m, sglang.launch_server]
args:
  - [--model-path, "${model}"]
  - [--host, "${host}"]
  - [--port, "${port}"]
  - [--tp-size, "${tp}"]
  - {if: pp > 1, args: [[--pp-size, "${pp}"]]}
  - {if: dcp_size > 1, args: [[--dcp-size, "${dcp_size}"]]}
  - {if: ep > 1, args: [[--ep-size, "${ep}"]]}
  - {if: dp_attn and not since("1.0"), args: [[--dp-size, "${tp}"], --enable-dp-attention]}
  - {if: dp_attn and since("1.0"), args: [[--attn-dp-size, "${tp}"]]}
  - if: spec_decoding == "mtp"
    args:
      - [--speculative-algorithm, EAGLE]
      - [--speculative-num-steps, 3]
      - [--speculative-eagle-topk, 1]
      - [--speculative-num-draft-tokens, 4]
  - {if: max_model_len > 0, args: [[--context-length, "${max_model_len}"]]}
  - {if: isl > 0 and not dp_attn, args: [[--max-running-requests, "${max_conc}"]]}
  # The limit is divided among the ranks, rounding down.
  - {if: isl > 0 and dp_attn, args: [[--max-running-requests, "${ceil(max_conc / tp) * tp}"]]}
  - {if: isl > 0 and shared_prefix == 0, args: [--disable-radix-cache]}
  # The size is in GB, for each rank's pool. A hybrid model has several, and needs a smaller one.
  - if: kv_offload_backend == "hicache" and role != "decode"
    args: [--enable-hierarchical-cache, [--hicache-size, "${max(1, floor(total_cpu_dram_gb * nodes / gpus))}"]]
  - --enable-cache-report
  - --enable-metrics
  # Such a worker has its nodes to itself, so a fixed port and those after it are free.
  - {if: nodes > 1, args: [[--nnodes, "${nodes}"], [--node-rank, "${node_rank}"], [--dist-init-addr, "${leader_host}:19500"]]}
roles:
  prefill:
    args:
      - [--disaggregation-mode, prefill]
      - [--disaggregation-transfer-backend, "${kv_p2p_transfer}"]
      - [--disaggregation-bootstrap-port, "${leader_port}"]
  decode:
    args:
      - [--disaggregation-mode, decode]
      - [--disaggregation-transfer-backend, "${kv_p2p_transfer}"]
  router:
    command: [python3, -m, sglang_router.launch_router]
    args:
      - [--host, "${host}"]
      - [--port, "${port}"]
      - [--prometheus-port, "${aux_port}"]
      - {if: isl > 0, args: [[--policy, round_robin]]}
      # A worker's health route waits for a token. At the router's own 5 s, a busy worker would be taken out of use.
      - [--health-check-timeout-secs, 60]
      - {if: disagg, args: [--pd-disaggregation]}
      - {each: prefill, args: [[--prefill, "http://${host}:${port}", "${aux_port}"]]}
      - {each: decode, args: [[--decode, "http://${host}:${port}"]]}
      - {if: not disagg, args: [--worker-urls, {each: worker, args: ["http://${host}:${port}"]}]}
routes: {health: /health, metrics: /metrics, reset: /flush_cache, version: /server_info}
