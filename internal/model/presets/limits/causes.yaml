# What can limit a point. The first rule that holds is the one that is named, so a
# cause stands before those that it brings about.
#
# when is an expression over the figures of package bottleneck. A figure that is not
# known fails every comparison. A rule with per-role is tried on the workers of each
# role by themselves. In says, {name} is a figure, and {name%} one as a percentage.
#
# What to try is under limits in each engine's preset. The try of a rule here
# follows that, and otherwise is for when nothing applies.
- cause: uneven-load
  per-role: true
  when: workers >= 2 and completed >= 8 * workers and mean_running + mean_waiting >= 2 * workers and busiest_share >= max(0.5, 1.4 / workers)
  says: one of the {workers} {role}workers gets most of the load, {busiest_share%} of it
  otherwise: check the router's policy

- cause: kv-cache-full
  per-role: true
  when: preemptions >= max(2, 0.02 * completed) and peak_kv_usage >= 0.6
  says: the {role}KV cache is full (up to {peak_kv_usage%} in use), and requests were preempted {preemptions} times for {completed} that ended
  otherwise: give the KV cache more memory

# Some engines admit no request that might not fit, and so seldom preempt one.
- cause: kv-cache-full
  per-role: true
  when: samples >= 5 and kv_blocked_share >= 0.5 and not (peak_running >= batch_limit)
  says: the {role}KV cache is full (up to {peak_kv_usage%} in use), and requests waited for room in {kv_blocked_share%} of the samples
  otherwise: give the KV cache more memory

- cause: decode-idle
  when: samples >= 5 and prefill_queued_share >= 0.6 and prefill_requests_held >= 2 * decode_requests_held and decode_queued_share <= 0.2 and not (prefill_full_batch_share >= 0.5 and prefill_peak_running >= prefill_batch_limit)
  says: the decode workers stand idle, with {decode_requests_held} requests on average while the prefill workers hold {prefill_requests_held}
  try:
    - {vary: decode.num-worker, if: value > 1, to: "value - max(1, floor(value / 4))"}
    - {vary: prefill.num-worker, to: "value + max(1, floor(value / 4))"}
  otherwise: move GPUs from decode to prefill

# Without the launch, a queue behind a steady batch could also be one for prefill.
- cause: batch-limit
  per-role: true
  when: >-
    samples >= 5 and full_batch_share >= 0.5 and not (kv_blocked_share >= 0.2) and
    (peak_running >= batch_limit or not (batch_limit > 0) and steady_batch_share >= 0.8 and prompt_tokens_per_step < 500)
  says: the {role}batch limit is reached, with {peak_running} running and up to {peak_waiting} waiting on a worker in {full_batch_share%} of the samples
  otherwise: let more requests run at once

# Half of them could do the work, and still have time to spare.
- cause: prefill-idle
  when: samples >= 5 and prefill_workers >= 2 and prefill_busy_share * prefill_workers / ceil(prefill_workers / 2) <= 0.7 and decode_busy_share >= 0.8
  says: the {prefill_workers} prefill workers stand idle, with work in {prefill_busy_share%} of the samples while the decode workers have it in {decode_busy_share%}
  try:
    - {vary: prefill.num-worker, if: value > 1, to: "ceil(value / 2)"}
  otherwise: move GPUs from prefill to decode

- cause: drafts-rejected
  when: generated_tokens >= 200 and acceptance_length < 1.6 and (draft_acceptance < 0.25 or not (draft_acceptance >= 0) and acceptance_length < 1.25)
  says: drafts are seldom accepted, and a speculative step yields only {acceptance_length} tokens
  try:
    - {vary: spec-decoding, if: text != "none", to: '"none"'}
  otherwise: draft fewer tokens, or none

# The prompts must have taken long enough to be what made the replies wait.
- cause: prefill-stalls-decode
  when: >-
    not (decode_workers > 0) and samples >= 5 and mean_running >= 2 * workers and not (preemptions > 0) and
    stalled_share >= 0.5 and most_prefill_share >= 0.8 * stalled_share and prompt_per_generated >= 2
  says: prefill holds up decode, whose usual step takes {median_gap_ms} ms while replies spend {stalled_share%} of their time waiting for longer ones
  maximize: interactivity
  cost: a longer wait for the first token
  otherwise: prefill in smaller chunks, or on workers of their own

- cause: gpu-throttled
  when: throttle_samples >= 3 and throttled_share >= 0.5 and throttled_clock_mhz > 0
  says: a GPU is throttled in {throttled_share%} of its samples, to {throttled_clock_mhz} MHz
  otherwise: &throttled no flag of the engine helps, so check the node's power limit and cooling

- cause: gpu-throttled
  when: throttle_samples >= 3 and throttled_share >= 0.5
  says: a GPU is throttled in {throttled_share%} of its samples
  otherwise: *throttled
