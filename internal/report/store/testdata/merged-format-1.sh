#!/bin/sh
# Run in an empty folder with the first release on the PATH, this wrote
# merged-format-1.tar.gz. That release made one curve of two cards or two models,
# and let guessed and future dates and other people's rows be official.
set -e
mkdir configs
printf 'labels:\n  a100-40gb: [localhost]\n  a100-80gb: [localhost]\n  sim: [localhost]\n' > configs/runners.yaml
config() {
	echo "$1: {image: none, model: $2, model-prefix: $3, precision: fp8, framework: sim, runner: $4, multinode: false,"
	echo "  scenarios: {fixed-seq-len: [{isl: 16, osl: 4, search-space: [{tp: 1, conc-list: [1, 2]}]}]}}"
}
{
	config small m m a100-40gb
	config big m m a100-80gb
	config q8 Qwen/Qwen3-8B qwen3-fp8-8b sim
	config q32 Qwen/Qwen3-32B qwen3-fp8-32b sim
} > configs/x-master.yaml
for key in small big q8 q32; do
	infersweep run $key
	infersweep runs publish latest
done
rest='"framework": "vllm", "precision": "fp8", "isl": 1024, "osl": 1024, "tp": 8, "conc": 4'
echo '{"hw": "h100-pcie", "infmax_model_prefix": "dsr1", '"$rest"', "tput_per_gpu": 200}' > agg_pcie.json
echo '{"hardware": "h200", "model": "dsr1", '"$rest"', "run_id": "7", "date": "2026-05-14", "metrics": {"tput_per_gpu": 900}}' > outsider.json
infersweep ingest agg_pcie.json --run-id 5 --date 2026-05-13 --standing official
infersweep ingest agg_pcie.json --run-id 6 --standing official
infersweep ingest outsider.json
infersweep ingest agg_pcie.json --run-id 8 --date 2962-05-13 --standing official
tar -czf merged-format-1.tar.gz --owner 0 --group 0 .infersweep agg_pcie.json
