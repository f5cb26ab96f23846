engine: sim
args:
  - --weight-time=4ms
  - --decode-time=50us
  - --prefill-time=4us
  - --kv-tokens=65536
# Made-up sessions, and seconds where a real run takes an hour.
replay:
  trace: traces/made-up.jsonl
  duration: 1500ms
  warmup-requests: 1
  share-boot: true
