"""What an upgrade would do to this host, asked of the new release's own programs. Nothing is installed."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Iterator

from .._edits import kubeadm as kubeadm_edits
from .._errors import RefusedError
from .._formats import pod, yaml_reader
from .._formats.images import lacking
from .._formats.program import API_SERVER, CONTROL_PLANE, ETCD
from .._formats.yaml_reader import Node
from .._host import health, kubeadm, lease, packages, storage, trial
from .._host.context import Context
from .._probes import api, discovery, joining
from .._probes.commands import SYSTEM_PATH
from .._probes.discovery import Host
from .._protocol.requests import Manifest, SurveyUpgrade, UpgradeSurvey
from .._protocol.targets import PACKAGE_SECONDS
from .._system.isolation import Isolation
from . import config_maps, kubeconfig, upgrading

#: The kubelet says one of these once it has accepted its flags and its configuration, and misses its host.
_PAST_ITS_SETTINGS = ("failed to run Kubelet", "failed to construct kubelet dependencies")
#: kubeadm takes this out of the kubelet's flags by itself, in the release that drops it.
_DROPPED_BY_KUBEADM = "--pod-infra-container-image"
#: kubeadm sets these for each node.
_OF_ONE_NODE = ("resolvConf", "containerRuntimeEndpoint", "cgroupDriver")
_DEPRECATED = re.compile(r"^apiserver_requested_deprecated_apis\{(.*)\} 1$", re.MULTILINE)
_IMAGE_STORES = ("/var/lib/containerd", "/var/lib/containers", "/var/lib")


def survey_upgrade(context: Context, request: SurveyUpgrade) -> UpgradeSurvey:
    host, found = context.discover(), UpgradeSurvey()
    source = packages.source(context, request.version, request.binaries_dir)
    with source.unpacked(["kubeadm", *upgrading.kubelet_programs(context)]) as programs:
        _try_kubelet(context, host, programs["kubelet"], found)
        with upgrading.gathered_patches(context, request.patches) as folder:
            found.patches = sorted(os.listdir(folder))
            found.kubelet_edits = list(_kubelet_edits(context, host, folder))
            kubeadm.require_valid_upgrade(context, programs["kubeadm"], json.dumps(request.configuration))
            if API_SERVER in host.configured:
                _survey_control_plane(context, host, programs["kubeadm"], request, folder, found)
        if request.preflight:
            checks = f"upgrade apply phase preflight v{request.version} --yes"
            kubeadm.run(
                context, PACKAGE_SECONDS, checks, json.dumps(request.configuration), program=programs["kubeadm"]
            )
    stores = (free for free in map(context.system.free_bytes, _IMAGE_STORES) if free is not None)
    found.free_for_images, found.free_for_backup = next(stores, 0), context.system.free_bytes("/etc/kubernetes") or 0
    found.has_cgroup_v1 = not os.path.exists("/sys/fs/cgroup/cgroup.controllers")
    found.accepts_cgroup_v1 = _kubelet_config(host)["failCgroupV1"].text == "false"
    return found


def _try_kubelet(context: Context, host: Host, program: str, found: UpgradeSurvey) -> None:
    if not (running := host.processes_of("kubelet")):
        raise RefusedError("the kubelet is not running")
    flags = discovery.kubelet(host)
    named = [flag.value for every in flags.flags.values() for flag in every if flag.value.startswith("/")]
    mounts: dict[str, str | None] = {path: path for path in (program, "/usr", "/etc", *named) if os.path.exists(path)}
    words = [word for word in running[-1]["argv"][1:] if not word.startswith(f"{_DROPPED_BY_KUBEADM}=")]
    isolation = Isolation("/", mounts, {}, context.system.own_addresses())
    said = trial.run(context, [program, *words], {"PATH": SYSTEM_PATH}, isolation)
    if said and not any(sign in said for sign in _PAST_ITS_SETTINGS):
        found.rejected.append(f'in a trial start, the kubelet ended with "{said}"')


def _kubelet_config(host: Host) -> Node:
    return yaml_reader.load(storage.read(discovery.kubelet(host).file_of("config") or "") or "{}")


def _plain(node: Node) -> object:
    if node.entries:
        return {key: _plain(child) for key, child in node.entries.items()}
    return [_plain(child) for child in node.elements] or node.text


def _kubelet_edits(context: Context, host: Host, patches: str) -> Iterator[str]:
    """The settings that only this host's file has. kubeadm writes that anew, from the ConfigMap kubelet-config."""
    path = discovery.kubelet(host).file_of("kubeconfig") or ""
    client = kubeconfig.client_of(context, path, storage.read(path) or "")
    stored = client.get("/api/v1/namespaces/kube-system/configmaps/kubelet-config").json()
    if not (text := stored.get("data", {}).get("kubelet")):
        context.notes.append("the kubelet's configuration could not be compared with the ConfigMap kubelet-config")
        return
    shared = yaml_reader.load(text)
    patched = "".join(storage.read(name) or "" for name in glob.glob(f"{patches}/kubeletconfiguration*"))
    for key, node in _kubelet_config(host).entries.items():
        if _plain(node) != _plain(shared[key]) and key not in _OF_ONE_NODE and key not in patched:
            yield key


def _survey_control_plane(  # noqa: PLR0913, PLR0917
    context: Context, host: Host, program: str, request: SurveyUpgrade, patches: str, found: UpgradeSurvey
) -> None:
    stored = kubeadm_edits.with_version(config_maps.kubeadm_config(context), request.version)
    found.images = kubeadm.run(context, PACKAGE_SECONDS, "config images list", stored, program=program).split()
    present = joining.images(4 * context.timeout, context.system.run).get("names", [])
    for name, text in _generated(context, host, program, request.node, stored, patches).items():
        path = host.configured[name].file or ""
        manifest = found.manifests[name] = _compared(path, storage.read(path) or "", text)
        if lacking([manifest.image], present):
            manifest.untried = f"{manifest.image} is not pulled yet"
            continue
        try:
            trial.require_start(context, host, path, text, {})
        except trial.NotTriedError as error:
            manifest.untried = str(error)
        except RefusedError as error:
            found.rejected.append(str(error))
    reply = health.api_client(context).get("/metrics")
    if reply.ok:
        samples = _DEPRECATED.findall(reply.body.decode("utf-8", "replace"))
        found.deprecated_apis = [dict(re.findall(r'(\w+)="([^"]*)"', labels)) for labels in samples]
    else:
        context.notes.append(f"the APIs that clients call are not known: {api.explain(reply)}")


def _generated(  # noqa: PLR0913, PLR0917
    context: Context, host: Host, program: str, node: str, stored: str, patches: str
) -> dict[str, str]:
    """By component, the manifest that the new kubeadm would write."""
    api_server = host.configured[API_SERVER]
    init = {
        "apiVersion": yaml_reader.load(stored)["apiVersion"].text,
        "kind": "InitConfiguration",
        "localAPIEndpoint": {
            "advertiseAddress": api_server.value("advertise-address"),
            "bindPort": api_server.number("secure-port", 6443),
        },
        "nodeRegistration": {"name": node, "criSocket": "unix:///dev/null"},
        "patches": {"directory": patches},
    }
    is_stacked = ETCD in host.configured and not yaml_reader.load(stored)["etcd"]["external"]
    with storage.temporary_folder(context.system, os.path.dirname(lease.FOLDER)) as folder:
        for phase in ("control-plane all", "etcd local") if is_stacked else ("control-plane all",):
            arguments = f"init phase {phase} --dry-run"
            env = (f"KUBEADM_INIT_DRYRUN_DIR={folder}",)
            kubeadm.run(context, PACKAGE_SECONDS, arguments, json.dumps(init), stored, program=program, env=env)
        written = {os.path.basename(path)[:-5]: path for path in glob.glob(f"{folder}/**/*.yaml", recursive=True)}
        names = (name for name in CONTROL_PLANE if name in written and name in host.configured)
        return {name: storage.read(written[name]) or "" for name in names}


def _compared(path: str, old_text: str, new_text: str) -> Manifest:
    """Only names leave the host."""
    documents = yaml_reader.load(old_text), yaml_reader.load(new_text)
    old, new = (pod.read_program(document, path) for document in documents)
    if not old or not new:
        raise RefusedError(f"{path}, or what kubeadm would write there, starts no part of the control plane")
    lost = [
        f"the variable {name}" for name in old.env if name not in new.env or new.env[name].value != old.env[name].value
    ]
    lost += [f"the mount {point}" for point, source in (old.mounts or {}).items() if new.host_path(point) != source]
    kept = {container["name"].text: container for container in pod.containers(documents[1])}
    for container in pod.containers(documents[0]):
        if (name := container["name"].text) not in kept:
            lost.append(f"the container {name}")
        elif _plain(container["resources"]) != _plain(kept[name]["resources"]):
            lost.append("its resources")
    return Manifest(
        new.image,
        dropped_flags=[name for name in old.flags if name not in new.flags],
        changed_flags=[name for name in old.flags if name in new.flags and old.spelled(name) != new.spelled(name)],
        lost=lost,
    )
