# In each list the first entry counts whose pattern matches the lower-case name.

# GPUs, by a runner label or a card's name. The memory is that of the largest
# card of that name, and is used only where the cards cannot be asked.
gpus:
  - {pattern: '\bmi355', vendor: AMD, generation: CDNA 4, memory-gib: 288}
  - {pattern: '\bmi350', vendor: AMD, generation: CDNA 4, memory-gib: 288}
  - {pattern: '\bmi325', vendor: AMD, generation: CDNA 3, memory-gib: 256}
  - {pattern: '\bmi30[08]', vendor: AMD, generation: CDNA 3, memory-gib: 192}
  - {pattern: '\bmi2[15]0', vendor: AMD, generation: CDNA 2}
  - {pattern: 'radeon', vendor: AMD, generation: RDNA}
  - {pattern: '\bmi\d{3}|instinct', vendor: AMD}
  - {pattern: '\ba100.*\b40gb', vendor: NVIDIA, memory-gib: 40}
  - {pattern: '\ba100(\b|_)', vendor: NVIDIA, memory-gib: 80}
  - {pattern: '\bh100.*(nvl|9\dgb)', vendor: NVIDIA, memory-gib: 96}
  - {pattern: '\bh100(\b|_)', vendor: NVIDIA, memory-gib: 80}
  - {pattern: '\bg?h200(\b|_)', vendor: NVIDIA, memory-gib: 144}
  - {pattern: '\bg?b200(\b|_)', vendor: NVIDIA, memory-gib: 192}
  - {pattern: '\bg?b300(\b|_)', vendor: NVIDIA, memory-gib: 288}
  - {pattern: '\bl40s?(\b|_)', vendor: NVIDIA, memory-gib: 48}
  - {pattern: '\b(l4|a10g?)(\b|_)', vendor: NVIDIA, memory-gib: 24}
  - {pattern: '\brtx6000pro', vendor: NVIDIA, memory-gib: 96}
  - {pattern: 'nvidia|tesla|\brtx', vendor: NVIDIA}

# Images, by name. One with no vendor, or with no entry, suits every GPU.
images:
  - {pattern: 'mi30x.*mi35x|mi35x.*mi30x', vendor: AMD}
  - {pattern: 'sglang.*:.*mi35x', vendor: AMD, generation: CDNA 4}
  - {pattern: 'sglang.*:.*mi30x', vendor: AMD, generation: CDNA 3}
  - {pattern: 'rocm|\bmi3\d[\dx]', vendor: AMD}
  - {pattern: '\b(cpu|xeon|xpu|tpu|cann|musa|amd)\b'}
  - {pattern: '\bcu(da)?-?1\d|:.*\bcuda\b|^nvcr\.io\b|trtllm|tensorrt', vendor: NVIDIA}
  - {pattern: '(^|[/#])(vllm/vllm-openai|lmsysorg/sglang)(:|@|$)', vendor: NVIDIA}
