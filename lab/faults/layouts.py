"""The real etcd and API servers, moved to where other installers put them. The installers themselves do not run."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import yaml

from lab import cluster
from lab.cluster import FIRST
from lab.faults.balancers import HAPROXY
from lab.faults.journal import MANIFESTS, PKI, Journal, fault
from lab.machines import Machine
from lab.shell import each, wait_until
from lab.topology import ADDRESS, BALANCERS, CONTROL_PLANE, ENDPOINT, PAUSE_TAG, REGISTRY, WORKER

K3S = "/var/lib/rancher/k3s/server"
_NODES = list(map(Machine, CONTROL_PLANE))
_PAUSE = f"{REGISTRY}/pause:{PAUSE_TAG}"
_STOP = "systemctl stop kubelet; pkill -9 'etcd|kube-' || true"


def _settings(node: Machine, names: str, ports: tuple[int, int], data: str) -> dict[str, str]:
    """`names` makes a member's name of its host's."""
    client, peer = (f"https://{node.address}:{port}" for port in ports)
    return {
        "name": names.format(node.name),
        "data-dir": data,
        "listen-client-urls": f"{client},https://127.0.0.1:{ports[0]}",
        "advertise-client-urls": client,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": ",".join(f"{names.format(n)}=https://{ADDRESS[n]}:{ports[1]}" for n in CONTROL_PLANE),
    }


def _tls(authority: str, certificate: str, key: str) -> dict[str, str]:
    return {"trusted-ca-file": authority, "cert-file": certificate, "key-file": key, "client-cert-auth": "true"}


def _environment(settings: dict[str, str], tls: dict[str, str]) -> str:
    every = {**settings, **tls, **{f"peer-{name}": value for name, value in tls.items()}}
    return "".join(f"ETCD_{name.upper().replace('-', '_')}={value}\n" for name, value in every.items())


def _copy_pair(node: Machine, source: str, certificate: str, key: str) -> None:
    node.run(f"install -D {PKI}/{source}.crt {certificate}; install -Dm 600 {PKI}/{source}.key {key}")


def _unit(node: Machine, name: str, lines: str) -> None:
    node.write(f"/etc/systemd/system/{name}.service", f"[Service]\n{lines}\n[Install]\nWantedBy=multi-user.target\n")
    node.run(f"systemctl -q enable --now {name}")


def _edit_api(node: Machine, flags: dict[str, str], folder: str, more: Callable[[Any], object] = str) -> None:
    pod = yaml.safe_load(node.read(f"{MANIFESTS}/kube-apiserver.yaml"))
    main = pod["spec"]["containers"][0]
    kept = [word for word in main["command"] if word[2:].partition("=")[0] not in flags]
    main["command"] = [*kept, *(f"--{name}={value}" for name, value in flags.items())]
    main["volumeMounts"].append({"name": "own", "mountPath": folder})
    pod["spec"]["volumes"].append({"name": "own", "hostPath": {"path": folder}})
    more(pod)
    node.write(f"{MANIFESTS}/kube-apiserver.yaml", yaml.safe_dump(pod))


def _start(ready: str) -> None:
    each(_NODES, lambda node: node.run("systemctl start kubelet"))
    for node in _NODES:
        for url in (ready, "https://127.0.0.1:10257/healthz", "https://127.0.0.1:10259/healthz"):
            wait_until(f"{node.name} answers {url}", partial(cluster.answers, node, url))
    for balancer in map(Machine, BALANCERS):
        wait_until("every backend is up", lambda at=balancer: set(cluster.backends(at).values()) == {"UP"})  # type: ignore[misc]


@fault
def kubespray_layout(journal: Journal) -> None:
    """Not a fault by itself: etcd and a second one for events are units, and the worker has a proxy of its own."""
    journal.needs_reset()
    folder, urls = "/etc/ssl/etcd/ssl", [f"https://{node.address}:2379" for node in _NODES]
    events = "/events#" + ";".join(url.replace("2379", "2383") for url in urls)

    def store(stored: dict[str, Any]) -> None:
        stored["etcd"] = {"external": {"endpoints": urls}}
        stored["controlPlaneEndpoint"] = f"{FIRST.address}:6443"
        stored["apiServer"]["extraArgs"].append({"name": "etcd-servers-overrides", "value": events})

    def move(node: Machine) -> None:
        member, client = (
            [f"{folder}/{kind}-{node.name}{end}.pem" for end in ("", "-key")] for kind in ("member", "node")
        )
        _copy_pair(node, "etcd/peer", *member)
        _copy_pair(node, "apiserver-etcd-client", *client)
        node.run(f"{_STOP}; cp {PKI}/etcd/ca.crt {folder}/ca.pem; rm -r {MANIFESTS}/etcd.yaml {PKI}/etcd")
        node.run(f"cd /etc/kubernetes; mv pki ssl; ln -s ssl pki; sed -i 's|{PKI}|/etc/kubernetes/ssl|' manifests/*")
        for name, names, ports in (("etcd", "{}", (2379, 2380)), ("etcd-events", "{}-events", (2383, 2382))):
            settings = _settings(node, names, ports, f"/var/lib/{name}")
            node.write(f"/etc/{name}.env", _environment(settings, _tls(f"{folder}/ca.pem", *member)))
            _unit(node, name, f"EnvironmentFile=/etc/{name}.env\nExecStart=/opt/etcd/etcd\nRestart=always")
        flags = {"etcd-cafile": f"{folder}/ca.pem", "etcd-certfile": client[0], "etcd-keyfile": client[1]}
        _edit_api(node, {**flags, "etcd-servers": ",".join(urls), "etcd-servers-overrides": events}, folder)

    cluster.reconfigure(store)
    each(_NODES, move)
    _start("https://127.0.0.1:6443/readyz")
    worker = Machine(WORKER)
    config = cluster.config("haproxy.cfg").replace("*:6443", "127.0.0.1:6443").replace("/run/haproxy/", "/")
    worker.write("/etc/local-proxy/haproxy.cfg", config)
    worker.write(f"{MANIFESTS}/haproxy.yml", cluster.config("haproxy-pod.yaml"))
    wait_until("the proxy answers", lambda: cluster.answers(worker, "https://127.0.0.1:6443/readyz"))
    proxied = "127.0.0.1:6443\n    tls-server-name: kubernetes"
    journal.edit(WORKER, "/etc/kubernetes/kubelet.conf", (ENDPOINT, proxied), then="systemctl restart kubelet")


def _manager(node: Machine, name: str, names: str, ports: tuple[int, int]) -> None:
    """As with etcd-manager, etcd is the child of something else, and has only its environment to go by."""
    base = f"/mnt/master-vol-{name}"
    pki = [f"{base}/pki/token/clients/{file}" for file in ("ca.crt", "server.crt", "server.key")]
    _copy_pair(node, "etcd/peer", *pki[1:])
    settings = _settings(node, names, ports, f"/rootfs{base}/data/token")
    node.write(f"{base}/env", _environment(settings, _tls(*(f"/rootfs{path}" for path in pki))))
    node.write(f"{base}/manager", f"set -a; . /rootfs{base}/env; /rootfs/opt/etcd/etcd; exit 1\n")
    node.run(f"cp {PKI}/etcd/ca.crt {pki[0]}; mkdir -p {base}/data /etc/kubernetes/pki/etcd-manager-{name}")
    container = {"name": "etcd-manager", "image": _PAUSE, "command": ["busybox", "sh", f"/rootfs{base}/manager"]}
    container["volumeMounts"] = [{"name": "rootfs", "mountPath": "/rootfs"}]  # type: ignore[list-item]
    spec = {"hostNetwork": True, "hostPID": True, "containers": [container]}
    spec["volumes"] = [{"name": "rootfs", "hostPath": {"path": "/"}}]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"etcd-manager-{name}", "namespace": "kube-system"}}
    node.write(f"{MANIFESTS}/etcd-{name}.manifest", yaml.safe_dump({**pod, "spec": spec}))


@fault
def kops_layout(journal: Journal) -> None:
    """Not a fault by itself: two etcds under a manager, and API servers on 443 with a sidecar for checks."""
    journal.needs_reset()
    folder, image = "/srv/kubernetes/kube-apiserver", f"{REGISTRY}/kube-apiserver-healthcheck:1"

    def add_sidecar(pod: Any) -> None:
        """HAProxy stands in for kops's own program."""
        main, proxy = pod["spec"]["containers"][0], yaml.safe_load(cluster.config("haproxy-pod.yaml"))["spec"]
        for key in ("livenessProbe", "readinessProbe", "startupProbe", "ports"):
            main.pop(key, None)
        pod["spec"]["containers"].append({**proxy["containers"][0], "name": "healthcheck", "image": image})
        pod["spec"]["containers"][-1]["command"] = ["/usr/bin/healthcheck", "-db", "-f", "/config/sidecar.cfg"]
        pod["spec"]["volumes"] += proxy["volumes"]

    def move(node: Machine) -> None:
        node.run(f"{_STOP}; rm {MANIFESTS}/etcd.yaml; ctr -n k8s.io images tag --force {_PAUSE} {image}")
        _manager(node, "main", "{}", (4001, 2380))
        _manager(node, "events", "etcd-events-{}", (4002, 2381))
        _copy_pair(node, "apiserver-etcd-client", f"{folder}/etcd-client.crt", f"{folder}/etcd-client.key")
        node.write("/etc/local-proxy/sidecar.cfg", cluster.config("sidecar.cfg"))
        node.run(
            f"mv /var/lib/etcd /mnt/master-vol-main/data/token; cp {PKI}/etcd/ca.crt {folder}/etcd-ca.crt; "
            f"rm -r {PKI}/etcd; cat {PKI}/apiserver-kubelet-client.* > /etc/local-proxy/client.pem; "
            "cp /usr/sbin/haproxy /usr/bin/healthcheck; cd /etc/kubernetes; rm -f super-admin.conf; "
            f"sed -i 's/{node.address}:6443/{node.address}:443/' *.conf; "
            "mkdir /var/lib/kops; mv admin.conf /var/lib/kops/kubeconfig"
        )
        flags = {
            f"etcd-{flag}file": f"{folder}/etcd-{name}"
            for flag, name in (("ca", "ca.crt"), ("cert", "client.crt"), ("key", "client.key"))
        }
        flags |= {"etcd-servers": "https://127.0.0.1:4001", "etcd-servers-overrides": "/events#https://127.0.0.1:4002"}
        _edit_api(node, {**flags, "secure-port": "443", "anonymous-auth": "false"}, folder, add_sidecar)
        node.run(f"cd {MANIFESTS}; for file in *.yaml; do mv $file ${{file%yaml}}manifest; done")

    FIRST.run("kubectl -n kube-system delete configmap kubeadm-config")
    each(_NODES, move)
    for name in BALANCERS:
        ports = [(f"{node.address}:6443", f"{node.address}:443") for node in _NODES]
        journal.edit(name, HAPROXY, ("check-ssl verify none", "port 3990"), *ports, then="systemctl reload haproxy")
    _start("http://127.0.0.1:3990/readyz")


@fault
def k3s_layout(journal: Journal) -> None:
    """Not a fault by itself: etcd alone, from k3s's configuration file, with only gRPC on its client port."""
    journal.needs_reset()

    def move(node: Machine) -> None:
        tls = _tls(*(f"{K3S}/tls/etcd/{name}" for name in ("server-ca.crt", "server-client.crt", "server-client.key")))
        _copy_pair(node, "etcd/peer", tls["cert-file"], tls["key-file"])
        node.run(
            f"{_STOP}; systemctl -q disable kubelet; cp {PKI}/etcd/ca.crt {tls['trusted-ca-file']}; "
            f"mkdir {K3S}/db; mv /var/lib/etcd {K3S}/db/etcd; rm -r /etc/kubernetes /var/lib/kubelet/pki"
        )
        security = {**tls, "client-cert-auth": True}
        config = {
            **_settings(node, "{}", (2379, 2380), f"{K3S}/db/etcd"),
            "listen-client-http-urls": "https://127.0.0.1:2382",
            "client-transport-security": security,
            "peer-transport-security": dict(security),
        }
        node.write(f"{K3S}/db/etcd/config", yaml.safe_dump(config))
        node.write("/etc/rancher/k3s/config.yaml", "cluster-init: true\ntoken: Canary-token\n")
        node.run(f"systemd-run --unit k3s /opt/etcd/etcd --config-file {K3S}/db/etcd/config")

    each(_NODES, move)
    identity = f"--cert {K3S}/tls/etcd/server-client.crt --key {K3S}/tls/etcd/server-client.key"
    for node in _NODES:
        wait_until("etcd is healthy", partial(cluster.answers, node, f"{identity} https://127.0.0.1:2382/health"))


@fault
def openshift_layout(journal: Journal) -> None:
    """Not a fault by itself: HAProxy and dnsmasq as around OpenShift, with cp1, cp2 and cp3 for its masters."""
    restart = "systemctl restart dnsmasq"
    for name in CONTROL_PLANE:  # it only takes connections
        journal.run(name, "systemd-run -u ignition busybox nc -ll -p 22623 -e true", undo="systemctl stop ignition")
    for name in BALANCERS:
        journal.write(
            name,
            "/etc/dnsmasq.conf",
            cluster.config("dnsmasq.conf") + cluster.config("openshift.dnsmasq"),
            then=restart,
        )
    servers = [(f"{node.address}:6443", f"{node.name}.ocp.lab.test:6443") for node in _NODES]
    pool = "".join(f"    server {name} {name}.ocp.lab.test:22623\n" for name in CONTROL_PLANE)
    listener = f"listen machine-config\n    bind *:22623\n{pool}\nlisten stats"
    for name in BALANCERS:
        journal.edit(name, HAPROXY, *servers, ("listen stats", listener), then="systemctl reload haproxy")
