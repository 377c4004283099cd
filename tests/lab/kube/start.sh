#!/bin/sh
# The node's init. Under emulation, systemd would only add to the wait.
set -eu
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
. /mnt/settings

mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --make-rshared /
modprobe -a virtio_net overlay bridge veth
hostname "$NAME"
printf '127.0.0.1 localhost\n%s nvcr.io\n' "$SITES" > /etc/hosts
: > /etc/resolv.conf
ip link set lo up
ip link set eth0 up
ip address add "$ADDRESS/24" dev eth0

mkdir -p /etc/cni/net.d
cat > /etc/cni/net.d/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
    "type": "bridge", "bridge": "pods", "isGateway": true,
    "ipam": {"type": "host-local", "subnet": "10.215.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}
}]}
END
cat > /etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "nvcr.io/nvidia/pause:1"
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia]
runtime_type = "io.containerd.runc.v2"
options.BinaryName = "/usr/bin/nvidia-container-runtime"
END
# As on k3s, NVIDIA's runtime is not the default. This one adds a variable, and no GPU.
cat > /usr/bin/nvidia-container-runtime <<'END'
#!/bin/sh
for word; do
    [ "$last" != --bundle ] || sed -i 's/"env":\[/&"LAB_RUNTIME=nvidia",/' "$word/config.json"
    last=$word
done
exec runc "$@"
END
chmod +x /usr/bin/nvidia-container-runtime

SSL_CERT_FILE=/mnt/sites.crt containerd --log-level warn &
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
while :; do
    kubelet --config /mnt/kubelet.json --kubeconfig "/mnt/$NAME.conf" --node-ip "$ADDRESS" || sleep 1
done
