preset:
  frameworks: [dynamo-trt, dynamo-trtllm]
  wraps: trtllm
  renames:
    --tp_size: --tensor-parallel-size
    --pp_size: --pipeline-parallel-size
    --ep_size: --expert-parallel-size
    --max_seq_len: --max-seq-len
    --max_batch_size: --max-batch-size
    --max_num_tokens: --max-num-tokens
    --extra_llm_api_options: --extra-engine-args
  frontend: dynamo
  gpus: required
  weights: --model
  model-name: --served-model-name
  context: --max-seq-len
  image: nvcr.io/nvidia/ai-dynamo/tensorrtllm-runtime:1.6.0
  install: give the pool a container runtime, or install Open MPI and pip install 'ai-dynamo[trtllm]' (and etcd for several nodes)
  image-shell: true
  ask-flags: {router: [--help], refusal: ambiguous option|unknown arguments}
  abbreviated: true
  aliases:
    --model-path: --model
    # These are listed so that their abbreviations are known.
    --tensor-parallel-size: --tensor-parallel-size
    --pipeline-parallel-size: --pipeline-parallel-size
    --expert-parallel-size: --expert-parallel-size
  # The file of options overrides the flags, and the JSON of set-option or a flag with option-prefix overrides both.
  option-flags: {max_batch_size: --max-batch-size, max_num_tokens: --max-num-tokens, max_seq_len: --max-seq-len}
  set-option: --override-engine-args
  option-prefix: --trtllm.
  mpi-command: [trtllm-llmapi-launch, python3, -m, dynamo.trtllm]
  router-flags: [--router-mode]
  limits:
    batch-limit: arg.max-batch-size
    try:
      kv-cache-full:
        - {vary: arg.free-gpu-memory-fraction, default: 0.9, if: value < 0.95, to: 0.95}
      batch-limit:
        - {vary: arg.max-batch-size, default: peak_running, to: "max(value + 1, min(4 * value, peak_requests))"}
      uneven-load:
        - {vary: arg.router-mode, of-router: true, default: '"round-robin"', to: 'text == "round-robin" ? "kv" : "round-robin"'}
command: [mpirun, -n, 1, --oversubscribe, --allow-run-as-root, python3, -m, dynamo.trtllm]
drop: [--host, --port, --backend, return_perf_metrics]
args:
  - {if: router_mode == "kv" and role != "decode", args: [--publish-kv-events]}
roles:
  prefill:
    args:
      - [--disaggregation-mode, prefill]
      - &transfer
        if: kv_p2p_transfer in ["nixl", "ucx", "mooncake"]
        options: {cache_transceiver_config: {backend: "${upper(kv_p2p_transfer)}"}}
    options: {disable_overlap_scheduler: true}
  decode:
    args: [[--disaggregation-mode, decode], *transfer]
