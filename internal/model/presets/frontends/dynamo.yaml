# What every preset behind Dynamo's frontend adds to its workers, and the processes beside them.
router-mode: --router-mode
# A worker's port is that of its status server. Requests reach it on one that it chooses itself.
env: {DYN_SYSTEM_HOST: "${host}", DYN_SYSTEM_PORT: "${port}"}
args:
  # On one machine the processes find each other through files. Other machines would not see those change.
  - &planes
    if: true
    env:
      DYN_TCP_RPC_HOST: ${host}
      DYN_TCP_RESPONSE_STREAM_HOST: ${host}
      DYN_EVENT_PLANE_HOST: ${host}
      DYN_SDK_DISABLE_ANSI_LOGGING: 1
      DYN_DISCOVERY_BACKEND: file
      DYN_FILE_KV: ${scratch_dir}/discovery
    args:
      - {each: discovery, env: {DYN_DISCOVERY_BACKEND: etcd, ETCD_ENDPOINTS: "http://${host}:${port}"}}
roles:
  discovery:
    command: [etcd]
    args:
      - [--data-dir, "${scratch_dir}/etcd"]
      - [--listen-client-urls, "http://${host}:${port}"]
      - [--advertise-client-urls, "http://${host}:${port}"]
      - [--listen-peer-urls, "http://127.0.0.1:${aux_port}"]
  router:
    command: [python3, -m, dynamo.frontend]
    args:
      - [--http-host, "${host}"]
      - [--http-port, "${port}"]
      - [--router-mode, '${isl > 0 ? "round-robin" : "kv"}']
      - *planes
# The health route only shows that a process listens. The frontend's list of workers says when all are ready.
routes: {health: /metrics, metrics: /metrics}
