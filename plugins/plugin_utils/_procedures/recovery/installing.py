"""Making a newly installed host one of a backup's nodes, under its old name and address or under new ones."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from ....module_utils._formats import pod, records, yaml_reader
from ....module_utils._formats.addresses import parse_target
from ....module_utils._formats.layouts import PKI
from ....module_utils._formats.program import API_SERVER, CONTROL_PLANE, ETCD, Program
from ....module_utils._formats.source import FormatError
from ....module_utils._protocol import targets
from ....module_utils._protocol.names import KUBEADM_CONFIG, NODE_IDENTITY
from ..._backup import unpacked
from ..._backup.unpacked import File, Unpacked
from ..._common.errors import QuorateError
from ..._engine.steps import Step
from ..._model import candidates
from ..._model.cluster import Cluster
from ..._model.hosts import Host
from . import adopting

_KUBELET_FLAGS = "/var/lib/kubelet/kubeadm-flags.env"


def _manifests(files: dict[str, File]) -> dict[str, dict[str, Program]]:
    """By component and path."""
    found: dict[str, dict[str, Program]] = defaultdict(dict)
    for path in (path for path in files if posixpath.dirname(path).endswith("/manifests") and "/." not in path):
        with suppress(FormatError):
            if program := pod.read_program(yaml_reader.load(files[path].text), path):
                found[program.component][path] = program
    return found


def _pods(files: dict[str, File]) -> dict[str, Program]:
    return {name: found[records.preferred_manifest(list(found))] for name, found in _manifests(files).items()}


def _of_host(backup: Unpacked, key: str) -> dict[str, File]:
    """Without the copies that would shadow a manifest."""
    files = backup.of_host(key)
    copies = {path for found in _manifests(files).values() for path in found} - {p.file for p in _pods(files).values()}
    return {path: file for path, file in files.items() if path not in copies}


def _unit(files: dict[str, File]) -> str | None:
    return next((path for path, file in files.items() if path.endswith(".service") and ETCD in file.text), None)


def own_files(backup: Unpacked, host: Host) -> dict[str, File]:
    """Those of the member whose name and address it has, if there is one."""
    hostname = host.evidence["system"]["hostname"]
    for key in backup.manifest["hosts"]:
        files = _of_host(backup, key)
        if program := _pods(files).get(ETCD):
            peers = {target.host for target in program.targets("initial-advertise-peer-urls")}
            if peers & host.addresses and program.value("name") in (hostname, host.key):
                return files
        elif key == host.key and _unit(files):
            peers = {parse_target(url).host for entry in backup.manifest["members"] for url in entry["peer_urls"]}
            if peers & (host.addresses | host.names):
                return files
    return {}


def steps(cluster: Cluster, backup: Unpacked, host: Host) -> Iterator[Step]:
    files, kubeadm = own_files(backup, host), None
    title = "files: write those that it had, from the backup"
    if not files:
        files, kubeadm = _adopted(cluster, backup, host)
        title = "files: write another node's from the backup, and issue its own certificates"
    pods = _pods(files)
    unit = None if ETCD in pods else _unit(files)
    if images := [program.image for name, program in pods.items() if name in CONTROL_PLANE and program.image]:
        yield Step(host.key, "images: pull the control plane's", targets.PullImages(images))
    manifests = [program.file or "" for program in sorted(pods.values(), key=lambda one: one.component == ETCD)]
    paths, parcel = [path for path in files if path != KUBEADM_CONFIG], backup.folder / "files.tar"
    unpacked.pack(parcel, files)
    target = targets.InstallBackupFiles(
        paths, [unit] if unit else manifests, kubeadm, unit and posixpath.basename(unit)
    )
    yield Step(host.key, title, target, receives=str(parcel))


def is_stacked(backup: Unpacked, host: Host) -> bool:
    files = own_files(backup, host)
    return not files or {API_SERVER, ETCD} <= set(_pods(files))


def _adopted(cluster: Cluster, backup: Unpacked, host: Host) -> tuple[dict[str, File], dict[str, Any]]:
    models = (_of_host(backup, key) for key in backup.manifest["hosts"])
    files = next((files for files in models if {API_SERVER, ETCD} <= set(_pods(files))), {})
    stored = backup.files.get(KUBEADM_CONFIG)
    if not stored or f"{PKI}/ca.key" not in files:
        raise QuorateError(
            f"{host} is not one of the backup's hosts. A restore to a different host needs stacked etcd, and a backup "
            f"with the CA's key and kubeadm's configuration. Give {host} the name and address of an old member"
        )
    etcd, api = _pods(files)[ETCD], _pods(files)[API_SERVER]
    peer = etcd.value("initial-advertise-peer-urls")
    old = adopting.Identity(etcd.value("name"), parse_target(peer).host)
    new = adopting.Identity(host.evidence["system"]["hostname"].lower(), candidates.api_target(cluster, host).host)
    result = {
        path: file
        for path, file in files.items()
        if not any(fnmatchcase(path, pattern) or path.startswith(f"{pattern}/") for pattern in NODE_IDENTITY)
    }
    for path in {_KUBELET_FLAGS, *(program.file or "" for program in _pods(files).values())} & set(result):
        text = result[path].text
        text = (
            adopting.etcd_manifest(text, path, old, new, peer) if path == etcd.file else adopting.text(text, old, new)
        )
        result[path] = result[path]._replace(text=text)
    init = {
        "apiVersion": yaml_reader.load(stored.text)["apiVersion"].text,
        "kind": "InitConfiguration",
        "nodeRegistration": {"name": new.name},
        "localAPIEndpoint": {"advertiseAddress": new.address, "bindPort": api.number("secure-port", 6443)},
    }
    return {**result, KUBEADM_CONFIG: stored}, init
