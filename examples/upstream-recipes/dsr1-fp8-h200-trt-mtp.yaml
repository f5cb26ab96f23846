# Copy this into the recipes folder of an InferenceX checkout. It launches what
# the config's script does, and infersweep measures it.
engine: trtllm
env: {PYTHONNOUSERSITE: 1}
options:
  stream_interval: 10
  print_iter_log: true
  moe_config: {backend: CUTLASS}
  kv_cache_config: {dtype: fp8, free_gpu_memory_fraction: 0.75}
  cuda_graph_config: {enable_padding: true, max_batch_size: 128}
args:
  - --trust_remote_code
  # A batch's tokens are one prompt, the drafts and a margin, rounded up to 64.
  - if: not dp_attn
    args:
      - --max_batch_size=${conc}
      - --max_num_tokens=${64 * ceil((isl + 4 * conc + 64) / 64)}
  # Each rank has a batch of its own, and drafts one token.
  - if: dp_attn
    args:
      - --max_batch_size=${max(1, floor(conc / tp))}
      - --max_num_tokens=${64 * ceil((isl + 2 * max(1, floor(conc / tp)) + 64) / 64)}
    options:
      speculative_config: {num_nextn_predict_layers: 1}
      attention_dp_config: {enable_balance: true, batching_wait_iters: 0, timeout_iters: 60}
  - {if: dp_attn and isl == 8192, env: {PYTORCH_CUDA_ALLOC_CONF: "max_split_size_mb:8192"}}
  - {if: eval, args: ["--max_num_tokens=${max_model_len}"]}
drop: [return_perf_metrics]
