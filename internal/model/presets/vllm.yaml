preset:
  frameworks: [vllm]
  gpus: required
  weights: --model
  model-name: --served-model-name
  context: --max-model-len
  image: vllm/vllm-openai:v0.27.1
  other-images: [vllm/vllm-openai-rocm:v0.27.1]
  cpu:
    precision: fp32
    recipe: |
      env:
        # The KV cache's size in GiB. Without it the engine takes most of the memory.
        VLLM_CPU_KVCACHE_SPACE: 1
        VLLM_CPU_OMP_THREADS_BIND: nobind
        OMP_NUM_THREADS: THREADS
      args: [--enforce-eager, --dtype=float32]
  install: give the pool a container runtime, or pip install vllm (and vllm-router for several workers)
  api-key: [--api-key, VLLM_API_KEY]
  ask-flags: {worker: [--help=all], router: [--help], refusal: unrecognized arguments|ambiguous option}
  underscores: true
  abbreviated: true
  dotted: true
  negation-except: [--headless, --grpc, --data-parallel-multi-port-external-lb, --disable-log-stats, --aggregate-engine-logging]
  aliases:
    -tp: --tensor-parallel-size
    -pp: --pipeline-parallel-size
    -dp: --data-parallel-size
    -dcp: --decode-context-parallel-size
    -pcp: --prefill-context-parallel-size
    -ep: --enable-expert-parallel
    -sc: --speculative-config
    -cc: --compilation-config
    -ac: --attention-config
    -q: --quantization
    -dph: --data-parallel-hybrid-lb
    -dpe: --data-parallel-external-lb
    -dpm: --data-parallel-multi-port-external-lb
    --disable-expert-parallel: --no-enable-expert-parallel
    --disable-prefix-caching: --no-enable-prefix-caching
    # These are the router's own, and abbreviate nothing.
    --prefill: --prefill
    --decode: --decode
  acceptance:
    draft-tokens: [--speculative-config.num_speculative_tokens]
    set:
      --speculative-config.rejection_sample_method: synthetic
      --speculative-config.synthetic_acceptance_length: ${acceptance_length}
  router-flags: [--policy]
  limits:
    batch-limit: arg.max-num-seqs
    try:
      kv-cache-full:
        # Each of these overrides those after it.
        - {vary: arg.num-gpu-blocks-override, to: 2 * value}
        - {vary: env.VLLM_CPU_KVCACHE_SPACE, to: 2 * value}
        - {vary: arg.kv-cache-memory-bytes, to: floor(1.25 * value)}
        - {vary: arg.gpu-memory-utilization, default: 0.92, if: value < 0.95, to: 0.95}
        - {vary: arg.kv-cache-dtype, default: '"auto"', if: text == "auto", to: '"fp8"'}
      batch-limit:
        - {vary: arg.max-num-seqs, default: peak_running, to: "max(value + 1, min(4 * value, peak_requests))"}
      prefill-stalls-decode:
        # The default is 2048 or 8192, by the GPU. The engine refuses less than its batch limit.
        - vary: arg.max-num-batched-tokens
          default: 2048
          if: value > 256 and not (batch_limit >= value)
          to: "max(batch_limit > 0 ? batch_limit : 0, 256, min(floor(value / 4), 32 * floor(mean_prompt_tokens / 512)))"
      drafts-rejected:
        - {vary: arg.speculative-config.num_speculative_tokens, if: value > 1, to: 1}
      uneven-load:
        - {vary: arg.policy, of-router: true, default: '"cache_aware"', to: 'text == "round_robin" ? "power_of_two" : "round_robin"'}
  profile:
    start: /start_profile
    stop: /stop_profile
    # The routes exist only with this flag. The CPU build does not count iterations.
    args:
      - --profiler-config
      - '{"profiler":"torch","torch_profiler_dir":"${profile_dir}","max_iterations":10,"ignore_frontend":true,"torch_profiler_with_stack":false,"torch_profiler_dump_cuda_time_total":false}'
command: [vllm, serve]
# With several API servers, as under data parallelism, it would give up on a boot
# after 600 s. The job's own deadline ends a boot that hangs.
env: {VLLM_ENGINE_READY_TIMEOUT_S: 86400}
args:
  - ["${model}"]
  - [--host, "${host}"]
  - [--port, "${port}"]
  - {if: not dp_attn, args: [[--tensor-parallel-size, "${tp}"]]}
  - {if: dp_attn, args: [[--tensor-parallel-size, 1], [--data-parallel-size, "${tp}"]]}
  - {if: pp > 1, args: [[--pipeline-parallel-size, "${pp}"]]}
  - {if: dcp_size > 1, args: [[--decode-context-parallel-size, "${dcp_size}"]]}
  - {if: pcp_size > 1, args: [[--prefill-context-parallel-size, "${pcp_size}"]]}
  # The experts go on all GPUs of a stage, so no other size can be followed.
  - {if: ep > 1 and ep == tp * pcp_size, args: [--enable-expert-parallel]}
  - {if: spec_decoding == "mtp", args: [[--speculative-config, '{"method":"mtp","num_speculative_tokens":3}']]}
  - {if: max_model_len > 0, args: [[--max-model-len, "${max_model_len}"]]}
  - {if: isl > 0, args: [[--max-num-seqs, "${max_conc}"]]}
  - {if: isl > 0 and shared_prefix == 0, args: [--no-enable-prefix-caching]}
  # A hybrid model has the cache off unless it is asked for.
  - {if: shared_prefix > 0 or isl == 0, args: [--enable-prefix-caching]}
  # The reset route is one of those for development.
  - {if: share_boot, env: {VLLM_SERVER_DEV_MODE: 1}}
  # The size is in GiB, for all tensor-parallel ranks of one engine.
  - if: kv_offload_backend in ["native", "vllm-native", "vllm-simple"] and role == "worker" and nodes == 1
    args:
      - [--kv-offloading-backend, native]
      - [--kv-offloading-size, "${floor(total_cpu_dram_gb * 1e9 / 2 ** 30 / (dp_attn ? tp : 1))}"]
      - {if: kv_offload_backend == "vllm-simple", env: {VLLM_USE_SIMPLE_KV_OFFLOAD: 1}}
  - --enable-prompt-tokens-details
  # Such a worker has its nodes to itself, so a fixed port is free.
  - if: nodes > 1
    args: [[--nnodes, "${nodes}"], [--node-rank, "${node_rank}"], [--master-addr, "${leader_host}"], [--master-port, 19500]]
  - {if: node_rank > 0, args: [--headless]}
roles:
  prefill:
    args:
      - if: kv_p2p_transfer == "nixl"
        args: [[--kv-transfer-config, '{"kv_connector":"NixlConnector","kv_role":"kv_producer"}']]
        env: &side-channel {VLLM_NIXL_SIDE_CHANNEL_HOST: "${host}", VLLM_NIXL_SIDE_CHANNEL_PORT: "${aux_port}"}
  decode:
    args:
      - if: kv_p2p_transfer == "nixl"
        args: [[--kv-transfer-config, '{"kv_connector":"NixlConnector","kv_role":"kv_consumer"}']]
        env: *side-channel
  router:
    command: [vllm-router]
    args:
      - [--host, "${host}"]
      - [--port, "${port}"]
      - [--prometheus-port, "${aux_port}"]
      - {if: isl > 0, args: [[--policy, round_robin]]}
      - {if: disagg, args: [--vllm-pd-disaggregation]}
      - {each: prefill, args: [[--prefill, "http://${host}:${port}"]]}
      - {each: decode, args: [[--decode, "http://${host}:${port}"]]}
      - {if: not disagg, args: [--worker-urls, {each: worker, args: ["http://${host}:${port}"]}]}
routes: {health: /health, metrics: /metrics, reset: "/reset_prefix_cache?reset_external=true", version: /version}
