# InferenceX's review policy at 843c6254, in the form of the review section of
# infersweep.yaml. Its models, golden curves and thresholds are in its own files.
images:
  vllm: [vllm/]
  sglang: [lmsysorg/]
established-gpus: [h100, h200, b200, b300, gb200, gb300, mi300x, mi325x, mi355x]
first-engines: [vllm, sglang]

published-recipes:
  vllm:
    repository: vllm-project/recipes
    pages: [recipes.vllm.ai, docs.vllm.ai/projects/recipes]
  sglang:
    repository: sgl-project/sglang
    pages: [docs.sglang.io/cookbook]
# Each major setting, with its other spellings.
major-settings:
  quantization: []
  kv-cache-dtype: []
  attention-backend: [attention-config.backend, vllm-attention-backend]
  prefill-attention-backend: []
  decode-attention-backend: []
  moe-backend: [moe-runner-backend, kernel-config.moe-backend]
  moe-a2a-backend: [all2all-backend, vllm-all2all-backend]
  linear-backend: [fp8-gemm-backend, fp4-gemm-backend]
  vllm-flashinfer-allreduce-backend: []
  enable-flashinfer-allreduce-fusion: []
  enable-aiter-allreduce-fusion: []
  vllm-rocm-quick-reduce-quantization: []
  rocm-quick-reduce-quantization: []
  speculative-method: [speculative-config.method, speculative-algorithm, speculative-algo]
same-values: {nextn: eagle, fp8-e4m3: fp8}

override-flags: [hf-overrides, json-model-override-args]
removes-computation:
  - index_topk_freq
  - index_topk_pattern
  - use_index_cache
  - skip_index
  - num_hidden_layers
  - num_experts_per_tok
  - n_routed_experts
  - num_attention_heads
lower-precision: [kv-cache-dtype, kv-cache-config.dtype, ssm-dtype, ssm-cache-dtype, quick-reduce-quantization]

chat-template: true
golden-acceptance: true

engine-paths: [site-packages, dist-packages, sgl-workspace]
engine-packages:
  - vllm
  - sglang
  - sgl-kernel
  - sglang-kernel
  - tensorrt-llm
  - atom
  - aiter
  - amd-aiter
  - flashinfer
  - flashinfer-python
  - flashinfer-cubin
  - flashinfer-jit-cache
  - triton
  - deep-ep
  - deepep
harness-packages: [lm-eval, minisweagent, mini-swe-agent, swebench, swerex, aiperf]

# The check that an item of the checklist is about: the first whose words it has.
checklist-items:
  append only: 12
  does not patch: 10
  recipe: 3
  first class: 6
  model architecture: 8
  deprecated: 7
  golden: 11
  chat templates: 9
  passes evals: 2
  passed pr validation: 1

max-stream-interval: 60
