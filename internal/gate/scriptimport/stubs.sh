# These are read in place of the functions of upstream's library that check, wait,
# watch the GPUs or run an eval. None of them changes a launch or a load.
check_env_vars() { :; }
start_gpu_monitor() { :; }
stop_gpu_monitor() { :; }
wait_for_server_ready() { :; }
run_eval() { :; }
append_lm_eval_summary() { :; }

# The model's own context only caps an eval's. Zero is the library's "not known".
get_native_max_context_length() { echo 0; }
