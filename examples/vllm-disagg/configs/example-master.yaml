qwen3-fp8-h200-vllm-disagg:
  image: vllm/vllm-openai:v0.27.1
  model: Qwen/Qwen3-235B-A22B-FP8
  model-prefix: qwen3
  precision: fp8
  framework: vllm
  runner: h200
  multinode: true
  disagg: true
  kv-p2p-transfer: nixl
  scenarios:
    fixed-seq-len:
      - isl: 8192
        osl: 1024
        search-space:
          # Two nodes: both prefill workers on one, the decode worker on the other.
          - conc-list: [16, 32, 64]
            prefill: {num-worker: 2, tp: 4, ep: 1, dp-attn: false}
            decode: {num-worker: 1, tp: 8, ep: 8, dp-attn: false}
          # Four nodes: the decode worker spans two.
          - conc-list: [256, 512]
            prefill: {num-worker: 4, tp: 4, ep: 1, dp-attn: false}
            decode: {num-worker: 1, tp: 16, ep: 16, dp-attn: true}
