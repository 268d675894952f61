"""Moving the cluster's etcd to hosts of its own, where systemd runs it."""

from __future__ import annotations

import json
import subprocess
from functools import partial

from lab import cluster
from lab.cluster import ETCDCTL, FIRST
from lab.faults.journal import MANIFESTS, PKI, Journal, fault
from lab.machines import Machine
from lab.shell import each, wait_until
from lab.topology import ADDRESS, CONTROL_PLANE, ENDPOINT, ETCD_HOSTS, ETCD_INVENTORY, KUBERNETES, WORKER

_PEERS = ",".join(f"{name}=https://{ADDRESS[name]}:2380" for name in ETCD_HOSTS)
_URLS = [f"https://{ADDRESS[name]}:2379" for name in ETCD_HOSTS]


def install(machine: Machine) -> None:
    """Certificates, settings and an enabled unit, as configuration management leaves them. Nothing is started."""
    for name in ("ca.crt", "ca.key"):
        machine.write(f"{PKI}/etcd/{name}", FIRST.read(f"{PKI}/etcd/{name}"))
    machine.write(
        "/etc/etcd.env", cluster.config("etcd.env", member=machine.name, address=machine.address, peers=_PEERS)
    )
    machine.write("/etc/systemd/system/etcd.service", cluster.config("etcd.service"))
    machine.run(
        "for pair in server peer healthcheck-client; do "
        f"kubeadm init phase certs etcd-$pair --kubernetes-version {KUBERNETES}; done; rm {PKI}/etcd/ca.key; "
        f"useradd --system member; install -d -m 700 -o member /var/lib/etcd; chown -R member {PKI}/etcd; "
        "systemctl -q enable etcd"
    )


@fault
def external_etcd(journal: Journal) -> None:
    """Not a fault by itself: etcd runs on e1, e2 and e3, which etcd.yml beside the inventory lists."""
    journal.needs_reset()
    members, nodes = list(map(Machine, ETCD_HOSTS)), list(map(Machine, CONTROL_PLANE))
    hosts = {name: {"ansible_host": ADDRESS[name]} for name in ETCD_HOSTS}
    ETCD_INVENTORY.write_text(json.dumps({"all": {"children": {"etcd": {"hosts": hosts}}}}))
    each(members, Machine.boot)
    each(members, install)
    client = {"certFile": f"{PKI}/apiserver-etcd-client.crt", "keyFile": f"{PKI}/apiserver-etcd-client.key"}
    external = {"endpoints": _URLS, "caFile": f"{PKI}/etcd/ca.crt", **client}
    cluster.reconfigure(lambda stored: stored.update(etcd={"external": external}))
    save = FIRST.command(f"{ETCDCTL} snapshot save /root/db >&2; cat /root/db")
    snapshot = subprocess.run(save, capture_output=True, check=True).stdout

    def stop(node: Machine) -> None:
        node.run(
            f"systemctl stop kubelet; pkill -9 'etcd|kube-' || true; rm -r {MANIFESTS}/etcd.yaml /var/lib/etcd; "
            f"rm {PKI}/etcd/{{server,peer,healthcheck-client}}.*; "
            f"sed -i 's|--etcd-servers=.*|--etcd-servers={','.join(_URLS)}|' {MANIFESTS}/kube-apiserver.yaml"
        )

    def start(member: Machine) -> None:
        restore = (
            f"cat > /root/db; /opt/etcd/etcdutl snapshot restore /root/db --data-dir /var/lib/etcd "
            f"--name {member.name} --initial-advertise-peer-urls https://{member.address}:2380 --mark-compacted "
            f"--initial-cluster {_PEERS} --bump-revision 100000; chown -R member /var/lib/etcd; systemctl start etcd"
        )
        subprocess.run(member.command(restore), input=snapshot, capture_output=True, check=True)

    each(nodes, stop)
    each(members, start)
    each(nodes, lambda node: node.run("systemctl start kubelet"))
    for node in nodes:
        for url in ("127.0.0.1:6443/readyz", "127.0.0.1:10257/healthz", "127.0.0.1:10259/healthz"):
            wait_until(f"{node.name} answers {url}", partial(cluster.answers, node, f"https://{url}"))
    wait_until("every backend is up", lambda: set(cluster.backends(Machine("lb1")).values()) == {"UP"})
    wait_until("the endpoint answers", lambda: cluster.answers(Machine(WORKER), f"https://{ENDPOINT}/readyz"))
