"""What decides whether a host can become a control-plane node. Nothing is pulled, started or written."""

from __future__ import annotations

import json
import os
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from .._formats import proxy_env, yaml_reader
from .._formats.addresses import parse_target
from .._formats.layouts import MANIFESTS, PKI
from . import clients, discovery, kubeadm_checks, wire
from .commands import run
from .discovery import Host
from .reading import explain

if TYPE_CHECKING:
    from .._records.joining import Connection, Images, JoinAnswer, JoinQuestion, KubeadmSettings
    from .._records.network import Outcome

#: In order of preference: crictl asks the runtime that the kubelet will use.
_LISTERS = (
    ("crictl", "images", "--output", "json"),
    ("ctr", "--namespace", "k8s.io", "images", "list", "--quiet"),
    ("docker", "images", "--format", "{{.Repository}}:{{.Tag}}"),
)
_VERSIONS = {"kubeadm": ("version", "--output", "short"), "kubelet": ("--version",)}
_LISTENING = "0A"
_CLUSTER_INFO = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
#: Enough new connections to meet every backend.
_TRIES = 6


def probe(timeout: float, digest_key: str, question: JoinQuestion) -> JoinAnswer:
    """Answer the controller's question. A host that does not join is asked only what it can connect to."""
    host = discovery.read_host(timeout, digest_key.encode())
    connects = host.session.each(question["connect"], lambda target: _connect(target, timeout), "join-*")
    found: JoinAnswer = {"connects": connects}
    if question["joins"]:
        found.update(_of_candidate(host, question))
    return {**found, "gaps": host.session.gaps}


def _of_candidate(host: Host, question: JoinQuestion) -> JoinAnswer:
    timeout = host.session.timeout * 2
    versions = {name: run(timeout, name, *arguments) for name, arguments in _VERSIONS.items()}
    paths = [
        path
        for pattern in ("*.crt", "*.key", "*.pub", "etcd/*")
        for path in host.files.expand(f"{PKI}/{pattern}") or []
    ]
    wanted = {**dict.fromkeys(paths, "pem"), **question["files"]}
    numbers = {
        name: next(iter(re.findall(r"v\d+\.\d+\.\d+", result.get("output", ""))), None)
        for name, result in versions.items()
    }
    found: JoinAnswer = {
        "versions": numbers,
        "images": images(timeout),
        "needs": {} if question["images_known"] else _needed_images(timeout, question["config"], versions["kubeadm"]),
        "files": {path: host.files.record(path, kind) for path, kind in wanted.items()},
        "leftovers": _leftovers(host, question["data"]),
        "listening": _listening(),
        "endpoint": clients.reach(host, map(parse_target, question["endpoints"]), "join-endpoint-unreachable"),
        "proxy_env": proxy_env.describe(os.environ),
        "lost_and_found": os.path.isdir(f"{question['data']}/lost+found") if question["data"] else False,
    }
    if question["discovers_by_token"] and any(outcome["status"] for outcome in found["endpoint"].values()):
        found["cluster_info"] = _cluster_info(question["endpoints"][0], host.session.timeout)
    if question["kubeadm"] and numbers["kubeadm"]:
        found["kubeadm"] = kubeadm_checks.run(
            numbers["kubeadm"], _settings(host, question["kubeadm"], question["config"])
        )
    return found


def _settings(host: Host, settings: KubeadmSettings, config: str) -> KubeadmSettings:
    """The settings for kubeadm's checks. The file for `kubeadm init` may add a runtime, and checks to ignore."""
    text = host.files.record(config, "kubeadm").get("text", "") if config else ""
    for document in yaml_reader.load_all(text):
        if document["kind"].text == "InitConfiguration":
            given = document["nodeRegistration"]
            ignored = [node.text for node in given["ignorePreflightErrors"].elements]
            if "preflight" in [node.text for node in document["skipPhases"].elements]:
                ignored = ["all"]
            if name := given["name"].text:
                settings["registration"]["name"] = name
            if runtime := given["criSocket"].text:
                settings["registration"]["criSocket"] = runtime
            if ignored:
                settings["registration"]["ignorePreflightErrors"] = ignored
    return settings


def _cluster_info(endpoint: str, timeout: float) -> Outcome:
    """Ask for cluster-info as kubeadm does when it has only a token: anonymously, until an API server gives it."""
    client = wire.Client(parse_target(endpoint), timeout, wire.context())
    for _ in range(_TRIES):
        reply = client.get(_CLUSTER_INFO)
        if reply.status not in (401, 403):
            break
    return reply.outcome()


def _connect(spelling: str, timeout: float) -> Connection:
    target = parse_target(spelling)
    try:
        socket.create_connection((target.host, target.port), timeout).close()
    except OSError as error:
        kind, detail = wire.classify(error, timeout)
        return {"error": kind, "detail": detail}
    return {"error": None, "detail": "connected"}


def images(timeout: float, run: Callable[..., dict[str, str]] = run) -> Images:
    """The images that the container runtime has."""
    failure: Images = {}
    for command in _LISTERS:
        result = run(timeout, *command)
        if "output" in result and command[0] == "crictl":
            listed = json.loads(result["output"]).get("images") or []
            return {
                "names": [name for i in listed for name in (*(i.get("repoTags") or []), *(i.get("repoDigests") or []))]
            }
        if "output" in result:
            return _listed(result)
        failure = failure or _listed(result)
    return failure


def _needed_images(timeout: float, config: str, kubeadm: dict[str, str]) -> Images:
    """The images that kubeadm would use. Without a version, it would ask the internet for the latest."""
    given = ("--config", config) if config else ("--kubernetes-version", kubeadm.get("output", "").strip())
    return _listed(run(timeout, "kubeadm", "config", "images", "list", *given))


def _listed(result: dict[str, str]) -> Images:
    """The result of a command that prints one image a line."""
    if "output" in result:
        return {"names": result["output"].split()}
    return {"error": result["error"]} if result else {}


def _leftovers(host: Host, data: str) -> list[str]:
    found = [
        path
        for path in host.manifests
        if re.match(r"kube-(?:apiserver|controller|scheduler)|etcd", os.path.basename(path))
    ]
    found += filter(os.path.exists, [os.path.join(os.path.dirname(MANIFESTS), "kubelet.conf")])
    try:
        if data and set(os.listdir(data)) - {"lost+found"}:
            found.append(data)
    except FileNotFoundError:
        pass
    except OSError as error:
        host.session.gap("join-leftovers", f"cannot list {data}: {explain(error)}")
    return found


def _listening() -> list[int]:
    ports = set()
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), open(f"/proc/net/{table}", encoding="ascii") as file:
            ports |= {int(row[1].rpartition(":")[2], 16) for row in map(str.split, file) if row[3] == _LISTENING}
    return sorted(ports)
