"""The container runtime: its configuration on disk, its helpers, and the images and containers that it has."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from .._formats import toml
from .._formats.bolt import Database
from .._formats.source import FormatError
from .._probes import commands
from .._probes.reading import explain
from . import databases, files
from .files import Inventory
from .services import Service

if TYPE_CHECKING:
    from .._records.boot import RuntimeFacts

_STORE, _SNAPSHOTS = "io.containerd.metadata.v1.bolt/meta.db", "io.containerd.snapshotter.v1.overlayfs/metadata.db"
_NAMESPACE = (b"v1", b"k8s.io")
_PAGES, _LAYERS = 256, 3


def _no_facts() -> RuntimeFacts:
    return {}


@dataclass
class Runtime:
    """A container runtime, as its configuration on disk describes it."""

    name: str
    config: str | None = None
    #: By the end of their dotted names, which differs less between versions than the rest.
    settings: toml.Settings = field(default_factory=toml.Settings)
    env: dict[str, str] = field(default_factory=dict)
    #: None if the configuration does not say, and the default is not known.
    sandbox: str | None = None
    cgroup_driver: str | None = None
    store: str | None = None
    evidence: RuntimeFacts = field(default_factory=_no_facts)


def containerd(service: Service, inventory: Inventory) -> Runtime:
    """Read containerd's settings, and check its helper programs and its store."""
    flags = service.flags
    given = flags.value("config") or flags.value("c")
    config = given or "/etc/containerd/config.toml"
    if given:
        inventory.check(service.name, config, "any", "--config")
    settings = toml.read(files.read(config))
    imports = [
        path for one in settings.all("imports") for path in glob.glob(os.path.join(os.path.dirname(config), one))
    ]
    # Only containerd knows its defaults, and how it merges files.
    service.prove(config, *imports, always=bool(imports) or not _sandbox(settings))
    if service.evidence.get("test", {}).get("ok"):
        settings = toml.read(service.output)
    elif service.evidence.get("test", {}).get("ok") is False:
        return Runtime(service.name, config, evidence={"images_error": "it refuses its configuration"})
    runtime = from_settings(config, settings, flags.value("root") or settings.top("root") or "/var/lib/containerd")
    runtime.env = service.command.env
    runtime.evidence["socket"] = flags.value("address") or settings.last("grpc.address")
    runtime.evidence["cri_disabled"] = any(re.search(r"\bcri\b", one) for one in settings.all("disabled_plugins"))
    runtime.evidence["cgroups"] = settings.last("disable_cgroup") != "true"
    _check_helpers(runtime, service, inventory)
    _check_store(runtime, inventory)
    if "test" in service.evidence:
        runtime.evidence["new_snapshotter"] = _unused_snapshotter(runtime)
    return runtime


def _sandbox(settings: toml.Settings) -> str:
    return settings.last("pinned_images.sandbox") or settings.last("sandbox_image")


def _default_runtime(settings: toml.Settings) -> str:
    return f"runtimes.{settings.last('default_runtime_name') or 'runc'}"


def from_settings(config: str, settings: toml.Settings, root: str) -> Runtime:
    by_systemd = settings.last(f"{_default_runtime(settings)}.options.SystemdCgroup") or settings.last("systemd_cgroup")
    driver = "systemd" if by_systemd == "true" else "cgroupfs"
    return Runtime("containerd", config, settings, {}, _sandbox(settings) or None, driver, f"{root}/{_STORE}")


def _check_helpers(runtime: Runtime, service: Service, inventory: Inventory) -> None:
    """Check the shim and runc. containerd starts without them, and then no container does."""
    default = _default_runtime(runtime.settings)
    if runtime.settings.last(f"{default}.runtime_type") not in ("", "io.containerd.runc.v2"):
        return
    beside = os.path.dirname("".join(service.command.argv[:1]))
    search = f"{runtime.env.get('PATH', commands.SYSTEM_PATH)}:{beside}"
    shim = runtime.settings.last(f"{default}.runtime_path") or "containerd-shim-runc-v2"
    for name in (shim, runtime.settings.last(f"{default}.options.BinaryName") or "runc"):
        path = shutil.which(name, path=search) or os.path.join(beside, name)
        inventory.check(runtime.name, path, "program", "helper program", service.since)


def _check_store(runtime: Runtime, inventory: Inventory) -> None:
    store = runtime.store or ""
    paths = [store]
    if runtime.settings.last("containerd.snapshotter") in ("", "overlayfs"):
        paths.append(store.replace(_STORE, _SNAPSHOTS))
    inventory.paths.setdefault(store, runtime.name)
    # Without its store, containerd makes a new one, which has no images.
    if files.flaw(store, "filled"):
        return
    for path in paths:
        has_layers = path == store or files.names_in(f"{os.path.dirname(path)}/snapshots")
        if has_layers and (flaw := databases.flaw(path, _PAGES)):
            inventory.note(runtime.name, path, "database", flaw=flaw)
        elif path != store and _has_lost_layers(store, path):
            inventory.note(runtime.name, path, "database", flaw="has none of the images' layers")


def _unused_snapshotter(runtime: Runtime) -> str | None:
    """The snapshotter that is set, if every image was unpacked by another. containerd's test does not load it."""
    wanted = runtime.settings.last("containerd.snapshotter") or runtime.settings.last("images.snapshotter")
    with suppress(OSError, FormatError):
        used = databases.read(runtime.store or "", lambda store: dict(store.bucket(*_NAMESPACE, b"snapshots")))
        return wanted if wanted and used and wanted.encode() not in used else None
    return None


def _has_lost_layers(store: str, snapshots: str) -> bool:
    """Whether the database of snapshots lacks the images' layers.

    containerd replaces a lost one with an empty one, and takes its images for unpacked still.
    """

    def some_layers(database: Database) -> set[bytes]:
        place = (*_NAMESPACE, b"snapshots", b"overlayfs")
        layers = islice((key for key, _ in database.bucket(*place) if key.startswith(b"sha256:")), _LAYERS)
        return {dict(database.bucket(*place, key)).get(b"name", bytes)() for key in layers}

    def has_any(database: Database) -> bool:
        return any(next(database.bucket(b"v1", b"snapshots", name), None) for name in names)

    with suppress(OSError, FormatError):
        names = databases.read(store, some_layers)
        return bool(names) and not databases.read(snapshots, has_any)
    return False


def crio(service: Service) -> Runtime:
    paths = ["/etc/crio/crio.conf", *sorted(glob.glob("/etc/crio/crio.conf.d/*"))]
    service.prove(*paths)
    settings = toml.read("\n".join(map(files.read, paths)))
    sandbox, driver = settings.last("pause_image") or None, settings.last("cgroup_manager") or "systemd"
    return Runtime(service.name, paths[0], settings, service.command.env, sandbox, driver)


def docker(service: Service, shim: Service | None, inventory: Inventory) -> Runtime:
    config = service.flags.value("config-file", "/etc/docker/daemon.json")
    options = service.flags.spelled("exec-opt")
    if files.read(config).strip() and inventory.check(service.name, config, "json", "configuration", service.since):
        options += [node.text for node in files.document(config)["exec-opts"].elements]
    service.prove(config)
    drivers = re.findall(r"native\.cgroupdriver=(\w+)", " ".join(options))
    sandbox = shim.flags.value("pod-infra-container-image") if shim else ""
    driver = drivers[-1] if drivers else None
    return Runtime(service.name, config, env=service.command.env, sandbox=sandbox or None, cgroup_driver=driver)


def images(runtime: Runtime, timeout: float) -> list[str] | None:
    """The names of the runtime's images, or None if they cannot be listed.

    containerd's come from its store: that is what a boot finds, and it can be read while containerd is down.
    """
    error = runtime.evidence.get("images_error", "it cannot be asked")
    if runtime.store:
        try:
            return databases.read(runtime.store, _stored_images) if files.flaw(runtime.store, "filled") is None else []
        except (OSError, FormatError) as failure:
            error = explain(failure) if isinstance(failure, OSError) else str(failure)
    elif runtime.name == "crio":
        result = commands.run(
            timeout, "crictl", "--runtime-endpoint=unix:///run/crio/crio.sock", "images", "-o", "json"
        )
        with suppress(KeyError, ValueError):
            listed = json.loads(result["output"]).get("images") or []
            return [name for one in listed for key in ("repoTags", "repoDigests") for name in one.get(key) or []]
        error = result.get("error", "crictl is not installed")
    elif runtime.name == "dockerd":
        result = commands.run(
            timeout, "docker", "images", "--format", "{{.Repository}}:{{.Tag}} {{.Repository}}@{{.Digest}}"
        )
        if "output" in result:
            return result["output"].split()
        error = result.get("error", "docker is not installed")
    runtime.evidence["images_error"] = error
    return None


def _stored_images(database: Database) -> list[str]:
    return [key.decode("utf-8", "replace") for key, _ in database.bucket(*_NAMESPACE, b"images")]


class Pod(NamedTuple):
    name: str
    #: Whether a DaemonSet made it, so that no other node can run it instead.
    is_daemon: bool


def containers(runtime: Runtime, *, mounting: str = "") -> dict[str, Pod] | None:
    """The images of kube-system's containers, or of those that mount a folder, each with its pod."""

    def find(database: Database) -> dict[str, Pod]:
        found, daemons = {}, set()
        for name, _ in database.bucket(*_NAMESPACE, b"containers"):
            place = (*_NAMESPACE, b"containers", name)
            fields, labels = dict(database.bucket(*place)), dict(database.bucket(*place, b"labels"))
            pod = labels.get(b"io.kubernetes.pod.name", bytes)().decode("utf-8", "replace")
            if b"pod-template-generation" in labels:  # a sandbox has its pod's labels
                daemons.add(pod)
            if b"io.kubernetes.container.name" not in labels or b"image" not in fields:
                continue
            spec = fields[b"spec"]() if mounting and b"spec" in fields else b""
            is_system = labels.get(b"io.kubernetes.pod.namespace", bytes)() == b"kube-system"
            if f'"source":"{mounting}'.encode() in spec if mounting else is_system:
                found[fields[b"image"]().decode("utf-8", "replace")] = pod
        return {image: Pod(pod, pod in daemons) for image, pod in found.items()}

    try:
        return databases.read(runtime.store, find) if runtime.store else None
    except (OSError, FormatError):
        return None
