"""Faults of whole hosts, and of the worker as a client."""

from __future__ import annotations

from lab import cluster
from lab.faults.journal import MANIFESTS, Journal, fault
from lab.machines import Machine
from lab.shell import wait_until
from lab.topology import ADDRESS, BALANCERS, CONTROL_PLANE, ENDPOINT, ENDPOINT_NAME, GATEWAY, VIP, WORKER


def _worker_uses(journal: Journal, host: str) -> None:
    journal.edit(WORKER, "/etc/kubernetes/kubelet.conf", (ENDPOINT, f"{host}:6443"), then="systemctl restart kubelet")


@fault
def power_cut(journal: Journal, host: str = "cp1") -> None:
    """A host goes silent, closing nothing, and its processes end. Undoing it boots the host."""
    journal.cut_power(host)


@fault
def link_down(journal: Journal, host: str = "cp1") -> None:
    """A host goes silent, closing nothing, and its processes live on."""
    journal.cut_link(host)


@fault
def partition(journal: Journal, host: str = "cp3") -> None:
    """A host loses every packet to and from the other hosts. SSH still reaches it."""
    chains = " ".join(
        f"chain on_{hook} {{ type filter hook {hook} priority 0; {link} eth0 ip {side} != {GATEWAY} drop; }};"
        for hook, link, side in (("input", "iifname", "saddr"), ("output", "oifname", "daddr"))
    )
    journal.run(host, f"nft 'table ip partition {{ {chains} }}'", undo="nft delete table ip partition")
    wait_until(
        "its API server has noticed", lambda: not cluster.answers(Machine(host), "https://127.0.0.1:6443/readyz")
    )


@fault
def frozen_api_server(journal: Journal, host: str = "cp2") -> None:
    """An API server's port accepts connections and never answers."""
    journal.run(host, "pkill -STOP -x kube-apiserver", undo="pkill -CONT -x kube-apiserver || true")


@fault
def frozen_proxy(journal: Journal, host: str = "lb2") -> None:
    """HAProxy's ports and its socket accept connections and never answer."""
    journal.run(host, "pkill -STOP -x haproxy", undo="pkill -CONT -x haproxy")


@fault
def disk_full(journal: Journal, host: str = "cp2") -> None:
    """The temporary folders are full, and root's home, which Python would fall back on, takes no file."""
    folders = "/tmp /var/tmp"  # noqa: S108 - on a host of the lab
    fill = 'mount -t tmpfs -o size=4k full "$at"; head -c 4096 /dev/zero > "$at/filler"'
    journal.run(host, f"for at in {folders}; do {fill}; done", undo=f"umount --lazy {folders}")
    journal.run(host, "mount --bind -o ro /root /root", undo="umount --lazy /root")


@fault
def pinned_worker(journal: Journal) -> None:
    """The worker's kubelet talks to cp1 directly."""
    _worker_uses(journal, ADDRESS["cp1"])


@fault
def endpoint_by_name(journal: Journal) -> None:
    """Not a fault by itself: the worker finds the endpoint through DNS."""
    _worker_uses(journal, ENDPOINT_NAME)


@fault
def local_proxy(journal: Journal, host: str = "cp3") -> None:
    """Not a fault by itself: a kubelet goes through an HAProxy of its own, which is a static pod."""
    config = cluster.config("haproxy.cfg").replace("*:6443", "127.0.0.1:7443").replace("/run/haproxy/", "/")
    journal.write(host, "/etc/local-proxy/haproxy.cfg", config)
    journal.write(host, f"{MANIFESTS}/haproxy.yaml", cluster.config("haproxy-pod.yaml"))
    wait_until("the proxy answers", lambda: cluster.answers(Machine(host), "https://127.0.0.1:7443/readyz"))
    direct, proxied = f"{ADDRESS[host]}:6443\n", "127.0.0.1:7443\n    tls-server-name: kubernetes\n"
    journal.edit(host, "/etc/kubernetes/kubelet.conf", (direct, proxied), then="systemctl restart kubelet")


@fault
def vip_in_pods(journal: Journal) -> None:
    """Not a fault by itself: there is no proxy, and keepalived is a static pod beside each API server."""
    journal.needs_reset()
    for host in BALANCERS:
        Machine(host).run("systemctl -q disable --now keepalived haproxy")
    for node, priority in zip(map(Machine, CONTROL_PLANE), (150, 125, 100)):
        config = cluster.config("keepalived.conf", priority=priority)
        config = config.replace("pgrep -x haproxy|nginx", "curl -fsk https://127.0.0.1:6443/readyz")
        node.write("/etc/local-vip/keepalived.conf", config.replace("    interface", "    nopreempt\n    interface"))
        node.write(f"{MANIFESTS}/keepalived.yaml", cluster.config("keepalived-pod.yaml"))
    wait_until("the endpoint answers", lambda: cluster.answers(Machine(WORKER), f"https://{ENDPOINT}/readyz"), 60)


@fault
def real_back_off(journal: Journal, host: str = "cp2") -> None:
    """Not a fault by itself: a kubelet waits up to five minutes before it starts a crashed container again."""
    longest = ("maxContainerRestartPeriod: 3s", "maxContainerRestartPeriod: 300s")
    journal.edit(host, "/var/lib/kubelet/config.yaml", longest, then="systemctl restart kubelet")


@fault
def unknown_name(journal: Journal) -> None:
    """The worker uses a name that does not resolve."""
    _worker_uses(journal, f"old.{ENDPOINT_NAME}")


@fault
def uncertified_name(journal: Journal) -> None:
    """The worker uses a name that leads to the VIP and is in no certificate."""
    journal.edit(WORKER, "/etc/hosts", ("localhost\n", f"localhost\n{VIP} k8s.lab.test\n"))
    _worker_uses(journal, "k8s.lab.test")


@fault
def endpoint_blocked(journal: Journal) -> None:
    """The worker's firewall drops what it sends to the VIP."""
    table = f"table ip lab {{ chain out {{ type filter hook output priority 0; ip daddr {VIP} drop; }}; }}"
    journal.run(WORKER, f"nft '{table}'", undo="nft delete table ip lab")


@fault
def needs_reset(journal: Journal) -> None:
    """Nothing by itself: undoing boots the saved disks, whatever was done by hand meanwhile."""
    journal.needs_reset()
