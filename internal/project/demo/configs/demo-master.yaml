# Every figure of this project is simulated.

# Fast memory: quick steps, but each further user costs much.
demo-fp8-simfast-sim:
  image: simulated
  model: demo
  model-prefix: demo
  precision: fp8
  framework: sim
  runner: simfast
  multinode: false
  scenarios:
    fixed-seq-len:
      - isl: 128
        osl: 16
        search-space:
          - {tp: 1, conc-list: [4, 8, 16, 32]}
          - {tp: 2, conc-list: [2, 4, 8]}

# Speculation: faster for a few users.
demo-fp8-simfast-sim-mtp:
  image: simulated
  model: demo
  model-prefix: demo
  precision: fp8
  framework: sim
  runner: simfast
  multinode: false
  scenarios:
    fixed-seq-len:
      - isl: 128
        osl: 16
        search-space:
          - {tp: 1, spec-decoding: mtp, conc-list: [1, 2, 4, 8]}

# Much compute: slow steps, but further users cost little.
demo-fp8-simwide-sim:
  image: simulated
  model: demo
  model-prefix: demo
  precision: fp8
  framework: sim
  runner: simwide
  multinode: false
  scenarios:
    fixed-seq-len:
      - isl: 128
        osl: 16
        search-space:
          - {tp: 1, conc-start: 8, conc-end: 64}

# Coding agents: fast while their sessions fit the KV cache, and slow beyond it.
demo-fp8-simwide-sim-agentic:
  image: simulated
  model: demo
  model-prefix: demo
  precision: fp8
  framework: sim
  runner: cluster:simwide
  multinode: false
  scenarios:
    agentic-coding:
      - search-space:
          - {tp: 1, kv-offloading: none, conc-list: [4, 8, 20]}
