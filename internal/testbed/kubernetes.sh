# Starts a one-node Kubernetes whose pods really run, prints "ready", and ends when its
# standard input does. It is process 1 of network, mount and process namespaces of its own,
# so all ends with it and nothing can leave. There is no DNS and no kube-proxy.
#
# $1 is the folder of .ci/install-kubernetes, and $2 one that holds image.tar.
set -eu
parts=$1 dir=$2
mkdir -p "$dir"/{pki,log,sys,varlib,cni,run}
export PATH=$parts/env/bin:$parts/root/usr/bin:$parts/root/usr/sbin:$PATH KUBECONFIG=$dir/admin.config
unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY

await() {
	for _ in $(seq 600); do
		"$@" >/dev/null 2>&1 && return
		sleep 0.5
	done
	echo "no answer to: $*" >&2
	tail -n 20 "$dir"/log/* >&2
	exit 1
}

mount --make-rprivate /
mount -t tmpfs run /run
mount -t tmpfs log /var/log
mount --bind "$dir/varlib" /var/lib
# The kubelet would set these for the whole machine. It sees files that already hold its values.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	file=$dir/sys/$(basename "${setting%=*}")
	echo "${setting#*=}" >"$file"
	mount --bind "$file" "/proc/sys/${setting%=*}"
done
mount --make-rshared /
ip link set lo up
ip link add v0 type veth peer name v1
ip addr add 192.0.2.1/24 dev v0
ip link set v0 up
ip link set v1 up
ip route add default dev v0

openssl genrsa -out "$dir/pki/sa.key" 2048 2>/dev/null
printf '%s\n' 'admin-of-the-test,admin,1,"system:masters"' 'user-of-the-test,user,2' >"$dir/pki/tokens.csv"
for user in admin user; do
	cat >"$dir/$user.config" <<END
apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", insecure-skip-tls-verify: true}}]
users: [{name: $user, user: {token: $user-of-the-test}}]
contexts: [{name: test, context: {cluster: test, user: $user}}]
END
done

etcd --data-dir "$dir/etcd" --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
	--unsafe-no-fsync >"$dir/log/etcd" 2>&1 &
# A test may kill the API server, which then starts again.
while :; do
	kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$dir/pki" --bind-address 127.0.0.1 --advertise-address 192.0.2.1 \
		--token-auth-file "$dir/pki/tokens.csv" --authorization-mode RBAC --service-account-key-file "$dir/pki/sa.key" \
		--service-account-signing-key-file "$dir/pki/sa.key" --service-account-issuer https://test --service-cluster-ip-range 198.51.100.0/24 \
		--disable-admission-plugins ServiceAccount --kubelet-preferred-address-types InternalIP &
	echo $! >"$dir/apiserver.pid"
	wait $! || sleep 0.5
done >>"$dir/log/apiserver" 2>&1 &

cat >"$dir/containerd.toml" <<END
version = 2
root = "$dir/containerd"
state = "$dir/run"
[grpc]
address = "$dir/run/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:test"
disable_apparmor = true
restrict_oom_score_adj = true
disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$parts/root/usr/lib/cni"
conf_dir = "$dir/cni"
END
cat >"$dir/cni/10.conflist" <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": true,
 "ipam": {"type": "host-local", "dataDir": "$dir/ipam", "subnet": "203.0.113.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
containerd -c "$dir/containerd.toml" >"$dir/log/containerd" 2>&1 &
await ctr -a "$dir/run/containerd.sock" -n k8s.io images import "$dir/image.tar"
await kubectl get --raw /readyz

kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
	--controllers job,garbagecollector,podgc,resourcequota,ttl-after-finished,namespace >"$dir/log/controllers" 2>&1 &
kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 >"$dir/log/scheduler" 2>&1 &
cat >"$dir/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$dir/run/containerd.sock
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
oomScoreAdj: 0
resolvConf: ""
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
END
kubelet --config "$dir/kubelet.yaml" --kubeconfig "$KUBECONFIG" --root-dir "$dir/kubelet" --cert-dir "$dir/pki" \
	--hostname-override n1 --node-ip 192.0.2.1 >"$dir/log/kubelet" 2>&1 &
await kubectl wait node/n1 --for condition=Ready --timeout 5s
# No controller of nodes runs, which would take this taint away.
kubectl taint node n1 node.kubernetes.io/not-ready- >/dev/null 2>&1 || true
kubectl patch node n1 --subresource status --type json \
	-p '[{"op": "add", "path": "/status/capacity/nvidia.com~1gpu", "value": "64"}]' >/dev/null
await kubectl wait node/n1 --for 'jsonpath={.status.allocatable.nvidia\.com/gpu}=64' --timeout 15s
echo ready
cat >/dev/null
