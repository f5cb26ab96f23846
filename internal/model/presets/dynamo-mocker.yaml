preset:
  frameworks: [dynamo-mocker]
  frontend: dynamo
  gpus: unused
  simulated: true
  weights: --model-path
  model-name: --model-name
  install: pip install ai-dynamo (and install etcd for several nodes)
  # It computes nothing and moves no cache, so these only shape the deployment.
  handles: [tp, pp, dcp-size, pcp-size, ep, dp-attn, kv-p2p-transfer]
command: [python3, -m, dynamo.mocker]
args:
  - [--model-path, "${model}"]
  - [--model-name, "${model}"]
  - {if: isl > 0, args: [[--max-num-seqs, "${max_conc}"]]}
  - {if: isl > 0 and shared_prefix == 0, args: [--no-enable-prefix-caching]}
roles:
  prefill: {args: [[--disaggregation-mode, prefill]]}
  decode: {args: [[--disaggregation-mode, decode]]}
timeouts: {boot: 10m}
