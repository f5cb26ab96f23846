# A small library with the contract of upstream's.
export PORT="${PORT:-8888}"

wait_for_server_ready() { curl "http://0.0.0.0:$PORT/health"; }
run_eval() { python3 -m lm_eval; }
get_native_max_context_length() { python3 -c 'print(163840)'; }

setup_eval_context() {
	local context=$((ISL + OSL + 256)) most
	most=$(get_native_max_context_length)
	if ((most > 0 && most < context)); then context=$most; fi
	export EVAL_MAX_MODEL_LEN=$context
}

run_benchmark_serving() {
	[[ $EVAL_ONLY == true ]] && return 0
	local prompts=$((10 * CONC)) backend=vllm port=$PORT more=()
	until (($# == 0)); do
		case $1 in
		--num-prompts) prompts=$2; shift 2 ;;
		--backend) backend=$2; shift 2 ;;
		--port) port=$2; shift 2 ;;
		*) more+=("$1"); shift ;;
		esac
	done
	python3 "$(pwd)/utils/bench_serving/benchmark_serving.py" --model "$MODEL" --backend "$backend" --base-url "http://0.0.0.0:$port" \
		--dataset-name random --random-input-len "$ISL" --random-output-len "$OSL" --random-range-ratio "$RANDOM_RANGE_RATIO" \
		--num-prompts "$prompts" --num-warmups $((CONC * 2)) --max-concurrency "$CONC" --request-rate inf --ignore-eos --save-result "${more[@]}"
}
