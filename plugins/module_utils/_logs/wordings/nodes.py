"""Lines of the kubelet and of container runtimes."""

from __future__ import annotations

from .wording import NAME, Wording

_OTHER_POD = r'pod="(?!kube-system/kube-apiserver)|probe for "(?!kube-apiserver)'

WORDINGS = (
    Wording("cgroup-drivers-differ", b"is different from docker cgroup driver"),
    Wording("cgroup-drivers-differ", b"expected cgroupsPath to be of format"),
    Wording("cgroup-drivers-differ", b"systemd cgroup should be a valid slice"),
    Wording("cgroup-drivers-differ", b"did not receive slice as parent"),
    Wording("cgroups-unfit", b"on a host using cgroup v1"),
    Wording("cgroups-unfit", b"ailed to find memory cgroup"),
    Wording("cgroups-unfit", b"ailed to find cpuset cgroup"),
    Wording("cgroups-unfit", b"missing required cgroups"),
    Wording("cgroups-unfit", b"Failed to start ContainerManager", unless="invalid kernel flag|Node Allocatable"),
    Wording("kernel-settings", b"nvalid kernel flag: "),
    Wording("kernel-settings", b"invalid kernel parameter value"),
    Wording("kernel-settings", b"missing required user"),
    Wording(
        "kernel-module-missing",
        b"FATAL: Module ",
        "Module (?P<detail>vxlan|overlay|br_netfilter|nf_conntrack) not found",
    ),
    Wording("kernel-module-missing", b"flannel exited", "operation not supported"),
    Wording("swap-on", b"unning with swap on"),
    Wording("runtime-without-cri", b"unknown service runtime.v1"),
    Wording("runtime-without-cri", b"CRI v1 runtime API is not implemented"),
    Wording("runtime-config-refused", b"containerd: failed to load TOML"),
    Wording("runtime-config-refused", b"invalid plugin config"),
    Wording("runtime-config-refused", b"unable to configure the Docker daemon"),
    Wording("runtime-storage-unfit", b"snapshotter cannot be enabled"),
    Wording("runtime-storage-unfit", b"does not support d_type"),
    Wording("runtime-storage-unfit", b"error initializing graphdriver"),
    Wording(
        "container-cannot-start",
        b"unable to start container process",
        r"(?:container |for \\*\")(?P<detail>kube-(?:apiserver|scheduler|controller-manager|vip)|etcd)(?![\w-])",
        live=False,
    ),
    Wording("runtime-down", b"container runtime is not running"),
    Wording("runtime-down", b"Cannot connect to the Docker daemon"),
    Wording(
        "runtime-down",
        b".sock: connect: ",
        r"(?P<detail>/[\w./-]*(?:containerd|crio|docker\w*)\.sock): connect",
        "container factory failed",  # the kubelet's cAdvisor tries every runtime that it knows
    ),
    Wording("runtime-down", b"PLEG is not healthy: pleg was last seen"),
    Wording(
        "probe-refused", b"HTTP probe failed with statuscode", r"statuscode: (?P<detail>\d+)", _OTHER_POD, live=False
    ),
    Wording("sandbox-recreated", b"Pod sandbox changed, it will be killed", live=False),
    Wording("no-node-ready", b"that all Nodes are not-Ready", live=False),
    Wording("node-renamed", b"can only access node lease with the same name"),
    Wording("node-renamed", b"is not allowed to modify node", rf'modify node "{NAME}'),
    Wording("node-renamed", b"cannot modify node", rf'modify node "{NAME}'),
)
