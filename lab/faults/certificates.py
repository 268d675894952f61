"""Faults of certificates and keys."""

from __future__ import annotations

import base64
import re
from datetime import datetime, timedelta, timezone
from functools import partial

from lab.cluster import ETCDCTL, config
from lab.faults.boot import KUBELET_CERTIFICATE
from lab.faults.journal import MANIFESTS, PKI, Journal, fault
from lab.machines import Machine
from lab.shell import wait_until
from lab.topology import ADDRESS, CONTROL_PLANE, WORKER

#: The pairs that are a node's own, as opposed to the CAs that all share.
NODE_PAIRS = ("apiserver", "etcd/server", "etcd/peer")


def _signed_again(journal: Journal, host: str, name: str, ca: str, options: str) -> None:
    command = f"openssl x509 -in {PKI}/{name}.crt -CA {PKI}/{ca}.crt -CAkey {PKI}/{ca}.key {options}"
    journal.write(host, f"{PKI}/{name}.crt", Machine(host).run(command))


def _valid(first_day: int, last_day: int) -> str:
    start, end = (f"{datetime.now(timezone.utc) + timedelta(days):%Y%m%d%H%M%SZ}" for days in (first_day, last_day))
    return f"-not_before {start} -not_after {end}"


@fault
def copied_pki(journal: Journal, host: str = "cp2") -> None:
    """cp1's own certificates and keys are copied over another node's."""
    for path in (f"{PKI}/{name}.{ending}" for name in NODE_PAIRS for ending in ("key", "crt")):
        journal.write(host, path, Machine("cp1").read(path))


@fault
def expired_certificate(journal: Journal, host: str = "cp2") -> None:
    """An API server's serving certificate expired yesterday."""
    _signed_again(journal, host, "apiserver", "ca", _valid(-366, -1))


@fault
def expired_peer_certificate(journal: Journal, host: str = "cp2") -> None:
    """An etcd peer certificate expired yesterday."""
    _signed_again(journal, host, "etcd/peer", "etcd/ca", _valid(-366, -1))


@fault
def expiring_certificates(journal: Journal, host: str = "cp3") -> None:
    """The kubelet client certificate has 20 days left, and the front-proxy client certificate 3."""
    _signed_again(journal, host, "apiserver-kubelet-client", "ca", _valid(-345, 20))
    _signed_again(journal, host, "front-proxy-client", "front-proxy-ca", _valid(-362, 3))


@fault
def expiring_admin_conf(journal: Journal, host: str = "cp3") -> None:
    """The certificate in admin.conf has 20 days left."""
    path = "/etc/kubernetes/admin.conf"
    old = re.findall(r"client-certificate-data: (\S+)", Machine(host).read(path))[0]
    sign = f"openssl x509 -CA {PKI}/ca.crt -CAkey {PKI}/ca.key {_valid(-345, 20)}"
    new = Machine(host).run(sign, stdin=base64.b64decode(old).decode())
    journal.edit(host, path, (old, base64.b64encode(new.encode()).decode()))


@fault
def admin_conf_readers(journal: Journal, host: str = "cp3") -> None:
    """Not a fault by itself: two static pods read admin.conf once. One stands in for kube-vip."""
    script = "#!/usr/local/bin/busybox sh\nbusybox md5sum </etc/kubernetes/admin.conf >$0.read\n"
    script += "trap exit TERM\nwhile true; do busybox sleep 0.5; done\n"
    machine = Machine(host)
    for name in ("kube-vip", "exporter"):
        journal.write(host, f"/opt/stand-in/{name}", script)
        machine.run(f"chmod +x /opt/stand-in/{name}; rm -f /opt/stand-in/{name}.read")
        journal.write(host, f"{MANIFESTS}/{name}.yaml", config("admin-conf-reader.yaml", program=name))
    wait_until("they run", lambda: machine.succeeds("cd /opt/stand-in; test -s kube-vip.read -a -s exporter.read"))


@fault
def etcd_server_only(journal: Journal) -> None:
    """etcd's server certificates lack clientAuth, so that its gateway cannot call its own member."""
    for host in CONTROL_PLANE:
        Machine(host).write(
            "/root/usage.cnf",
            f"extendedKeyUsage=serverAuth\nsubjectAltName=DNS:localhost,IP:127.0.0.1,IP:{ADDRESS[host]}\n",
        )
        _signed_again(journal, host, "etcd/server", "etcd/ca", "-days 300 -clrext -extfile /root/usage.cnf")
    journal.needs_reset()
    for machine in map(Machine, CONTROL_PLANE):
        machine.run("pkill -9 -x etcd")
        wait_until("the member is back", partial(machine.succeeds, f"{ETCDCTL} endpoint health"))


@fault
def expired_kubelet_certificate(journal: Journal, host: str = WORKER) -> None:
    """A kubelet's client certificate expired yesterday, as after a year without power, and it has restarted since."""
    machine, signer = Machine(host), f"-CA {PKI}/ca.crt -CAkey {PKI}/ca.key"
    path = machine.run(f"realpath {KUBELET_CERTIFICATE}").strip()
    expired = Machine("cp1").run(f"openssl x509 {signer} {_valid(-366, -1)}", stdin=machine.read(path))
    journal.write(host, path, expired + machine.run(f"openssl pkey -in {path}"), then="systemctl restart kubelet")


@fault
def everything_expired(journal: Journal) -> None:
    """Every certificate but the CAs' expired yesterday, and the control plane has restarted since."""
    journal.needs_reset()

    def expired(text: str, ca: str) -> str:
        signer = f"-CA {PKI}/{ca}.crt -CAkey {PKI}/{ca}.key"
        return Machine("cp1").run(f"openssl x509 {signer} {_valid(-366, -1)}", stdin=text)

    signers = dict.fromkeys(("apiserver", "apiserver-kubelet-client"), "ca") | {"front-proxy-client": "front-proxy-ca"}
    signers |= dict.fromkeys(
        ("apiserver-etcd-client", "etcd/server", "etcd/peer", "etcd/healthcheck-client"), "etcd/ca"
    )
    for machine in map(Machine, CONTROL_PLANE):
        for name, ca in signers.items():
            machine.write(f"{PKI}/{name}.crt", expired(machine.read(f"{PKI}/{name}.crt"), ca))
        for path in machine.run("grep -l client-certificate-data /etc/kubernetes/*.conf").split():
            old = re.findall(r"client-certificate-data: (\S+)", machine.read(path))[0]
            new = base64.b64encode(expired(base64.b64decode(old).decode(), "ca").encode()).decode()
            machine.write(path, machine.read(path).replace(old, new))
    for machine in map(Machine, (*CONTROL_PLANE, WORKER)):
        text = expired(machine.read(KUBELET_CERTIFICATE), "ca") + machine.run(f"openssl pkey -in {KUBELET_CERTIFICATE}")
        machine.run(f"cat >{KUBELET_CERTIFICATE}; pkill -9 'etcd|kube-[acs]' || true", stdin=text)


@fault
def external_ca(journal: Journal) -> None:
    """Not a fault by itself: no host has a CA's key. cp1 keeps them under /root/ca, to stand in for the CA."""
    Machine("cp1").run(f"rm -rf /root/ca; cp -a {PKI} /root/ca")
    for host in CONTROL_PLANE:
        for name in ("ca", "etcd/ca", "front-proxy-ca"):
            journal.keep(host, f"{PKI}/{name}.key")
            Machine(host).run(f"rm {PKI}/{name}.key")


@fault
def own_front_proxy_ca(journal: Journal, host: str = "cp3") -> None:
    """A node makes a front-proxy CA of its own, as it does when it joins without the shared one."""
    for name in ("front-proxy-ca", "front-proxy-client"):
        for ending in ("crt", "key"):
            journal.keep(host, f"{PKI}/{name}.{ending}")
        Machine(host).run(
            f"rm {PKI}/{name}.*; kubeadm init phase certs {name} --kubernetes-version $(kubeadm version -o short)"
        )


@fault
def own_service_account_key(journal: Journal, host: str = "cp3") -> None:
    """A node makes a service-account key of its own."""
    for ending in ("key", "pub"):
        journal.keep(host, f"{PKI}/sa.{ending}")
    Machine(host).run(f"rm {PKI}/sa.*; kubeadm init phase certs sa")


@fault
def wrong_key(journal: Journal, host: str = "cp2") -> None:
    """The API server's key file holds another key."""
    journal.write(host, f"{PKI}/apiserver.key", Machine(host).run("openssl genrsa 2048"))


@fault
def peer_without_client_usage(journal: Journal, host: str = "cp2") -> None:
    """An etcd peer certificate is for servers only."""
    _signed_again(journal, host, "etcd/peer", "etcd/ca", "-days 300 -extfile <(echo extendedKeyUsage=serverAuth)")
