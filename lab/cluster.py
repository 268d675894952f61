"""Turning booted machines into a healthy cluster with kubeadm, and telling when it is one."""

from __future__ import annotations

import json
import re
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

import yaml

from lab import workloads
from lab.machines import Machine
from lab.shell import each, say, wait_until
from lab.templates import config as config  # noqa: PLC0414 - faults and tests find it here
from lab.topology import (
    BALANCERS,
    CONTROL_PLANE,
    ENDPOINT,
    ENDPOINT_NAME,
    ENDPOINT_PORT,
    IGNORED_CHECKS,
    NODES,
    PROXIES,
    SHAPE,
    VIP,
    WORKER,
)

FIRST = Machine(CONTROL_PLANE[0])
#: For quorate_join_configuration. There is no registry to pull from.
JOIN_CONFIGURATION = {"nodeRegistration": {"imagePullPolicy": "Never", "ignorePreflightErrors": IGNORED_CHECKS}}
_MEMBER = " --endpoints [::1]:2379" if SHAPE == "ipv6" else ""
ETCDCTL = (
    f"/opt/etcd/etcdctl{_MEMBER} --cacert /etc/kubernetes/pki/etcd/ca.crt --command-timeout 3s "
    "--cert /etc/kubernetes/pki/etcd/healthcheck-client.crt --key /etc/kubernetes/pki/etcd/healthcheck-client.key"
)


def create() -> None:
    for machine in map(Machine, BALANCERS):
        machine.write("/etc/dnsmasq.conf", config("dnsmasq.conf"))
        machine.run("systemctl -q enable --now dnsmasq")
    for priority, name in enumerate(reversed(PROXIES), start=100):
        (give_balancer_pods if SHAPE == "pods" else _start_balancer)(Machine(name), priority)
    each(map(Machine, NODES), import_images)
    init(init_configuration())
    for name in NODES[1:]:
        join(Machine(name))
    workloads.install()


def init(configuration: str) -> None:
    say(f"kubeadm init on {FIRST.name}")
    FIRST.write("/root/kubeadm.yaml", configuration)
    FIRST.run("systemctl -q enable kubelet; kubeadm init --config /root/kubeadm.yaml")


def join(machine: Machine) -> None:
    say(f"kubeadm join on {machine.name}")
    machine.run(prepare_join(machine, control_plane=machine.name != WORKER))


def _start_balancer(machine: Machine, priority: int) -> None:
    haproxy, keepalived = config("haproxy.cfg"), config("keepalived.conf", priority=priority)
    if SHAPE == "ipv6":  # its VRRP has no passwords
        haproxy = haproxy.replace("bind *:6443", "bind [::]:6443")
        keepalived = re.sub(r"    authentication \{.*?\}\n", "", keepalived, flags=re.DOTALL)
    machine.write("/etc/haproxy/haproxy.cfg", haproxy)
    machine.write("/etc/nginx/nginx.conf", config("nginx.conf"))
    machine.write("/etc/nginx/stream.d/kubernetes.conf", config("nginx-stream.conf"))
    machine.write("/etc/keepalived/keepalived.conf", keepalived)
    machine.run("systemctl -q enable --now haproxy keepalived")


def give_balancer_pods(machine: Machine, priority: int) -> None:
    """Before kubeadm runs, as its guide has it. This HAProxy has no socket, so it is drained in its file."""
    haproxy = config("haproxy.cfg").replace("*:6443", f"*:{ENDPOINT_PORT}")
    machine.write("/etc/local-proxy/haproxy.cfg", re.sub(r"stats socket .*", "maxconn 4096", haproxy))
    check = f"curl -sk -o /dev/null -m 2 https://127.0.0.1:{ENDPOINT_PORT}/livez"
    keepalived = config("keepalived.conf", priority=priority).replace("pgrep -x haproxy|nginx", check)
    machine.write("/etc/local-vip/keepalived.conf", keepalived.replace("interval 1", "interval 3\n    fall 3"))
    for name in ("haproxy", "keepalived"):
        machine.write(f"/etc/kubernetes/manifests/{name}.yaml", config(f"{name}-pod.yaml"))


def init_configuration() -> str:
    """The lab's own clients call the VIP, so it is in the certificate under both its address and its name."""
    return config("kubeadm-init.yaml", address=FIRST.address, other_name=VIP if SHAPE == "names" else ENDPOINT_NAME)


def import_images(machine: Machine) -> None:
    """In place of a registry, a node gets every image that it may come to need."""
    names = "{pause,kube-proxy,coredns,busybox}" if machine.name == WORKER else "*"
    machine.run("systemctl -q enable --now containerd")
    machine.run(f"for image in /opt/images/{names}.tar; do ctr -n k8s.io images import $image; done")


def prepare_join(machine: Machine, *, control_plane: bool) -> str:
    """Write a join configuration with fresh credentials, and return the command that uses it."""
    text = config("kubeadm-join.yaml", token=FIRST.run("kubeadm token create --ttl 15m").strip())
    if control_plane:
        key = secrets.token_hex(32)
        FIRST.run(f"kubeadm init phase upload-certs --upload-certs --certificate-key {key}")
        own = {"certificateKey": key, "localAPIEndpoint": {"advertiseAddress": machine.address}}
        text += f"controlPlane: {json.dumps(own)}\n"
    machine.write("/root/kubeadm.yaml", text)
    return "systemctl -q enable kubelet; kubeadm join --config /root/kubeadm.yaml"


def reconfigure(change: Callable[[dict[str, Any]], object]) -> None:
    """Edit kubeadm's stored ClusterConfiguration."""
    kubectl = "kubectl -n kube-system"
    stored = yaml.safe_load(FIRST.run(f"{kubectl} get cm kubeadm-config -o jsonpath={{.data.ClusterConfiguration}}"))
    change(stored)
    patch = json.dumps({"data": {"ClusterConfiguration": yaml.safe_dump(stored)}})
    FIRST.run(f"{kubectl} patch cm kubeadm-config --type merge --patch-file /dev/stdin", stdin=patch)


def answers(machine: Machine, url: str) -> bool:
    return machine.succeeds(f"curl -fsk --max-time 2 {url}")


def backends(machine: Machine) -> dict[str, str]:
    """HAProxy's own word on each backend: UP, DOWN, or a state in between such as "UP 1/2"."""
    rows = (line.split(",") for line in machine.run("curl -fs 'http://127.0.0.1:8404/;csv'").splitlines())
    return {row[1]: row[17] for row in rows if row[0] == "apiservers" and row[1] != "BACKEND"}


def leads(name: str) -> bool:
    status = json.loads(Machine(name).run(f"{ETCDCTL} endpoint status -w json"))[0]["Status"]
    return bool(status["leader"] == status["header"]["member_id"])


def vip_holders(hosts: tuple[str, ...] = PROXIES) -> list[str]:
    running = [machine for machine in map(Machine, hosts) if machine.running]
    return [machine.name for machine in running if f" {VIP}/" in machine.run("ip -o addr")]


def wait_healthy() -> None:
    """Until every part of the control plane is in service, and the cluster works."""

    def node(machine: Machine) -> None:
        wait_until(f"etcd is healthy on {machine.name}", lambda: machine.run(f"{ETCDCTL} endpoint health; echo ok"))
        # An API server that has been without etcd backs off for up to two minutes. A new one does not.
        machine.run(
            "curl -sk --max-time 4 https://127.0.0.1:6443/readyz | grep -qF '[-]etcd' && pkill -9 "
            "kube-apiserver || true"
        )
        for url in ("127.0.0.1:6443/readyz", "127.0.0.1:10257/healthz", "127.0.0.1:10259/healthz"):
            wait_until(f"{machine.name} answers {url}", partial(answers, machine, f"https://{url}"))

    def balancer(machine: Machine) -> None:
        wait_until(
            f"{machine.name} has all backends up", lambda: backends(machine) == dict.fromkeys(CONTROL_PLANE, "UP")
        )

    each(map(Machine, CONTROL_PLANE), node)
    each(map(Machine, PROXIES), balancer)
    wait_until(f"{PROXIES[0]} alone holds the VIP", lambda: vip_holders() == [PROXIES[0]])
    wait_until("the endpoint answers", lambda: answers(Machine(WORKER), f"https://{ENDPOINT}/readyz"))
    workloads.wait_working()
