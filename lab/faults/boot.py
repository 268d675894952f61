"""Faults that stay hidden until a host is rebooted, and harmless changes that look like them."""

from __future__ import annotations

import shlex

from lab.faults.journal import PKI, Journal, fault
from lab.machines import Machine
from lab.topology import ADDRESS, GATEWAY, VIP, WORKER

KUBELET_CONFIG, KUBELET_FLAGS = "/var/lib/kubelet/config.yaml", "/var/lib/kubelet/kubeadm-flags.env"
KUBELET_CERTIFICATE = "/var/lib/kubelet/pki/kubelet-client-current.pem"
HAPROXY, KEEPALIVED = "/etc/haproxy/haproxy.cfg", "/etc/keepalived/keepalived.conf"
CONTAINERD = "/etc/containerd/config.toml"


def _disable(journal: Journal, host: str, unit: str) -> None:
    journal.run(host, f"systemctl -q disable {unit}", undo=f"systemctl -q enable {unit}")


def _append(journal: Journal, host: str, path: str, line: str) -> None:
    journal.keep(host, path)
    Machine(host).run(f"echo {shlex.quote(line)} >>{path}")


def _drop_in(journal: Journal, host: str, unit: str, text: str) -> None:
    journal.write(host, f"/etc/systemd/system/{unit}.service.d/90-fault.conf", text, then="systemctl daemon-reload")


def _remove_image(journal: Journal, host: str, name: str) -> None:
    listed = f"ctr -n k8s.io images ls -q | grep /{name}:"
    undo = f"ctr -n k8s.io images import /opt/images/{name}.tar"
    journal.run(host, f"ctr -n k8s.io images rm $({listed})", undo=undo)


@fault
def keepalived_disabled(journal: Journal, host: str = "lb1") -> None:
    """keepalived runs, and is not enabled."""
    _disable(journal, host, "keepalived")


@fault
def haproxy_disabled(journal: Journal, host: str = "lb2") -> None:
    """HAProxy runs, and is not enabled."""
    _disable(journal, host, "haproxy")


@fault
def kubelet_disabled(journal: Journal, host: str = "cp1") -> None:
    """The kubelet runs, and is not enabled."""
    _disable(journal, host, "kubelet")


@fault
def runtime_masked(journal: Journal, host: str = "cp2") -> None:
    """containerd runs, and is masked."""
    journal.run(host, "systemctl -q mask containerd", undo="systemctl -q unmask containerd")


@fault
def runtime_only_wanted(journal: Journal, host: str = "cp2") -> None:
    """Not a fault: containerd is disabled, and the kubelet's unit wants it."""
    _drop_in(journal, host, "kubelet", "[Unit]\nWants=containerd.service\n")
    _disable(journal, host, "containerd")


@fault
def etcd_image_removed(journal: Journal, host: str = "cp3") -> None:
    """etcd runs, and its image is gone."""
    _remove_image(journal, host, "etcd")


@fault
def sandbox_image_removed(journal: Journal, host: str = WORKER) -> None:
    """The pause image is gone."""
    _remove_image(journal, host, "pause")


@fault
def kube_proxy_image_removed(journal: Journal, host: str = WORKER) -> None:
    """kube-proxy runs, and its image is gone."""
    _remove_image(journal, host, "kube-proxy")


@fault
def keepalived_forks(journal: Journal, host: str = "lb1") -> None:
    """keepalived's next start lacks --dont-fork, and its unit does not expect it to fork."""
    _drop_in(journal, host, "keepalived", "[Service]\nExecStart=\nExecStart=/usr/sbin/keepalived\n")


@fault
def check_script_removed(journal: Journal, host: str = "lb2") -> None:
    """The program of keepalived's check is gone."""
    journal.edit(host, KEEPALIVED, ("/usr/bin/pgrep", "/usr/local/bin/check-proxy"))


@fault
def unknown_interface(journal: Journal, host: str = "lb2") -> None:
    """keepalived's file names an interface that the host lacks. It has not been loaded."""
    journal.edit(host, KEEPALIVED, ("interface eth0", "interface ens192"))


@fault
def keepalived_warning(journal: Journal, host: str = "lb2") -> None:
    """Not a fault: keepalived's test fails over something that it runs with."""
    journal.edit(host, KEEPALIVED, ("    enable_script_security\n", ""))


@fault
def missing_etcd_device(journal: Journal, host: str = "cp1") -> None:
    """fstab has a device for etcd's data that does not exist."""
    _append(journal, host, "/etc/fstab", "UUID=0a1b2c3d-0000-4000-8000-000000000000 /var/lib/etcd ext4 defaults 0 2")


@fault
def nofail_mount(journal: Journal, host: str = "cp1") -> None:
    """Not a fault: fstab has a missing device with nofail, for something else."""
    _append(journal, host, "/etc/fstab", "/dev/sdz1 /srv/backup ext4 defaults,nofail 0 2")


@fault
def allowed_swap(journal: Journal, host: str = "cp3") -> None:
    """Not a fault: fstab has a swap file, and the kubelet does not mind. A host of the lab cannot turn it on."""
    journal.write(host, "/swapfile", "")
    _append(journal, host, "/etc/fstab", "/swapfile none swap sw 0 0")


@fault
def swap_at_boot(journal: Journal, host: str = "cp2") -> None:
    """fstab has a swap file, and the kubelet has failSwapOn."""
    allowed_swap(journal, host)
    journal.edit(host, KUBELET_CONFIG, ("failSwapOn: false", "failSwapOn: true"))


@fault
def kubelet_config_garbled(journal: Journal, host: str = "cp2") -> None:
    """The kubelet's configuration does not parse. It has not been loaded."""
    _append(journal, host, KUBELET_CONFIG, "maxPods: [")


@fault
def removed_kubelet_flag(journal: Journal, host: str = "cp2") -> None:
    """The kubelet's next start has a flag that has been removed from it."""
    journal.edit(host, KUBELET_FLAGS, ('ARGS="', 'ARGS="--container-runtime=remote '))


@fault
def new_kubelet_flag(journal: Journal, host: str = WORKER) -> None:
    """Not a fault: the kubelet's next start has a further flag, which it knows."""
    journal.write(host, "/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--max-pods=100\n")


@fault
def kubelet_certificate_removed(journal: Journal, host: str = WORKER) -> None:
    """The kubelet's client certificate is gone. It has not been restarted."""
    journal.run(host, f"mv {KUBELET_CERTIFICATE} /root/moved", undo=f"mv /root/moved {KUBELET_CERTIFICATE}")


@fault
def kubelet_behind_proxy(journal: Journal, host: str = "cp1") -> None:
    """The kubelet's next start has an HTTP proxy, and no exception for the cluster."""
    _drop_in(journal, host, "kubelet", f"[Service]\nEnvironment=HTTPS_PROXY=http://sre:Canary7@{GATEWAY}:3128\n")


@fault
def kubelet_beside_proxy(journal: Journal, host: str = "cp1") -> None:
    """Not a fault: the kubelet's next start has an HTTP proxy, and the cluster's network is exempt."""
    variables = f"HTTPS_PROXY=http://sre:Canary7@{GATEWAY}:3128 NO_PROXY=localhost,{GATEWAY}/24"
    _drop_in(journal, host, "kubelet", f"[Service]\nEnvironment={variables}\n")


@fault
def runtime_config_garbled(journal: Journal, host: str = WORKER) -> None:
    """containerd's configuration does not parse. It has not been loaded."""
    _append(journal, host, CONTAINERD, "x = [")


@fault
def other_cgroup_driver(journal: Journal, host: str = "cp3") -> None:
    """containerd's next start has systemd's cgroup driver, and the kubelet has not."""
    table = '[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc'
    _append(
        journal,
        host,
        CONTAINERD,
        f'{table}]\nruntime_type = "io.containerd.runc.v2"\n{table}.options]\nSystemdCgroup = true',
    )


@fault
def resolver_file_gone(journal: Journal, host: str = "cp1") -> None:
    """The kubelet's next start has systemd-resolved's file, and the host has no systemd-resolved."""
    _append(journal, host, KUBELET_CONFIG, "resolvConf: /run/systemd/resolve/resolv.conf")


@fault
def ordering_cycle(journal: Journal, host: str = "cp2") -> None:
    """containerd and the kubelet each start after the other."""
    _drop_in(journal, host, "containerd", "[Unit]\nAfter=kubelet.service\n")
    _drop_in(journal, host, "kubelet", "[Unit]\nAfter=containerd.service\n")


@fault
def other_snapshotter(journal: Journal, host: str = "cp3") -> None:
    """containerd's next start has a snapshotter that the host cannot run."""
    _append(journal, host, CONTAINERD, '[plugins."io.containerd.grpc.v1.cri".containerd]\nsnapshotter = "zfs"')


@fault
def keepalived_without_vrrp(journal: Journal, host: str = "lb1") -> None:
    """keepalived's next start runs only its checkers."""
    journal.write(host, "/etc/default/keepalived", 'DAEMON_ARGS="--check"\n')


@fault
def socket_folder_by_hand(journal: Journal, host: str = "lb2") -> None:
    """HAProxy's file has a socket in a folder under /run that was made by hand."""
    journal.run(host, "mkdir /run/exporter", undo="rm -r /run/exporter")
    journal.edit(host, HAPROXY, ("global\n", "global\n    stats socket /run/exporter/haproxy.sock\n"))


@fault
def layers_lost(journal: Journal, host: str = WORKER) -> None:
    """containerd has restarted without its database of snapshots, and made an empty one."""
    journal.needs_reset()
    Machine(host).run("rm /var/lib/containerd/*.overlayfs/metadata.db; systemctl restart containerd")


@fault
def signing_key_emptied(journal: Journal, host: str = "cp1") -> None:
    """The key that signs service account tokens is an empty file."""
    journal.write(host, f"{PKI}/sa.key", "")


@fault
def cni_plugin_removed(journal: Journal, host: str = "cp2") -> None:
    """A plugin of the pod network is gone, and no DaemonSet installs it."""
    journal.run(
        host, "mv /usr/lib/cni/host-local /root/moved-plugin", undo="mv /root/moved-plugin /usr/lib/cni/host-local"
    )


@fault
def proxy_binds_vip(journal: Journal, host: str = "lb2") -> None:
    """HAProxy's file binds the VIP, and nothing allows that at boot. It has not been loaded."""
    journal.edit(host, HAPROXY, ("bind *:6443", f"bind {VIP}:6443"))


@fault
def proxy_binds_old_address(journal: Journal, host: str = "lb1") -> None:
    """HAProxy's file binds an address that the host does not have. It has not been loaded."""
    journal.edit(host, HAPROXY, ("bind 127.0.0.1:8404", f"bind {ADDRESS['cp4']}:8404"))


@fault
def proxy_binds_taken_port(journal: Journal, host: str = "lb1") -> None:
    """HAProxy's file binds the port of SSH. It has not been loaded."""
    journal.edit(host, HAPROXY, ("bind 127.0.0.1:8404", "bind 127.0.0.1:22"))


@fault
def haproxy_config_emptied(journal: Journal, host: str = "lb2") -> None:
    """HAProxy's file is empty. It has not been loaded."""
    journal.write(host, HAPROXY, "")


@fault
def wal_overwritten(journal: Journal, host: str = "cp3") -> None:
    """4 KiB of etcd's write-ahead log are random bytes. etcd runs on."""
    path = Machine(host).run("ls /var/lib/etcd/member/wal/*.wal | tail -1").strip()
    block = "bs=4096 count=1 status=none"
    write = f"dd of={path} seek=8 conv=notrunc {block}"
    script = f"dd if={path} of=/root/block skip=8 {block}; {write} if=/dev/urandom"
    journal.run(host, script, undo=f"{write} if=/root/block; rm /root/block")
