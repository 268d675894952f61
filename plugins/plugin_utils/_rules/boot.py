"""Whether a host would be back in service after a reboot. The checks themselves are in `_boot`."""

from __future__ import annotations

from .._boot import chain
from .._findings.finding import CRITICAL, WARNING
from .._findings.rule import Results, Unknown, rule
from .._model.cluster import Cluster
from . import needs


def _needs_boot(cluster: Cluster) -> str | None:
    if any("services" in host.boot for host in cluster.hosts):
        return None
    return needs.live(cluster) or "what the hosts start at boot was not read"


@rule(
    "host-will-not-return",
    CRITICAL,
    WARNING,
    needs=[_needs_boot],
    why="The running programs were started long ago. After a reboot they start from what is on disk now, and the host "
    "does not return to service.",
    remedy="Repair what the message names before the host is rebooted.",
    fails="keepalived.service is running and disabled",
    passes="containerd.service is disabled, and kubelet.service has Wants=containerd.service",
)
def will_not_return(cluster: Cluster) -> Results:
    """A unit, program, file, mount, swap or image would keep a part of the cluster from starting at the next boot. It
    is critical on a host with an API server, etcd, a load balancer or a VIP. [Reboots](reboots.md) has the list."""
    yield from chain.results(cluster, "host-will-not-return")
    for host in cluster.hosts:
        if reason := host.boot.get("skipped"):
            yield Unknown(host, reason)


@rule(
    "host-image-missing",
    WARNING,
    needs=[_needs_boot],
    why="The container keeps running without its image. Its next start depends on the registry, the registry "
    "credentials and the tag.",
    remedy="Pull the image now, with `crictl pull`.",
    fails="etcd runs, and its image was pruned",
    passes="The image is there, under a digest that the manifest names",
)
def image_missing(cluster: Cluster) -> Results:
    """The image of a static pod, of the sandbox or of a pod in kube-system is not on the host. If the image of a static
    pod, the sandbox or kube-proxy also cannot be pulled, `host-will-not-return` reports it."""
    return chain.results(cluster, "host-image-missing")


@rule(
    "host-address-changed",
    CRITICAL,
    WARNING,
    needs=[_needs_boot],
    why='The program exits with "cannot assign requested address", or other hosts try to reach it at the wrong '
    "address.",
    remedy="Give the host its old address back, and make that address static. To keep the new address, replace the "
    "node.",
    fails="--listen-peer-urls=https://10.0.0.11:2380   # DHCP has given the host 10.0.0.57",
    passes="--advertise-address=203.0.113.7   # through a NAT, and it answers",
)
def address_changed(cluster: Cluster) -> Results:
    """A flag, a bind line or keepalived's source names an address that is on none of the host's interfaces."""
    return chain.results(cluster, "host-address-changed")


@rule(
    "host-cgroup-driver",
    CRITICAL,
    WARNING,
    needs=[_needs_boot],
    why="Pods do not start, or are killed again and again. This includes the control plane's pods.",
    remedy="Set `cgroupDriver: systemd` for the kubelet, and the same for the runtime (`SystemdCgroup = true`).",
    fails="cgroupDriver: systemd   # containerd 1.7 has SystemdCgroup = false",
    passes="The same with kubelet 1.31 and containerd 2.0, where the kubelet asks the runtime",
)
def cgroup_driver(cluster: Cluster) -> Results:
    """The configuration files of the kubelet and its runtime set different cgroup drivers."""
    return chain.results(cluster, "host-cgroup-driver")


@rule(
    "host-proxy-env",
    CRITICAL,
    WARNING,
    why="The program runs and looks healthy, while its calls go to a proxy that cannot reach the cluster. kubeadm "
    "copies these variables from the shell into the manifests.",
    remedy="Add the nodes' network, the endpoint and the service range to NO_PROXY, or remove the proxy.",
    fails="HTTPS_PROXY=http://proxy:3128 NO_PROXY=localhost",
    passes="HTTPS_PROXY=http://proxy:3128 NO_PROXY=10.0.0.0/8,.cluster.local",
)
def proxy_env(cluster: Cluster) -> Results:
    """The kubelet or a control-plane component has HTTPS_PROXY or HTTP_PROXY, and NO_PROXY does not cover a cluster
    address that it calls. The finding is a warning if the audit sees that the calls succeed."""
    return chain.results(cluster, "host-proxy-env")


@rule(
    "flag-rejected",
    CRITICAL,
    WARNING,
    needs=[needs.live],
    why="The program exits at its start. An upgrade that removes a flag has the same effect as a typo.",
    remedy="Correct the flag or remove it, also in kubeadm's configuration if it is there.",
    fails="KUBELET_KUBEADM_ARGS=--container-runtime=remote   # removed in 1.27",
    passes="KUBELET_EXTRA_ARGS=--max-pods=200   # deprecated, and still accepted",
)
def flag_rejected(cluster: Cluster) -> Results:
    """A program refuses a flag in its configuration on disk. For a systemd unit, the audit asks the program itself. A
    static pod is reported after it has exited with this error."""
    return chain.results(cluster, "flag-rejected")


@rule(
    "manifest-probe-fails",
    CRITICAL,
    needs=[needs.live],
    why="The kubelet kills and restarts the container every few minutes.",
    remedy="Use the same address and port in the probe and in the program. If the probe gets 401 or 403, allow "
    "anonymous requests to that path, or probe the TCP port instead.",
    fails="--anonymous-auth=false   # and the livenessProbe gets 401 from /livez",
    passes="--bind-address=0.0.0.0   # and the livenessProbe asks 127.0.0.1",
)
def probe_fails(cluster: Cluster) -> Results:
    """A static pod of the control plane seems healthy, but fails the HTTP startup or liveness probe in its manifest."""
    return chain.results(cluster, "manifest-probe-fails")


@rule(
    "vip-script-unusable",
    CRITICAL,
    needs=[needs.keepalived, _needs_boot],
    why="keepalived starts without the check, or the check always passes. The host then keeps the VIP when the proxy "
    "dies.",
    remedy="Put the script back, and make it executable.",
    fails='script "/etc/keepalived/check_apiserver.sh"   # mode 0644',
    passes='script "/etc/keepalived/check_apiserver.sh"   # mode 0755',
)
def script_unusable(cluster: Cluster) -> Results:
    """The program of a tracked `vrrp_script` does not exist, is empty, or is not executable."""
    return chain.results(cluster, "vip-script-unusable")


@rule(
    "lb-cannot-bind",
    CRITICAL,
    WARNING,
    needs=[needs.proxies, _needs_boot],
    why="The proxy exits at its next start. The daemon's own configuration test still passes, because the test does "
    "not bind any port.",
    remedy="Give the proxy or the other program another port.",
    fails="bind 10.0.0.10:6443   # the VIP; ip_nonlocal_bind was only set by hand",
    passes="bind 10.0.0.10:6443   # with net.ipv4.ip_nonlocal_bind = 1 in /etc/sysctl.d",
)
def cannot_bind(cluster: Cluster) -> Results:
    """A proxy binds a port that another program uses, or binds a VIP while `ip_nonlocal_bind` is not set for the next
    boot."""
    return chain.results(cluster, "lb-cannot-bind")


@rule(
    "etcd-data-damaged",
    CRITICAL,
    needs=[needs.etcd_settings, _needs_boot],
    why="A running member does not read these files again. It exits at its next start, and stays down.",
    remedy="Take a backup and replace this member with the playbook `replace_node`, while the other members still "
    "have a quorum. Do not restart another member first.",
    fails="4 KiB of the write-ahead log are overwritten",
    passes="The last record of the log is being written",
)
def data_damaged(cluster: Cluster) -> Results:
    """etcd's write-ahead log, database or snapshot file is missing or damaged. An audit verifies the newest 16 MiB of
    the log. The gate verifies the whole log."""
    return chain.results(cluster, "etcd-data-damaged")
