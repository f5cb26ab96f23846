engine: sim
args:
  - --weight-time=8ms
  - --decode-time=50us
  - --prefill-time=4us
  - --kv-tokens=5632 # too few for 64 users
# Fewer requests than a real sweep sends, to keep the demo short.
bench:
  num-prompts: ${7 * conc}
  num-warmups: ${conc}
