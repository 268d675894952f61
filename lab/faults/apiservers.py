"""Faults of the API servers and of the components beside them."""

from __future__ import annotations

import base64
import json
import os

from lab import cluster
from lab.faults.journal import MANIFESTS, PKI, Journal, fault
from lab.machines import Machine
from lab.topology import ADDRESS, CONTROL_PLANE, ENDPOINT, VIP

API = "kube-apiserver"
_LOCAL_ETCD = "--etcd-servers=https://127.0.0.1:2379"


def _etcd_servers(journal: Journal, host: str, *urls: str) -> None:
    journal.edit_manifest(host, API, (_LOCAL_ETCD, f"--etcd-servers={','.join(urls)}"))


@fault
def anonymous_off(journal: Journal, host: str = "cp2") -> None:
    """An API server refuses anonymous requests, and so the health check. The kubelet probes only its port."""
    line = f"    - {API}\n"
    journal.edit_manifest(host, API, (line, f"{line}    - --anonymous-auth=false\n"), ("httpGet:", "tcpSocket:"))


@fault
def anonymous_probes_only(journal: Journal) -> None:
    """Not a fault by itself: anonymous clients may ask for the health checks, and for nothing else."""
    journal.needs_reset()
    path, paths = f"{PKI}/authentication.yaml", [{"path": name} for name in ("/livez", "/readyz", "/healthz")]
    settings = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AuthenticationConfiguration"}
    flag = {"name": "authentication-config", "value": path}
    cluster.reconfigure(lambda stored: stored["apiServer"]["extraArgs"].append(flag))
    for host in CONTROL_PLANE:
        Machine(host).write(path, json.dumps({**settings, "anonymous": {"enabled": True, "conditions": paths}}))
        journal.add_flags(host, API, f"--authentication-config={path}")


@fault
def shutdown_delay(journal: Journal) -> None:
    """Not a fault by itself: each API server fails /readyz for 8 s before it stops, as after a repair."""
    journal.needs_reset()
    flag = {"name": "shutdown-delay-duration", "value": "8s"}
    cluster.reconfigure(lambda stored: stored["apiServer"]["extraArgs"].append(flag))
    for host in CONTROL_PLANE:
        journal.add_flags(host, API, "--shutdown-delay-duration=8s")


@fault
def no_client_ca(journal: Journal, host: str = "cp2") -> None:
    """An API server has lost --client-ca-file. It passes /readyz."""
    journal.edit_manifest(host, API, (f"    - --client-ca-file={PKI}/ca.crt\n", ""))


@fault
def no_node_authorizer(journal: Journal, host: str = "cp3") -> None:
    """An API server authorizes by RBAC alone, which gives a kubelet nothing."""
    journal.edit_manifest(host, API, ("--authorization-mode=Node,RBAC", "--authorization-mode=RBAC"))


@fault
def scheduler_listens_elsewhere(journal: Journal, host: str = "cp3") -> None:
    """A scheduler is healthy at another address than its manifest's probes ask."""
    journal.edit_manifest(host, "kube-scheduler", ("--bind-address=127.0.0.1", f"--bind-address={ADDRESS[host]}"))


@fault
def etcd_servers_repeated(journal: Journal, host: str = "cp2") -> None:
    """--etcd-servers lists cp1 twice in place of cp3."""
    _etcd_servers(journal, host, *(f"https://{ADDRESS[name]}:2379" for name in ("cp1", "cp2", "cp1")))


@fault
def etcd_servers_all(journal: Journal) -> None:
    """Each API server lists every member of stacked etcd, as under kubespray."""
    for host in CONTROL_PLANE:
        _etcd_servers(journal, host, *(f"https://{ADDRESS[name]}:2379" for name in CONTROL_PLANE))


@fault
def etcd_over_http(journal: Journal, host: str = "cp2") -> None:
    """An API server speaks plain HTTP to etcd's TLS port."""
    _etcd_servers(journal, host, "http://127.0.0.1:2379")


@fault
def etcd_peer_port(journal: Journal, host: str = "cp2") -> None:
    """An API server is pointed at etcd's peer port."""
    _etcd_servers(journal, host, f"https://{ADDRESS[host]}:2380")


@fault
def etcd_wrong_ca(journal: Journal, host: str = "cp2") -> None:
    """An API server checks etcd against the cluster's CA."""
    journal.edit_manifest(host, API, (f"--etcd-cafile={PKI}/etcd/ca.crt", f"--etcd-cafile={PKI}/ca.crt"))


@fault
def remote_etcd(journal: Journal, host: str = "cp2") -> None:
    """An API server uses cp1's etcd and no other."""
    _etcd_servers(journal, host, f"https://{ADDRESS['cp1']}:2379")


@fault
def vanished_etcd(journal: Journal, host: str = "cp2") -> None:
    """An API server is pointed at a host that has no etcd."""
    _etcd_servers(journal, host, f"https://{ADDRESS['w1']}:2379")


@fault
def missing_sni_file(journal: Journal, host: str = "cp2") -> None:
    """--tls-sni-cert-key names files that are not there."""
    journal.add_flags(host, API, f"--tls-sni-cert-key={PKI}/public.crt,{PKI}/public.key:api.example.test")


@fault
def deleted_file(journal: Journal, host: str = "cp2") -> None:
    """A file that the running API server read at its start is deleted."""
    journal.keep(host, f"{PKI}/sa.pub")
    Machine(host).run(f"rm {PKI}/sa.pub")


@fault
def shadowed_manifest(journal: Journal, host: str = "cp3") -> None:
    """A backup of the scheduler's manifest lies beside it."""
    path = f"{MANIFESTS}/kube-scheduler.yaml"
    journal.write(host, f"{path}.bak", Machine(host).read(path))


@fault
def pasted_flag(journal: Journal, host: str = "cp3") -> None:
    """A flag of the scheduler starts with an en dash."""
    journal.edit_manifest(host, "kube-scheduler", ("--leader-elect=", "\u2013leader-elect="))


@fault
def no_leader_election(journal: Journal, host: str = "cp3") -> None:
    """One scheduler does not wait for its turn."""
    journal.edit_manifest(host, "kube-scheduler", ("--leader-elect=true", "--leader-elect=false"))


@fault
def advertises_vip(journal: Journal, host: str = "cp3") -> None:
    """An API server takes the VIP for its own address."""
    journal.edit_manifest(host, API, (f"--advertise-address={ADDRESS[host]}", f"--advertise-address={VIP}"))


@fault
def unlabelled_node(journal: Journal, host: str = "cp3") -> None:
    """A control-plane node lacks its role label, as after an interrupted join."""
    label = f"kubectl label node {host} node-role.kubernetes.io/control-plane"
    journal.run("cp1", f"{label}-", undo=f"{label}=")


@fault
def endpoint_is_cp1(journal: Journal) -> None:
    """kubeadm's stored controlPlaneEndpoint is cp1's own address."""
    swap = "kubectl -n kube-system get cm kubeadm-config -o yaml | sed s/{}/{}/ | kubectl replace -f -"
    own = f"{ADDRESS['cp1']}:6443"
    journal.run("cp1", swap.format(ENDPOINT, own), undo=swap.format(own, ENDPOINT))


def _encrypt_secrets(journal: Journal, odd_host: str = "") -> None:
    journal.needs_reset()
    shared, odd = (base64.b64encode(os.urandom(32)).decode() for _ in range(2))
    for host in CONTROL_PLANE:
        provider = f"{{aescbc: {{keys: [{{name: one, secret: '{odd if host == odd_host else shared}'}}]}}}}"
        text = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n"
        journal.write(
            host,
            f"{PKI}/encryption.yaml",
            f"{text}- resources: [secrets]\n  providers: [{provider}, {{identity: {{}}}}]\n",
        )
        journal.add_flags(host, API, f"--encryption-provider-config={PKI}/encryption.yaml")


@fault
def encrypted_secrets(journal: Journal) -> None:
    """Not a fault by itself: Secrets are encrypted at rest."""
    _encrypt_secrets(journal)


@fault
def encryption_keys_differ(journal: Journal) -> None:
    """Secrets are encrypted at rest, and cp3 has another key under the same name."""
    _encrypt_secrets(journal, "cp3")
